#include "support/memory.h"

#include <pftools/base.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

[[gnu::weak]] void pf_out_of_memory(void)
{
    abort();
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        pf_out_of_memory();
    return memory;
}

/* Otherwise each page faults twice, and the second time interrupts all other threads. */
void *allocate_resident(size_t count, size_t size)
{
    char *memory = allocate(count, size);
    size_t page = getpagesize(), slack = (uintptr_t)memory % page;
    if (count * size >= 16 * page)
        madvise(memory - slack, count * size + slack, MADV_POPULATE_WRITE);
    return memory;
}

void *reallocate(void *memory, size_t count, size_t size)
{
    memory = reallocarray(memory, count ? count : 1, size ? size : 1);
    if (!memory)
        pf_out_of_memory();
    return memory;
}

char *allocate_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        pf_out_of_memory();
    return text;
}
