#include "tools/pf2sqlite/storage.h"

#include "tools/common/tool.h"

#include <unistd.h>

struct stored_file {
    sqlite3_file base;
    const struct output *output;
};

static const struct output *output_of(sqlite3_file *file)
{
    return ((struct stored_file *)file)->output;
}

static int read_at(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
    ssize_t got = pread(output_of(file)->descriptor, bytes, (size_t)size, offset);
    if (got < 0)
        die("cannot read %s: %m", output_of(file)->name);
    memset((char *)bytes + got, 0, (size_t)(size - got));
    return got < size ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int write_at(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    for (ssize_t done = 0, written; done < size; done += written) {
        written = pwrite(output_of(file)->descriptor, (const char *)bytes + done, (size_t)(size - done), offset + done);
        if (written < 0)
            die("cannot write to %s: %m", output_of(file)->name);
    }
    return SQLITE_OK;
}

static int resize(sqlite3_file *file, sqlite3_int64 size)
{
    return ftruncate(output_of(file)->descriptor, size) ? SQLITE_IOERR_TRUNCATE : SQLITE_OK;
}

static int measure(sqlite3_file *file, sqlite3_int64 *size)
{
    *size = lseek(output_of(file)->descriptor, 0, SEEK_END);
    return *size < 0 ? SQLITE_IOERR_FSTAT : SQLITE_OK;
}

static int do_nothing(sqlite3_file *)
{
    return 0;
}

static int do_nothing_with(sqlite3_file *file, int)
{
    return do_nothing(file);
}

static int check_lock(sqlite3_file *file, int *is_locked)
{
    *is_locked = false;
    return do_nothing(file);
}

static int control(sqlite3_file *, int, void *)
{
    return SQLITE_NOTFOUND;
}

static const sqlite3_io_methods methods = {
    .iVersion = 1,
    .xRead = read_at,
    .xWrite = write_at,
    .xTruncate = resize,
    .xFileSize = measure,
    .xClose = do_nothing,
    .xSync = do_nothing_with,
    .xLock = do_nothing_with,
    .xUnlock = do_nothing_with,
    .xCheckReservedLock = check_lock,
    .xFileControl = control,
    .xSectorSize = do_nothing,
    .xDeviceCharacteristics = do_nothing,
};

/* Any other file, such as the log of a database that its user has put in WAL mode, is an ordinary temporary one. */
static int open_file(sqlite3_vfs *vfs, const char *, sqlite3_file *file, int flags, int *granted)
{
    if (!(flags & SQLITE_OPEN_MAIN_DB)) {
        sqlite3_vfs *usual = sqlite3_vfs_find(nullptr);
        return usual->xOpen(usual, nullptr, file,
                            SQLITE_OPEN_TEMP_JOURNAL | SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE |
                                SQLITE_OPEN_EXCLUSIVE | SQLITE_OPEN_DELETEONCLOSE,
                            granted);
    }
    *(struct stored_file *)file = (struct stored_file){{&methods}, vfs->pAppData};
    if (granted)
        *granted = flags;
    return SQLITE_OK;
}

static int delete_file(sqlite3_vfs *, const char *, int)
{
    return SQLITE_OK;
}

static int find_file(sqlite3_vfs *vfs, const char *name, int flags, int *found)
{
    *found = false;
    return delete_file(vfs, name, flags);
}

static int keep_name(sqlite3_vfs *, const char *name, int room, char *full)
{
    sqlite3_snprintf(room, full, "%s", name);
    return SQLITE_OK;
}

sqlite3 *storage_connect(const struct output *output)
{
    static sqlite3_vfs vfs;
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, false); /* it takes a lock for each allocation */
    const sqlite3_vfs *usual = sqlite3_vfs_find(nullptr);
    if (!usual)
        pf_out_of_memory();
    vfs = *usual; /* for its clock and its random numbers */
    vfs.zName = "staged";
    vfs.pAppData = (void *)output;
    vfs.xOpen = open_file;
    vfs.xDelete = delete_file;
    vfs.xAccess = find_file;
    vfs.xFullPathname = keep_name;
    sqlite3_vfs_register(&vfs, false);

    sqlite3 *connection;
    if (sqlite3_open_v2("output", &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, vfs.zName) != SQLITE_OK)
        die("%s: %s", output->name, sqlite3_errmsg(connection));
    return connection;
}
