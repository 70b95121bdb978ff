/* The bar has a thread of its own, so that it also appears while a pipe pauses or debug information is being read. */
#include "tools/common/progress.h"

#include "support/memory.h"
#include "support/worker.h"
#include "tools/common/tool.h"

#include <stdio.h>
#include <unistd.h>

enum {
    CALLS_PER_LOOK = 256,
    DELAY_SECONDS = 1,
    REDRAW_MICROSECONDS = 100000,
    BAR_WIDTH = 30,
};

static struct {
    pthread_mutex_t lock;
    bool is_wanted, is_shown, is_stopped;
    double done;
    uint64_t records;
} bar = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void draw(void)
{
    HOLD_LOCK(&bar.lock);
    /* A job in the background must not scribble on what the user is typing. */
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (!bar.is_wanted || bar.is_stopped || (foreground > 0 && foreground != getpgrp()))
        return;
    char marks[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        marks[i] = i < bar.done * BAR_WIDTH ? '#' : '-';
    if (bar.done < 0)
        fprintf(stderr, "\r%s: %ju records\033[K", program_invocation_short_name, (uintmax_t)bar.records);
    else
        fprintf(stderr, "\r%s: [%s] %3.0f%%\033[K", program_invocation_short_name, marks, bar.done * 100);
    bar.is_shown = true;
}

static void *keep_drawing(void *unused)
{
    for (sleep(DELAY_SECONDS);; usleep(REDRAW_MICROSECONDS))
        draw();
    return unused;
}

static void start_drawing(void)
{
    pthread_t thread;
    if (shared.quiet || !isatty(STDERR_FILENO) || pthread_create(&thread, nullptr, keep_drawing, nullptr))
        return;
    pthread_detach(thread);
    atexit(progress_stop);
}

[[gnu::noinline]] static void look_at(const struct pf_recording *recording, uint64_t calls)
{
    if (calls == 1)
        start_drawing();
    double done = pf_recording_progress(recording);
    HOLD_LOCK(&bar.lock);
    bar.is_wanted = true;
    bar.done = done;
    bar.records = calls;
}

void progress_update(const struct pf_recording *recording)
{
    static uint64_t calls;
    if (unlikely(calls++ % CALLS_PER_LOOK == 0))
        look_at(recording, calls);
}

void progress_clear(void)
{
    HOLD_LOCK(&bar.lock);
    if (bar.is_shown)
        fputs("\r\033[K", stderr);
    bar.is_shown = bar.is_wanted = false;
}

void progress_stop(void)
{
    progress_clear();
    HOLD_LOCK(&bar.lock);
    bar.is_stopped = true;
}
