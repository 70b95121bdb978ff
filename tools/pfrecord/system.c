#include "tools/pfrecord/system.h"

#include "support/file.h"
#include "tools/common/tool.h"

#include <ctype.h>
#include <dirent.h>
#include <stdarg.h>
#include <unistd.h>

enum {
    READ_SIZE = 4096,
    HIGHEST_ID = 1 << 22, /* of any task or CPU */
};

char *read_file(struct buffer *content, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    content->size = 0;
    struct stat status;
    int descriptor = open_regular_file(path, &status);
    if (descriptor < 0)
        return nullptr;
    ssize_t size;
    while ((size = read(descriptor, buffer_reserve(content, READ_SIZE), READ_SIZE)) > 0)
        content->size += (size_t)size;
    close(descriptor);
    return size < 0 ? nullptr : (char *)buffer_string(content);
}

long perf_setting(const char *name, long otherwise)
{
    AUTO_BUFFER struct buffer content = {};
    const char *text = read_file(&content, "/proc/sys/kernel/perf_event_%s", name);
    return text ? strtol(text, nullptr, 10) : otherwise;
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const int *)a, *(const int *)b);
}

static void tidy(number_list *list)
{
    array_sort(list, compare_numbers);
    size_t kept = 0;
    array_each (number, list)
        if (!kept || *number != list->items[kept - 1])
            list->items[kept++] = *number;
    list->count = kept;
}

bool has_number(const number_list *list, int number)
{
    return list->count && bsearch(&number, list->items, list->count, sizeof number, compare_numbers);
}

void add_number(number_list *list, int number)
{
    array_push(list, number);
    tidy(list);
}

bool add_numbers(number_list *list, const char *text)
{
    for (char *end; isdigit((unsigned char)*text); text = end + 1) {
        long first = strtol(text, &end, 10), last = first;
        if (*end == '-' && isdigit((unsigned char)end[1]))
            last = strtol(end + 1, &end, 10);
        if (first > last || last > HIGHEST_ID)
            return false;
        while (first <= last)
            array_push(list, (int)first++);
        if (*end != ',') {
            tidy(list);
            return !*end || !strcmp(end, "\n");
        }
    }
    return false;
}

void add_numbered_entries(number_list *list, const char *directory)
{
    DIR *entries = opendir(directory);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (isdigit((unsigned char)*entry->d_name))
            array_push(list, (int)strtol(entry->d_name, nullptr, 10));
    closedir(entries);
    tidy(list);
}

void add_threads_of(number_list *list, int pid)
{
    AUTO_FREE char *directory = allocate_format("/proc/%d/task", pid);
    add_numbered_entries(list, directory);
}

void add_online_cpus(number_list *list)
{
    AUTO_BUFFER struct buffer content = {};
    const char *path = "/sys/devices/system/cpu/online", *text = read_file(&content, "%s", path);
    if (!text || !add_numbers(list, text))
        die("cannot read %s; is /sys mounted?", path);
}

int process_of_thread(int tid)
{
    AUTO_BUFFER struct buffer content = {};
    const char *line = strstr(read_file(&content, "/proc/%d/status", tid) ?: "", "\nTgid:");
    return line ? (int)strtol(line + strlen("\nTgid:"), nullptr, 10) : 0;
}

bool thread_is_running(int tid)
{
    AUTO_BUFFER struct buffer content = {};
    const char *status = read_file(&content, "/proc/%d/status", tid);
    return status && !strstr(status, "\nState:\tZ");
}

bool process_is_running(int pid)
{
    AUTO_ARRAY number_list tids = {};
    add_threads_of(&tids, pid);
    return tids.count > 1 || thread_is_running(pid);
}

uint64_t nanoseconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1'000'000'000 + (uint64_t)now.tv_nsec;
}
