#include "tools/pfdump/dump_stacks.h"

#include "support/relay.h"
#include "support/text.h"
#include "tools/common/tool.h"
#include "tools/pfdump/frame_texts.h"

enum {
    /* A batch ends with whichever comes first. */
    BATCH_STACKS = 2000,
    BATCH_TEXT = 128 << 10,
};

struct insertion {
    size_t position; /* in the text */
    size_t depth;
};

struct batch {
    struct buffer text;
    ARRAY(struct insertion) insertions;
    ARRAY(uint32_t) frame_ids; /* of each insertion in turn */
    bool is_urgent;
};

/* The other thread's own. */
struct writer {
    struct buffer *out;
    struct frame_texts frame_texts;
};

struct dump_stacks {
    struct batch batch; /* first, so that its text leads here */
    struct pf_profile *profile;
    struct relay *relay;
    struct writer *writer;
};

static void put_line_number(struct buffer *out, const struct pf_source *source)
{
    if (!source || !source->file)
        return;
    put_string(out, " at ");
    put_text(out, source->file);
    if (source->line) {
        put_char(out, ':');
        put_unsigned(out, source->line);
    }
}

/* Lines come with inline frames, since both need the debug information. */
static void format_frame(struct buffer *out, const struct pf_frame *frame)
{
    const struct pf_source *source = shared.profile.symbols.inlines ? pf_frame_source(frame) : nullptr;
    for (; source && source->caller; source = source->caller) {
        put_string(out, "    ");
        put_text(out, source->function->name ?: "[unknown]");
        put_line_number(out, source);
        put_string(out, " (inlined)\n");
    }
    const struct pf_function *function = pf_frame_function(frame);
    put_string(out, "    ");
    put_symbol(out, frame, function);
    for (const char *const *alias = function->aliases; alias && *alias && alias < function->aliases + 2; alias++) {
        put_string(out, alias == function->aliases ? " alias " : ", ...");
        put_text(out, alias == function->aliases ? *alias : "");
    }
    put_string(out, function->is_ambiguous ? " (ambiguous)" : "");
    put_line_number(out, source);
    put_char(out, ' ');
    put_binary(out, frame);
    if (frame->binary->kind == PF_CODE_NATIVE) {
        put_string(out, " offset ");
        put_hex(out, frame->offset);
    }
    put_char(out, '\n');
}

static void write_batch(void *context, void *item)
{
    struct writer *writer = context;
    struct batch *batch = item;
    frame_texts_extend(&writer->frame_texts);
    array_at(&batch->frame_ids, batch->frame_ids.count + FRAMES_AHEAD);
    const uint32_t *ids = batch->frame_ids.items;
    const char *text = buffer_string(&batch->text);
    size_t done = 0;
    array_each (insertion, &batch->insertions) {
        put_bytes(writer->out, text + done, insertion->position - done);
        put_frame_texts(writer->out, &writer->frame_texts, (struct pf_frame_ids){ids, insertion->depth},
                        &(struct pf_strays){});
        done = insertion->position;
        ids += insertion->depth;
    }
    put_bytes(writer->out, text + done, batch->text.size - done);
    if (batch->is_urgent)
        buffer_flush(writer->out);
    batch->text.size = batch->insertions.count = batch->frame_ids.count = batch->is_urgent = 0;
}

static void free_batch(void *item)
{
    struct batch *batch = item;
    buffer_free(&batch->text);
    array_free(&batch->insertions);
    array_free(&batch->frame_ids);
}

static void help_with_names(const struct dump_stacks *stacks)
{
    pf_profile_prefetch(stacks->profile, shared.profile.symbols.inlines);
}

static void pass_batch(struct buffer *text)
{
    struct dump_stacks *stacks = (struct dump_stacks *)text;
    text->drain = nullptr;
    if (relay_pass(stacks->relay, &stacks->batch))
        help_with_names(stacks);
    buffer_reserve(text, BATCH_TEXT);
    text->drain = pass_batch;
}

struct dump_stacks *dump_stacks_new(struct pf_profile *profile, struct buffer *out)
{
    struct writer *writer = allocate(1, sizeof *writer);
    *writer = (struct writer){out, {.format = format_frame, .profile = profile}};
    struct relay_job job = {sizeof(struct batch), write_batch, free_batch, writer};
    struct dump_stacks *stacks = allocate(1, sizeof *stacks);
    *stacks = (struct dump_stacks){{.text.drain = pass_batch}, profile, relay_start(shared.profile.jobs, job), writer};
    return stacks;
}

void dump_stacks_finish(struct dump_stacks *stacks)
{
    dump_stacks_flush(stacks);
    help_with_names(stacks);
    relay_finish(stacks->relay, &stacks->batch);
    frame_texts_free(&stacks->writer->frame_texts);
    free(stacks->writer);
    free(stacks);
}

struct buffer *dump_stacks_text(struct dump_stacks *stacks)
{
    return &stacks->batch.text;
}

void dump_stacks_add(struct dump_stacks *stacks, struct pf_frame_ids ids)
{
    array_push(&stacks->batch.insertions, (struct insertion){stacks->batch.text.size, ids.count});
    array_append(&stacks->batch.frame_ids, ids.items, ids.count);
    if (stacks->batch.insertions.count == relay_quota(stacks->relay, BATCH_STACKS))
        pass_batch(&stacks->batch.text);
}

void dump_stacks_flush(struct dump_stacks *stacks)
{
    stacks->batch.is_urgent = true;
    pass_batch(&stacks->batch.text);
}
