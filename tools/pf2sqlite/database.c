#include "tools/pf2sqlite/database.h"

#include "support/array.h"
#include "support/worker.h"
#include "tools/common/staged.h"
#include "tools/common/tool.h"
#include "tools/pf2sqlite/storage.h"

#include <unistd.h>

static const char schema_sql[] = {
#embed "schema.sql" suffix(, 0)
};

enum {
    APPLICATION_ID = 0x7066746c, /* "pftl" */
    SCHEMA_VERSION = 1,
    /* About 6 MB: enough for SQLite to stay busy while the reading thread goes on to look up names. */
    QUEUED_BATCHES = 96,
};

struct database {
    struct output *output;
    sqlite3 *connection;
    struct worker *worker;
    ARRAY(struct sql_table *) tables;
    struct batch shown;
};

struct delivery {
    struct sql_table *table;
    struct batch batch;
};

static void check(const struct database *database, int status)
{
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE)
        die("%s: %s", database->output->name, sqlite3_errmsg(database->connection));
}

static void run(const struct database *database, const char *statements)
{
    check(database, sqlite3_exec(database->connection, statements, nullptr, nullptr, nullptr));
}

static void prepare_insert(const struct database *database, struct sql_table *table, size_t column_count)
{
    /* FAIL needs no journal for undoing the statement, as the default does. */
    AUTO_BUFFER struct buffer sql = {};
    put_format(&sql, "INSERT OR FAIL INTO %s SELECT c0", table->target);
    for (size_t i = 1; i < column_count; i++)
        put_format(&sql, ", c%zu", i);
    put_string(&sql, " FROM pftools_batch");
    check(database, sqlite3_prepare_v2(database->connection, buffer_string(&sql), -1, &table->statement, nullptr));
}

static void store(void *context, void *item)
{
    struct database *database = context;
    AUTO_FREE struct delivery *delivery = item;
    struct sql_table *table = delivery->table;
    if (!table->statement)
        prepare_insert(database, table, delivery->batch.column_count);
    database->shown = delivery->batch;
    check(database, sqlite3_step(table->statement));
    sqlite3_reset(table->statement);
    buffer_free(&database->shown.cells);
    buffer_free(&database->shown.bytes);
}

static void submit(struct database *database, struct sql_table *table)
{
    if (!table->batch.cells.size)
        return;
    struct delivery *delivery = allocate(1, sizeof *delivery);
    *delivery = (struct delivery){table, table->batch};
    table->batch = (struct batch){};
    worker_submit(database->worker, delivery);
}

void database_turn_over(struct database *database, struct sql_table *table)
{
    if (!table->is_listed) {
        array_push(&database->tables, table);
        table->is_listed = true;
        return;
    }
    /* The next batch will be much like this one, so it need not grow step by step. */
    size_t capacity = table->batch.cells.size + 1024;
    submit(database, table);
    table->batch.cells = (struct buffer){.data = reallocate(nullptr, capacity, 1), .capacity = capacity};
}

static void catch_up(struct database *database)
{
    array_each (table, &database->tables)
        submit(database, *table);
    worker_wait(database->worker);
}

int64_t database_query(struct database *database, const char *format, ...)
{
    catch_up(database);
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (!sql)
        pf_out_of_memory();
    sqlite3_stmt *statement;
    check(database, sqlite3_prepare_v2(database->connection, sql, -1, &statement, nullptr));
    int status = sqlite3_step(statement);
    check(database, status);
    int64_t result = status == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    sqlite3_free(sql);
    return result;
}

/* SQLite would take such a file to belong to the new database, and corrupt that with it. */
static void refuse_journals(const struct output *output)
{
    if (!output->staged)
        return;
    AUTO_FREE char *log = allocate_format("%s-wal", output->staged->target);
    AUTO_FREE char *journal = allocate_format("%s-journal", output->staged->target);
    struct stat status;
    const char *found = access(log, F_OK) == 0                          ? log
                        : stat(journal, &status) == 0 && status.st_size ? journal
                                                                        : nullptr;
    if (found)
        die("%s is in use, or was left unfinished, since %s exists; close the program that has it open, or open it "
            "once in sqlite3",
            output->name, found);
}

static void prepare_schema(struct database *database)
{
    const char *name = database->output->name;
    int64_t application = database_query(database, "PRAGMA application_id");
    if (!application && !database_query(database, "SELECT count(*) FROM sqlite_master")) {
        database_query(database, "PRAGMA application_id = %d", APPLICATION_ID);
        database_query(database, "PRAGMA user_version = %d", SCHEMA_VERSION);
        run(database, schema_sql);
        return;
    }
    if (application != APPLICATION_ID)
        die("%s was not made by pf2sqlite, so nothing is added to it", name);
    int64_t version = database_query(database, "PRAGMA user_version");
    if (version != SCHEMA_VERSION)
        die("%s has schema version %jd, and this pf2sqlite writes version %d; convert the recordings into a new file",
            name, (intmax_t)version, SCHEMA_VERSION);
}

struct database *database_open(const char *path, const char *const *inputs, bool append)
{
    struct database *database = allocate(1, sizeof *database);
    database->output =
        output_open_as(path, inputs, OUTPUT_BINARY | OUTPUT_SEEKABLE | (append ? OUTPUT_EXTENDED : OUTPUT_EXTENSIBLE));
    refuse_journals(database->output);
    database->connection = storage_connect(database->output);
    database->worker = worker_start(shared.profile.jobs, QUEUED_BATCHES, store, database);
    check(database, batch_register(database->connection, &database->shown));
    /* A failure discards the whole file, so there is nothing for a journal to undo. */
    run(database, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA page_size = 16384; PRAGMA journal_mode = OFF;"
                  "PRAGMA foreign_keys = OFF; BEGIN");
    prepare_schema(database);
    return database;
}

void database_commit(struct database *database)
{
    catch_up(database);
    worker_finish(database->worker);
    array_each (table, &database->tables)
        sqlite3_finalize((*table)->statement);
    run(database, "COMMIT");
    check(database, sqlite3_close(database->connection));
    refuse_journals(database->output);
    output_commit(database->output);
    array_free(&database->tables);
    free(database);
}
