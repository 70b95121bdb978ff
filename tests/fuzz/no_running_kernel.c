/* Reading /proc/kallsyms takes as long as a hundred exercises, so the linker sends the library's calls through here. */
#include "libsym/binary/kallsyms.h"

struct kallsyms *read_for_real(const char *path, bool is_by_kernel, const char **fault) __asm__("__real_kallsyms_read");
struct kallsyms *read_unless_running(const char *path, bool is_by_kernel,
                                     const char **fault) __asm__("__wrap_kallsyms_read");

struct kallsyms *read_unless_running(const char *path, bool is_by_kernel, const char **fault)
{
    *fault = nullptr;
    return strcmp(path, "/proc/kallsyms") == 0 ? nullptr : read_for_real(path, is_by_kernel, fault);
}
