/* A Java stack as its programmer thinks of it: without the runtime's frames, and with one frame for each call. */
#include "libsym/java/java.h"
#include "libsym/java/methods.h"
#include "libsym/packed/unpack.h"
#include "support/table.h"

struct stack_note {
    const struct pf_stack *tidied;
    bool is_free_of_java;
};

enum role {
    ROLE_UNKNOWN,
    ROLE_NATIVE,
    ROLE_JAVA,
    ROLE_RUNTIME,
    ROLE_TRAMPOLINE, /* from Java to a native method */
};

struct frame_note {
    enum role role;
    const struct pf_frame *shown; /* for compiled code, its method in the dex file; else the frame itself */
};

struct step {
    const struct pf_frame *frame;
    struct frame_note note;
    bool is_hidden;
};

struct java_stacks {
    struct stacks *stacks;
    struct binaries *binaries;
    struct pf_recording *recording;
    struct interner dex_files; /* from a path to its binary */
    size_t binaries_seen;
    ARRAY(struct stack_note) stack_notes;
    ARRAY(struct frame_note) frame_notes;
    ARRAY(struct step) steps; /* the stack at hand, innermost first */
};

struct java_stacks *java_stacks_new(struct stacks *stacks, struct binaries *binaries, struct pf_recording *recording)
{
    const char *dialect = pf_recording_recorder(recording);
    if (strcmp(dialect, "simpleperf") != 0)
        return nullptr;
    struct java_stacks *java = allocate(1, sizeof *java);
    *java = (struct java_stacks){.stacks = stacks, .binaries = binaries, .recording = recording};
    return java;
}

void java_stacks_free(struct java_stacks *java)
{
    if (!java)
        return;
    interner_free(&java->dex_files);
    array_free(&java->stack_notes);
    array_free(&java->frame_notes);
    array_free(&java->steps);
    free(java);
}

static const struct pf_binary *dex_file(struct java_stacks *java, const char *path)
{
    for (struct binary *binary; (binary = binaries_at(java->binaries, java->binaries_seen)); java->binaries_seen++)
        if (binary->public.kind == PF_CODE_INTERPRETED)
            intern_string(&java->dex_files, binary->public.path)->value.pointer = &binary->public;
    return intern_string(&java->dex_files, path)->value.pointer;
}

bool java_find_bytecode(struct java_stacks *java, const struct pf_frame *compiled, struct pf_frame *bytecode)
{
    if (!is_java_jit(compiled->binary))
        return false;
    const struct pf_function *function = pf_frame_function(compiled);
    if (packed_bytecode_of(function, bytecode))
        return true;
    if (!function->linkage_name)
        return false;
    const char *path;
    const struct pf_embedded_symbol *method =
        pf_recording_dex_method(java->recording, method_without_signature(pf_bytes_of(function->linkage_name)), &path);
    if (!method)
        return false;
    *bytecode = (struct pf_frame){.binary = dex_file(java, path), .offset = method->address};
    return bytecode->binary;
}

static const struct pf_frame *shown_frame(struct java_stacks *java, const struct pf_frame *frame)
{
    struct pf_frame bytecode;
    if (!java_find_bytecode(java, frame, &bytecode))
        return frame;
    return frames_intern(java->stacks->frames,
                         frames_key_in(java->stacks->frames, bytecode.binary, bytecode.offset, false));
}

static enum role role_of(const struct pf_frame *frame)
{
    if (is_java(frame->binary))
        return ROLE_JAVA;
    if (frame->binary->kind != PF_CODE_NATIVE)
        return ROLE_NATIVE;
    const char *name = pf_frame_function(frame)->linkage_name;
    if (name && ends_with(name, "jni_trampoline"))
        return ROLE_TRAMPOLINE;
    return ends_with_any(frame->binary->path, "/libart.so", "/libartd.so") ? ROLE_RUNTIME : ROLE_NATIVE;
}

static struct frame_note note_of(struct java_stacks *java, const struct pf_frame *frame)
{
    struct frame_note *note = array_at(&java->frame_notes, frame->id);
    if (note->role == ROLE_UNKNOWN)
        *note = (struct frame_note){role_of(frame), shown_frame(java, frame)};
    return *note;
}

static bool has_java(struct java_stacks *java, const struct pf_stack *stack)
{
    const struct pf_stack *node = stack;
    for (; node && !array_at(&java->stack_notes, node->id)->is_free_of_java; node = node->caller)
        if (is_java(node->frame->binary))
            return true;
    for (; stack != node; stack = stack->caller)
        java->stack_notes.items[stack->id].is_free_of_java = true;
    return false;
}

static bool is_runtime(const struct step *step)
{
    return step->note.role == ROLE_RUNTIME || step->note.role == ROLE_TRAMPOLINE;
}

/* Hides each run of the runtime's frames that touches a Java frame. What a trampoline calls is a native method. */
static void hide_runtime(struct step *steps, size_t count)
{
    for (size_t start = 0, end = 0; start < count; start = ++end) {
        while (end < count && is_runtime(&steps[end]))
            end++;
        if ((start && steps[start - 1].note.role == ROLE_JAVA) || (end < count && steps[end].note.role == ROLE_JAVA))
            for (size_t i = start; i < end; i++)
                steps[i].is_hidden = !(i + 1 < end && steps[i + 1].note.role == ROLE_TRAMPOLINE);
    }
}

static const struct pf_stack *rebuild(struct java_stacks *java, const struct pf_stack *stack)
{
    java->steps.count = 0;
    for (; stack; stack = stack->caller)
        array_push(&java->steps, (struct step){stack->frame, note_of(java, stack->frame), false});
    hide_runtime(java->steps.items, java->steps.count);

    const struct pf_stack *tidied = nullptr;
    for (size_t i = java->steps.count; i--;) {
        const struct step *step = &java->steps.items[i];
        const struct pf_frame *shown = step->note.shown;
        /* The interpreter enters a method, and then its compiled code takes over. */
        bool continues_caller =
            shown != step->frame && tidied && pf_frame_function(tidied->frame) == pf_frame_function(shown);
        if (!step->is_hidden && !continues_caller)
            tidied = stacks_push(java->stacks, tidied, shown);
    }
    return tidied;
}

const struct pf_stack *java_stacks_tidy(struct java_stacks *java, const struct pf_stack *stack)
{
    if (!array_at(&java->stack_notes, stack->id)->tidied) {
        const struct pf_stack *tidied = has_java(java, stack) ? rebuild(java, stack) : stack;
        java->stack_notes.items[stack->id].tidied = tidied;
    }
    return java->stack_notes.items[stack->id].tidied;
}
