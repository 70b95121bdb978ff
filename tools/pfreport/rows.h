/* What the tables of several views have in common. */
#pragma once

#include "reading.h"

/* The weight that --order chooses. */
struct pf_weight ordering_weight(const struct report *report, const struct pf_sum *sum);
/* Heaviest first, with ties in an order that depends only on the recording. */
int compare_sums(const struct report *report, const struct pf_sum *a, const struct pf_sum *b);
void sort_sums(const struct report *report, struct pf_sums *sums);
/* For ties. Frame ids would not do, since a packed recording gives them out in another order. */
int compare_places(const struct pf_frame *a, const struct pf_frame *b);

/*
 * Whether the row at `index` of `count`, which go from heaviest to lightest, is past --limit or --percent-limit. If so
 * the table has been given a last line that says what is left out.
 */
bool ends_table(struct report *report, size_t index, size_t count, double percent);

/* For JSON: NAME_samples and NAME_period. */
#define weight_cells(sheet, name, weight)                                     \
    (sheet_cell(sheet, name "_samples", nullptr, as_count((weight).samples)), \
     sheet_cell(sheet, name "_period", nullptr, as_count((weight).period)))

void binary_cells(struct sheet *sheet, const struct pf_binary *binary);
/* For JSON, what identifies a function within its binary. */
void identity_cells(struct report *report, const struct pf_function *function);
struct cell as_function(struct report *report, struct names *names, const struct pf_function *function);
/* All three: the last columns of a row about a function. */
void function_cells(struct report *report, struct names *names, const struct pf_function *function);

/* Such as "parse.c:12", or NULL if the file is unknown. */
const char *line_label(struct sheet *sheet, const char *file, uint32_t line);
