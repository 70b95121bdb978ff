#include "libsym/binary/debuginfod.h"

#include <dlfcn.h>
#include <unistd.h>

const char *debuginfod_fetch(const struct pf_build_id *id, enum debuginfod_kind kind, struct candidates *found)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers)
        return "DEBUGINFOD_URLS names no server";
    /* Linking it would load curl and some thirty more libraries on every start. They do not all bear unloading. */
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library)
        return "libdebuginfod is not installed";
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    void (*end)(void *client) = dlsym(library, "debuginfod_end");
    int (*find)(void *client, const unsigned char *id, int id_size, char **path) =
        dlsym(library, kind == DEBUGINFOD_EXECUTABLE ? "debuginfod_find_executable" : "debuginfod_find_debuginfo");

    struct pf_build_id trimmed = build_id_trimmed(*id);
    void *client = begin && end && find && trimmed.size ? begin() : nullptr;
    if (client) {
        AUTO_FREE char *path = nullptr;
        int descriptor = find(client, trimmed.bytes, trimmed.size, &path);
        if (descriptor >= 0) {
            candidates_add(found, "%s", path);
            close(descriptor);
        }
        end(client);
    }
    dlclose(library);
    return nullptr;
}
