/* Finding the function that the user means by SYMBOL. */
#pragma once

#include "names.h"

/* A function as its author sees it: it may have been compiled on its own, inlined, or both. */
struct selection {
    const struct pf_function *physical; /* or NULL */
    ARRAY(const struct named_function *) members;
};

/* Dies with the nearest matches if there is no such function, and with the candidates if there are several. A NULL
 * symbol gives an empty selection. */
struct selection select_symbol(struct names *names, const char *symbol);
bool has_symbol(const struct names *names, const char *symbol);
bool selection_has(const struct selection *selection, const struct pf_function *function);

static inline void selection_free(struct selection *selection)
{
    array_free(&selection->members);
}

#define AUTO_SELECTION [[gnu::cleanup(selection_free)]]
