#include "tools/pfrecord/tracefs.h"

#include "support/error.h"
#include "tools/common/tool.h"
#include "tools/pfrecord/system.h"

#include <fnmatch.h>
#include <unistd.h>

static const char *mount_point(void)
{
    const char *older = "/sys/kernel/debug/tracing", *usual = "/sys/kernel/tracing";
    return access("/sys/kernel/tracing/events", F_OK) && !access(older, F_OK) ? older : usual;
}

bool tracefs_find(struct arena *arena, const char *pattern, name_list *names, struct pf_error *error)
{
    AUTO_BUFFER struct buffer content = {};
    const char *root = mount_point();
    char *rest = read_file(&content, "%s/available_events", root);
    if (!rest && errno == ENOENT)
        return fail(error, "tracepoints need tracefs; as root, run `mount -t tracefs none %s`", root);
    if (!rest)
        return fail(error, "tracepoints are listed in %s, which cannot be read: %m; run as root", root);
    for (const char *name; (name = strsep(&rest, "\n"));)
        if (strchr(name, ':') && fnmatch(pattern, name, 0) == 0)
            array_push(names, arena_string(arena, name));
    return true;
}

static struct pf_bytes keep(struct arena *arena, const struct buffer *content)
{
    return (struct pf_bytes){arena_copy(arena, content->data, content->size), content->size};
}

const struct pf_tracepoint *tracefs_load(struct arena *arena, const char *name)
{
    struct pf_tracepoint *tracepoint = arena_new(arena, struct pf_tracepoint);
    char *rest = arena_string(arena, name);
    tracepoint->system = strsep(&rest, ":");
    tracepoint->name = rest;
    tracepoint->long_size = sizeof(long);

    AUTO_BUFFER struct buffer content = {};
    const char *root = mount_point();
    const char *format = read_file(&content, "%s/events/%s/%s/format", root, tracepoint->system, tracepoint->name);
    const char *id = strstr(format ?: "", "\nID:");
    if (!id)
        die("cannot read the format of %s in %s/events; run as root", name, root);
    tracepoint->id = strtoull(id + strlen("\nID:"), nullptr, 10);
    tracepoint->format = keep(arena, &content);
    if (read_file(&content, "%s/printk_formats", root))
        tracepoint->printk_formats = keep(arena, &content);
    return tracepoint;
}
