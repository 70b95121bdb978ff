/* A table for each tracepoint. Its names come from the recording, so only letters, digits and _ reach the SQL. */
#include "tools/common/tool.h"
#include "tools/pf2sqlite/import.h"

#include "support/digits.h"

#include <ctype.h>
#include <pftools/tracepoint.h>
#include <sys/param.h>

enum {
    LONGEST_NAME = 100,
    MOST_FIELDS = MOST_COLUMNS - 1, /* twice what the kernel allows a probe */
};

static char *identifier(struct arena *arena, const char *name)
{
    char *clean = arena_format(arena, "%.*s", LONGEST_NAME, *name ? name : "_");
    for (char *c = clean; *c; c++)
        if (!isascii(*c) || !isalnum(*c))
            *c = '_';
    return clean;
}

static const char *numbered(struct arena *arena, const char *name, unsigned number)
{
    return number == 1 ? name : arena_format(arena, "%s_%u", name, number);
}

/* SQL does not tell upper case from lower. */
static bool is_taken(const char *name, const char *const *taken, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!strcasecmp(name, taken[i]))
            return true;
    return false;
}

static const char *type_of(const struct pf_tracepoint_field *field)
{
    if (field->kind == PF_FIELD_TEXT || field->kind == PF_FIELD_HEX)
        return "TEXT";
    return field->kind == PF_FIELD_SIGNED || field->kind == PF_FIELD_UNSIGNED ? "INTEGER" : "BLOB";
}

static const char *define_columns(struct import *import, const struct pf_tracepoint *tracepoint)
{
    const char *names[MOST_COLUMNS] = {"sample_id"};
    AUTO_BUFFER struct buffer sql = {};
    put_string(&sql, "    sample_id INTEGER PRIMARY KEY REFERENCES samples");
    for (size_t i = 0; i < MIN(tracepoint->field_count, MOST_FIELDS); i++) {
        const char *wanted = identifier(&import->arena, tracepoint->fields[i].name), *name = wanted;
        for (unsigned number = 2; is_taken(name, names, i + 1); number++)
            name = numbered(&import->arena, wanted, number);
        names[i + 1] = name;
        put_format(&sql, ",\n    \"%s\" %s", name, type_of(&tracepoint->fields[i]));
    }
    return arena_string(&import->arena, buffer_string(&sql));
}

static const char *valid_text(struct import *import, struct pf_bytes bytes)
{
    import->scratch.size = 0;
    put_utf8(&import->scratch, bytes);
    return arena_string(&import->arena, buffer_string(&import->scratch));
}

static const char *find_or_create_table(struct import *import, const struct pf_tracepoint *tracepoint)
{
    struct database *database = import->database;
    const char *system = valid_text(import, pf_bytes_of(tracepoint->system));
    const char *name = valid_text(import, pf_bytes_of(tracepoint->name));
    const char *columns = define_columns(import, tracepoint);
    const char *wanted = identifier(&import->arena, arena_format(&import->arena, "tp_%s_%s", system, name));
    for (unsigned number = 1;; number++) {
        const char *table = numbered(&import->arena, wanted, number);
        if (!database_query(database, "SELECT 1 FROM sqlite_master WHERE name = %Q COLLATE NOCASE", table)) {
            database_query(database, "CREATE TABLE %s (\n    -- A tracepoint's fields. Pointers are hex text.\n%s\n)",
                           table, columns);
            database_query(database, "REPLACE INTO tracepoints VALUES (%Q, %Q, %Q, %Q, %Q)", table, system, name,
                           columns, valid_text(import, tracepoint->format));
            return table;
        }
        if (database_query(database,
                           "SELECT 1 FROM tracepoints WHERE (table_name, system, name, columns) = (%Q, %Q, %Q, %Q)",
                           table, system, name, columns))
            return table;
    }
}

void open_tracepoint_table(struct import *import, struct event_state *event, const struct pf_tracepoint *tracepoint)
{
    struct interner *tables = &import->destination->tracepoint_tables;
    struct interned *known = intern_string(tables, find_or_create_table(import, tracepoint));
    if (!known->value.pointer)
        known->value.pointer =
            arena_copy(&tables->arena, &(struct sql_table){.target = known->bytes}, sizeof(struct sql_table));
    event->table_name = known->bytes;
    event->table = known->value.pointer;
    if (tracepoint->field_count > MOST_FIELDS)
        complain("%s holds only the first %d of the tracepoint's %zu fields", known->bytes, MOST_FIELDS,
                 tracepoint->field_count);
}

static struct cell cell_of(const struct pf_field *value, char *room)
{
    switch (value->kind) {
    case PF_FIELD_SIGNED:
    case PF_FIELD_UNSIGNED:
        return integer(value->number);
    case PF_FIELD_HEX: {
        const char *end = format_hex(mempcpy(room, "0x", 2), value->number);
        return text_of((struct pf_bytes){(const uint8_t *)room, (size_t)(end - room)});
    }
    case PF_FIELD_TEXT:
        return text_of(value->bytes);
    default:
        return blob(value->bytes);
    }
}

void add_tracepoint_row(struct import *import, struct sql_table *table, uint64_t sample_id,
                        const struct pf_record *record)
{
    const struct pf_tracepoint *tracepoint = record->event->tracepoint;
    size_t count = MIN(tracepoint->field_count, MOST_FIELDS);
    struct cell row[MOST_COLUMNS];
    char digits[MOST_FIELDS][NUMBER_ROOM + 2];
    row[0] = integer(sample_id);
    for (size_t i = 0; i < count; i++) {
        struct pf_field value;
        bool is_there = pf_tracepoint_read(tracepoint, &tracepoint->fields[i], record->sample.raw, &value);
        row[i + 1] = is_there ? cell_of(&value, digits[i]) : NULL_CELL;
    }
    insert_cells(import->database, table, row, count + 1);
}
