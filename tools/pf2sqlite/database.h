/* The database being written. Rows are queued, and SQLite takes them on a thread of its own. Every failure dies. */
#pragma once

#include "tools/pf2sqlite/batch.h"

struct database;

/* The way into one table. It must outlive the database. */
struct sql_table {
    const char *target; /* "name (column, ...)" */
    struct batch batch;
    bool is_listed;
    sqlite3_stmt *statement; /* belongs to SQLite's thread */
};

/* `inputs` ends with NULL. With `append`, an existing database is extended. */
struct database *database_open(const char *path, const char *const *inputs, bool append);
/* Puts it in its place, and frees it. */
void database_commit(struct database *database);

/* Waits for the queued rows and runs one statement, formatted by sqlite3_mprintf(). Gives the first integer of its
 * result, or 0. */
int64_t database_query(struct database *database, const char *format, ...);

/* Starts a table's next batch, after queueing the one that it has. */
void database_turn_over(struct database *database, struct sql_table *table);

constexpr int BATCH_BYTES = 60 << 10;

[[gnu::always_inline]] static inline void insert_cells(struct database *database, struct sql_table *table,
                                                       const struct cell *row, size_t count)
{
    if (unlikely(!table->is_listed || table->batch.cells.size + table->batch.bytes.size > BATCH_BYTES))
        database_turn_over(database, table);
    batch_add(&table->batch, row, count);
}

/* Queues a row: INSERT(database, "files (id, path)", integer(id), text(path)). Rows from one INSERT keep their order.
 */
#define INSERT(database, into, ...)                                 \
    do {                                                            \
        static struct sql_table sql_table = {.target = into};       \
        const struct cell cells[] = {__VA_ARGS__};                  \
        insert_cells(database, &sql_table, cells, COUNT_OF(cells)); \
    } while (0)
