#include "tools/pf2sqlite/batch.h"

struct batch_table {
    sqlite3_vtab base;
    const struct batch *batch;
};

struct batch_cursor {
    sqlite3_vtab_cursor base;
    const struct stored_cell *row, *end;
    size_t column_count;
    const char *bytes;
};

struct stored_cell batch_store_bytes(struct batch *batch, struct cell cell)
{
    size_t start = batch->bytes.size;
    if (cell.type == SQLITE_TEXT)
        put_utf8(&batch->bytes, cell.bytes);
    else
        put_bytes(&batch->bytes, cell.bytes.data, cell.bytes.size);
    return (struct stored_cell){
        .type = (uint8_t)cell.type, .start = (uint32_t)start, .size = (uint32_t)(batch->bytes.size - start)};
}

static int connect_table(sqlite3 *connection, void *batch, int, const char *const *, sqlite3_vtab **result, char **)
{
    AUTO_BUFFER struct buffer sql = {};
    for (int i = 0; i < MOST_COLUMNS; i++)
        put_format(&sql, "%sc%d", i ? "," : "CREATE TABLE batch (", i);
    put_char(&sql, ')');
    int status = sqlite3_declare_vtab(connection, buffer_string(&sql));
    if (status == SQLITE_OK) {
        struct batch_table *table = allocate(1, sizeof *table);
        table->batch = batch;
        *result = &table->base;
    }
    return status;
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static int plan(sqlite3_vtab *, sqlite3_index_info *)
{
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *, sqlite3_vtab_cursor **cursor)
{
    *cursor = allocate(1, sizeof(struct batch_cursor));
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
    free(cursor);
    return SQLITE_OK;
}

static int start(sqlite3_vtab_cursor *base, int, const char *, int, sqlite3_value **)
{
    struct batch_cursor *cursor = (struct batch_cursor *)base;
    const struct batch *batch = ((struct batch_table *)base->pVtab)->batch;
    cursor->row = (const struct stored_cell *)batch->cells.data;
    cursor->end = cursor->row + batch->cells.size / sizeof *cursor->row;
    cursor->column_count = batch->column_count;
    cursor->bytes = batch->bytes.data ? batch->bytes.data : "";
    return SQLITE_OK;
}

static int advance(sqlite3_vtab_cursor *base)
{
    struct batch_cursor *cursor = (struct batch_cursor *)base;
    cursor->row += cursor->column_count;
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    const struct batch_cursor *cursor = (struct batch_cursor *)base;
    return cursor->row == cursor->end;
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const struct batch_cursor *cursor = (struct batch_cursor *)base;
    const struct stored_cell *cell = &cursor->row[column];
    if (likely(cell->type == SQLITE_INTEGER))
        sqlite3_result_int64(result, (sqlite3_int64)cell->number);
    else if (cell->type == SQLITE_TEXT)
        sqlite3_result_text64(result, cursor->bytes + cell->start, cell->size, SQLITE_STATIC, SQLITE_UTF8);
    else if (cell->type == SQLITE_BLOB)
        sqlite3_result_blob64(result, cursor->bytes + cell->start, cell->size, SQLITE_STATIC);
    else if (cell->type == SQLITE_FLOAT)
        sqlite3_result_double(result, cell->real);
    return SQLITE_OK;
}

int batch_register(sqlite3 *connection, const struct batch *shown)
{
    /* Without xCreate, the table exists in this connection only, and never enters the schema. */
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xDisconnect = disconnect_table,
        .xBestIndex = plan,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = start,
        .xNext = advance,
        .xEof = is_at_end,
        .xColumn = read_column,
    };
    return sqlite3_create_module(connection, "pftools_batch", &module, (void *)shown);
}
