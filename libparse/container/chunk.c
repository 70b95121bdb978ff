#include "libparse/container/chunk.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    BLOCK_SIZE = MIB,
    MOST_IN_MEMORY = 48 * MIB
};

const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

int open_temporary_file(void)
{
    AUTO_FREE char *path = allocate_format("%s/pftools-XXXXXX", temporary_folder());
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}

static uint8_t *spill(struct chunk_pool *pool, size_t size)
{
    if (!pool->has_spill_file)
        pool->spill_file = open_temporary_file();
    pool->has_spill_file = pool->spill_file >= 0;
    if (!pool->has_spill_file)
        return nullptr;
    /* Without this, a full disk would show as SIGBUS. */
    errno = posix_fallocate(pool->spill_file, (off_t)pool->bytes_spilled, (off_t)size);
    if (errno)
        return nullptr;
    void *data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, pool->spill_file, (off_t)pool->bytes_spilled);
    if (data == MAP_FAILED)
        return nullptr;
    pool->bytes_spilled += size;
    return data;
}

static struct chunk *take_unused(struct chunk_pool *pool, size_t size)
{
    for (size_t i = pool->unused.count; i--;) {
        struct chunk *chunk = pool->unused.items[i];
        if (chunk->size >= size) {
            pool->unused.items[i] = pool->unused.items[--pool->unused.count];
            return chunk;
        }
    }
    return nullptr;
}

struct chunk *chunk_new(struct chunk_pool *pool, size_t size)
{
    struct chunk *chunk = take_unused(pool, size);
    if (!chunk) {
        size_t rounded = BLOCK_SIZE;
        while (rounded < size)
            rounded *= 2;
        bool is_spilled = pool->bytes_in_memory + rounded > MOST_IN_MEMORY;
        uint8_t *data = is_spilled ? spill(pool, rounded) : reallocate(nullptr, rounded, 1);
        if (!data)
            return nullptr;
        pool->bytes_in_memory += is_spilled ? 0 : rounded;
        chunk = *array_push(&pool->all, allocate(1, sizeof *chunk));
        *chunk = (struct chunk){.data = data, .size = rounded, .pool = pool, .is_spilled = is_spilled};
    }
    chunk->part = 0;
    chunk->is_derived = false;
    return chunk_hold(chunk);
}

void chunk_recycle(struct chunk *chunk)
{
    array_push(&chunk->pool->unused, chunk);
}

void chunk_pool_release_pages(struct chunk_pool *pool)
{
    array_each (chunk, &pool->all)
        if ((*chunk)->is_spilled)
            madvise((*chunk)->data, (*chunk)->size, MADV_DONTNEED);
}

void chunk_pool_free(struct chunk_pool *pool)
{
    array_each (chunk, &pool->all) {
        if ((*chunk)->is_spilled)
            munmap((*chunk)->data, (*chunk)->size);
        else
            free((*chunk)->data);
        free(*chunk);
    }
    array_free(&pool->all);
    array_free(&pool->unused);
    if (pool->has_spill_file)
        close(pool->spill_file);
}

bool feed_make_room(struct feed *feed, struct chunk_pool *pool, size_t size)
{
    if (feed->chunk && feed_room(feed) >= size)
        return true;
    struct pf_bytes carried = feed_bytes(feed);
    struct chunk *chunk = chunk_new(pool, carried.size + size);
    if (!chunk)
        return false;
    if (carried.size)
        memcpy(chunk->data, carried.data, carried.size);
    chunk_drop(feed->chunk);
    *feed = (struct feed){chunk, chunk->data, chunk->data + carried.size};
    return true;
}

void feed_clear(struct feed *feed)
{
    chunk_drop(feed->chunk);
    *feed = (struct feed){};
}
