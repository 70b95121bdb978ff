/* Binary search over anything that has an index. */
#pragma once

#include <stddef.h>

/*
 * How many of `count` items satisfy `condition`, an expression of `index` that holds for a leading run of them. The
 * outcome of each test is a coin toss to the processor, so it enters the arithmetic rather than a branch.
 */
#define partition_point(count, index, condition)                      \
    ({                                                                \
        size_t run_end = 0;                                           \
        for (size_t undecided = (count); undecided; undecided /= 2) { \
            size_t index = run_end + undecided / 2;                   \
            run_end += (undecided + 1) / 2 & -(size_t)!!(condition);  \
        }                                                             \
        run_end;                                                      \
    })
