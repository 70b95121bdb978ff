#include "tools/pfdump/trace_text.h"

#include "support/array.h"
#include "support/table.h"
#include "support/text.h"
#include "tools/pfdump/trace_printer.h"

constexpr int MOST_REMEMBERED = 1 << 15;

enum verdict {
    UNSEEN,
    TRUSTED,
    BROKEN,
};

struct pending {
    const struct pf_tracepoint *tracepoint;
    struct pf_bytes payload;
    size_t question_start, question_end;
    struct pf_bytes *text;
};

struct trace_texts {
    struct interner known; /* texts, by tracepoint and payload: most payloads repeat */
    struct table verdicts; /* by tracepoint */
    ARRAY(struct pending) pending;
    bool is_asking;
    struct buffer questions, key, answer, draft;
    struct trace_printer printer;
};

struct trace_texts *trace_texts_new(void)
{
    return allocate(1, sizeof(struct trace_texts));
}

void trace_texts_free(struct trace_texts *texts)
{
    trace_printer_stop(&texts->printer);
    interner_free(&texts->known);
    table_free(&texts->verdicts);
    array_free(&texts->pending);
    buffer_free(&texts->questions);
    buffer_free(&texts->key);
    buffer_free(&texts->answer);
    buffer_free(&texts->draft);
    free(texts);
}

bool tracepoint_prints_symbols(const struct pf_tracepoint *tracepoint)
{
    const char *const conversions[] = {"%ps", "%pS", "%pf", "%pF"};
    for (size_t i = 0; i < COUNT_OF(conversions); i++)
        if (memmem(tracepoint->format.data, tracepoint->format.size, conversions[i], strlen(conversions[i])))
            return true;
    return false;
}

static void put_fields(struct buffer *out, const struct pf_tracepoint *tracepoint, struct pf_bytes payload)
{
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        const struct pf_tracepoint_field *field = &tracepoint->fields[i];
        struct pf_field value;
        if (field->is_common)
            continue;
        put_format(out, "%s%s=", out->size ? " " : "", field->name);
        if (!pf_tracepoint_read(tracepoint, field, payload, &value))
            put_char(out, '?');
        else if (value.kind == PF_FIELD_UNSIGNED)
            put_unsigned(out, value.number);
        else if (value.kind == PF_FIELD_SIGNED)
            put_signed(out, (int64_t)value.number);
        else if (value.kind == PF_FIELD_HEX)
            put_hex(out, value.number);
        else
            (value.kind == PF_FIELD_TEXT ? put_bytes : put_hex_bytes)(out, value.bytes.data, value.bytes.size);
    }
}

static void keep_answer(struct trace_texts *texts, struct pf_bytes *text)
{
    struct buffer *draft = &texts->draft;
    draft->size = 0;
    put_escaped(draft, (struct pf_bytes){(const uint8_t *)buffer_string(&texts->answer), texts->answer.size}, "");
    *text = (struct pf_bytes){arena_copy(&texts->known.arena, buffer_string(draft), draft->size), draft->size};
}

static void answer_plainly(struct trace_texts *texts, const struct pending *pending)
{
    texts->answer.size = 0;
    put_fields(&texts->answer, pending->tracepoint, pending->payload);
    keep_answer(texts, pending->text);
}

static bool holds_all_fields(const struct pf_tracepoint *tracepoint, struct pf_bytes payload)
{
    struct pf_field value;
    for (size_t i = 0; i < tracepoint->field_count; i++)
        if (!pf_tracepoint_read(tracepoint, &tracepoint->fields[i], payload, &value))
            return false;
    return payload.size && payload.size <= UINT16_MAX;
}

static uint64_t *verdict_on(struct trace_texts *texts, const struct pf_tracepoint *tracepoint)
{
    uint64_t *verdict = &table_slot(&texts->verdicts, (uintptr_t)tracepoint)->number;
    if (*verdict == UNSEEN) {
        *verdict = TRUSTED;
        trace_printer_stop(&texts->printer); /* it may be older than this tracepoint */
    }
    return verdict;
}

const struct pf_bytes *trace_texts_ask(struct trace_texts *texts, const struct pf_tracepoint *tracepoint,
                                       struct pf_bytes payload, const struct trace_symbol *symbols, size_t symbol_count)
{
    if (!texts->is_asking && texts->known.count > MOST_REMEMBERED)
        interner_free(&texts->known);
    texts->is_asking = true;

    texts->key.size = 0;
    put_bytes(&texts->key, &tracepoint, sizeof tracepoint);
    put_bytes(&texts->key, payload.data, payload.size);
    struct interned *known = intern(&texts->known, texts->key.data, texts->key.size);
    if (known->value.pointer)
        return known->value.pointer;

    struct pending pending = {.tracepoint = tracepoint,
                              .payload = {(const uint8_t *)known->bytes + sizeof tracepoint, payload.size},
                              .question_start = texts->questions.size,
                              .text = arena_new(&texts->known.arena, struct pf_bytes)};
    if (*verdict_on(texts, tracepoint) == TRUSTED && holds_all_fields(tracepoint, payload)) {
        put_trace_question(&texts->questions, tracepoint, payload, symbols, symbol_count);
        pending.question_end = texts->questions.size;
        array_push(&texts->pending, pending);
    } else {
        answer_plainly(texts, &pending);
    }
    return known->value.pointer = pending.text;
}

/* Gives the first question that was not answered, or NULL. */
static const struct pending *ask_printer(struct trace_texts *texts, bool one_by_one)
{
    AUTO_BUFFER struct buffer open_questions = {};
    array_each (pending, &texts->pending) {
        if (!pending->text->data && *verdict_on(texts, pending->tracepoint) == BROKEN)
            answer_plainly(texts, pending);
        if (!pending->text->data)
            put_bytes(&open_questions, texts->questions.data + pending->question_start,
                      pending->question_end - pending->question_start);
    }
    if (open_questions.size)
        trace_printer_send(&texts->printer, &open_questions, one_by_one);
    array_each (pending, &texts->pending) {
        if (pending->text->data)
            continue;
        if (!trace_printer_receive(&texts->printer, &texts->answer)) {
            trace_printer_stop(&texts->printer);
            return pending;
        }
        keep_answer(texts, pending->text);
    }
    return nullptr;
}

void trace_texts_answer(struct trace_texts *texts)
{
    if (ask_printer(texts, false))
        for (const struct pending *fatal; (fatal = ask_printer(texts, true));)
            *verdict_on(texts, fatal->tracepoint) = BROKEN;
    texts->pending.count = texts->questions.size = 0;
    texts->is_asking = false;
}
