/* The ways in which a tool ends early: errors, signals and lack of memory. None leaves a temporary file behind. */
#pragma once

void ending_prepare(void);

/* Names the temporary file to remove on an early end, or NULL for none. */
void ending_set_litter(const char *path);

/* Ends as the signal does by default, which for SIGPIPE is quietly. */
[[noreturn]] void end_by_signal(int number);
[[noreturn]] void end_in_failure(void);
