/* pfrecord: a small recorder on perf_event_open. */
#include "tools/pfrecord/record.h"
#include "tools/pfrecord/system.h"

#include <poll.h>

constexpr int CHECK_INTERVAL = 100; /* milliseconds */

/* A counter without a buffer cannot be polled for its task's end. */
static bool targets_exist(void)
{
    array_each (pid, &request.pids)
        if (process_is_running(*pid))
            return true;
    array_each (tid, &request.tids)
        if (thread_is_running(*tid))
            return true;
    return !request.pids.count && !request.tids.count;
}

static int count(struct run *run, const struct events *events, counter_list *counters)
{
    if (request_attaches())
        counters_start(counters, nullptr);
    run_start(run);
    while (!run_is_over(run) && targets_exist())
        poll(&(struct pollfd){.fd = run->signals, .events = POLLIN}, 1, run_milliseconds_left(run, CHECK_INTERVAL));
    counters_stop(counters);
    counters_print_totals(counters, events);
    counters_close(counters);
    return run_finish(run);
}

int main(int argc, char **argv)
{
    request_read(argc, argv);
    if (request.only_lists) {
        events_print_available();
        return EXIT_SUCCESS;
    }
    if (!request.only_counts)
        record_check_output();
    struct events events = {};
    events_choose(&events);

    struct run run;
    run_prepare(&run);
    counter_list counters = {};
    counters_open(&counters, &events, run.pid);
    int status = request.only_counts ? count(&run, &events, &counters) : record(&run, &events, &counters);
    events_release(&events);
    return status;
}
