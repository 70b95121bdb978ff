/* Build ids: comparing them, spelling them, and finding them among ELF notes. */
#pragma once

#include "support/cursor.h"

struct build_id_text {
    char hex[2 * sizeof((struct pf_build_id){}.bytes) + 1];
};

/* An id of more than 20 bytes is cut, as recorders cut it. */
struct pf_build_id build_id_of(struct pf_bytes bytes);
/* Of size 0 if the notes hold none. */
struct pf_build_id build_id_in_notes(struct cursor notes);
/* Of size 0 if it cannot be read. */
struct pf_build_id build_id_of_running_kernel(void);

/* The id without the zeros that an old recorder padded it with. */
struct pf_build_id build_id_trimmed(struct pf_build_id id);
/* Padding does not count. An absent id equals nothing. */
bool build_ids_equal(const struct pf_build_id *a, const struct pf_build_id *b);
struct build_id_text build_id_spell(const struct pf_build_id *id);
