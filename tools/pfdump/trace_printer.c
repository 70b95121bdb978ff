#include "tools/pfdump/trace_printer.h"

#include "support/cursor.h"
#include "support/table.h"
#include "tools/common/tool.h"

#include <event-parse.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_TEXT = 1 << 18,
    MOST_SECONDS = 2, /* of processor time, for one set of questions */
};

struct question {
    const struct pf_tracepoint *tracepoint;
    uint32_t payload_size, symbols_size;
};

struct envelope {
    uint64_t size;
    uint64_t one_by_one;
};

void put_trace_question(struct buffer *questions, const struct pf_tracepoint *tracepoint, struct pf_bytes payload,
                        const struct trace_symbol *symbols, size_t symbol_count)
{
    struct question question = {tracepoint, payload.size, 0};
    size_t start = questions->size;
    put_bytes(questions, &question, sizeof question);
    for (const struct trace_symbol *symbol = symbols; symbol_count--; symbol++) {
        if (!symbol->name)
            continue;
        put_bytes(questions, (uint64_t[]){symbol->address, symbol->start}, 2 * sizeof(uint64_t));
        put_bytes(questions, symbol->name, strlen(symbol->name) + 1);
    }
    question.symbols_size = questions->size - start - sizeof question;
    memcpy(questions->data + start, &question, sizeof question);
    put_bytes(questions, payload.data, payload.size);
}

/* The child's side. It frees nothing, since it ends by being killed. */

struct child {
    struct table events; /* libtraceevent's, by tracepoint */
    struct cursor symbols;
    struct trace_seq text;
};

static char *resolve_function(void *context, unsigned long long *address, char **module)
{
    *module = nullptr;
    for (struct cursor symbols = ((struct child *)context)->symbols; cursor_left(&symbols);) {
        uint64_t held = cursor_u64(&symbols), start = cursor_u64(&symbols);
        const char *name = cursor_string(&symbols);
        if (held == *address) {
            *address = start;
            return (char *)name;
        }
    }
    return nullptr;
}

static struct tep_event *parse_format(struct child *child, const struct pf_tracepoint *tracepoint)
{
    struct tep_handle *parser = tep_alloc();
    tep_set_file_bigendian(parser, tracepoint->is_big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_long_size(parser, tracepoint->long_size);
    tep_set_function_resolver(parser, resolve_function, child);
    if (tracepoint->printk_formats.size)
        tep_parse_printk_formats(
            parser, strndup((const char *)tracepoint->printk_formats.data, tracepoint->printk_formats.size));
    struct tep_event *event = nullptr;
    tep_parse_format(parser, &event, (const char *)tracepoint->format.data, tracepoint->format.size,
                     tracepoint->system);
    if (!event)
        _exit(EXIT_FAILED);
    return event;
}

static void answer(struct child *child, struct cursor *questions, FILE *answers)
{
    struct question question;
    cursor_copy(questions, &question, sizeof question);
    if (!question.tracepoint)
        _exit(EXIT_FAILED);
    child->symbols = cursor_part(questions, question.symbols_size);
    struct pf_bytes payload = cursor_bytes(questions, question.payload_size);

    union table_value *slot = table_slot(&child->events, (uintptr_t)question.tracepoint);
    if (!slot->pointer)
        slot->pointer = parse_format(child, question.tracepoint);
    struct tep_event *event = slot->pointer;

    /* The copy is aligned, and ends any string that lacks its NUL. */
    static uint64_t copy[(UINT16_MAX + 1) / sizeof(uint64_t) + 1];
    memset(mempcpy(copy, payload.data, payload.size), 0, sizeof *copy);
    trace_seq_reset(&child->text);
    tep_print_event(event->tep, &child->text, &(struct tep_record){.data = copy, .size = (int)payload.size}, "%s",
                    TEP_PRINT_INFO);
    uint32_t size = MIN(child->text.len, MOST_TEXT);
    fwrite_unlocked(&size, sizeof size, 1, answers);
    fwrite_unlocked(child->text.buffer, 1, size, answers);
}

[[noreturn]] static void serve(int socket)
{
    /* A crash here is expected: it must leave no message and no core, and must not run the tool's handlers. */
    prctl(PR_SET_DUMPABLE, 0);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);

    FILE *answers = fdopen(socket, "w");
    setvbuf(answers, allocate(1, 1 << 16), _IOFBF, 1 << 16);
    struct child child = {};
    trace_seq_init(&child.text);
    struct buffer received = {};
    for (struct envelope envelope; recv(socket, &envelope, sizeof envelope, MSG_WAITALL) == sizeof envelope;) {
        uint8_t *bytes = (uint8_t *)buffer_reserve(&received, envelope.size);
        if (recv(socket, bytes, envelope.size, MSG_WAITALL) != (ssize_t)envelope.size)
            break;
        setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = MOST_SECONDS}, nullptr);
        for (struct cursor questions = cursor_over((struct pf_bytes){bytes, envelope.size}, false);
             cursor_left(&questions);) {
            answer(&child, &questions, answers);
            if (envelope.one_by_one || !cursor_left(&questions))
                fflush(answers);
        }
    }
    _exit(EXIT_SUCCESS);
}

/* The tool's side. */

static void start(struct trace_printer *printer)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0 || (printer->process = fork()) < 0)
        die("cannot start the process that prints tracepoints: %m");
    close(sockets[!printer->process]);
    if (!printer->process)
        serve(sockets[0]);
    printer->socket = sockets[1];
    printer->answers = fdopen(printer->socket, "r");
}

void trace_printer_send(struct trace_printer *printer, const struct buffer *questions, bool one_by_one)
{
    if (!printer->process)
        start(printer);
    /* A failure shows when the answers do not come. */
    struct envelope envelope = {questions->size, one_by_one};
    send(printer->socket, &envelope, sizeof envelope, MSG_NOSIGNAL);
    ssize_t sent = 0;
    for (size_t done = 0; done < questions->size && sent >= 0; done += sent)
        sent = send(printer->socket, questions->data + done, questions->size - done, MSG_NOSIGNAL);
}

bool trace_printer_receive(struct trace_printer *printer, struct buffer *text)
{
    uint32_t size;
    text->size = 0;
    if (fread_unlocked(&size, sizeof size, 1, printer->answers) != 1 || size > MOST_TEXT)
        return false;
    text->size = fread_unlocked(buffer_reserve(text, size), 1, size, printer->answers);
    return text->size == size;
}

void trace_printer_stop(struct trace_printer *printer)
{
    if (!printer->process)
        return;
    kill(printer->process, SIGKILL);
    waitpid(printer->process, nullptr, 0);
    fclose(printer->answers);
    printer->process = 0;
}
