/* Reading what the kernel publishes in /proc and /sys. Nothing there is ever written. */
#pragma once

#include "support/buffer.h"
#include "tools/pfrecord/request.h"

#include <time.h>

/* Replaces `content` with a file that cannot be mapped, and gives it as a string; or NULL with errno set. */
[[gnu::format(printf, 2, 3)]] char *read_file(struct buffer *content, const char *path_format, ...);
/* The value of kernel.perf_event_NAME, or `otherwise` if that cannot be read. */
long perf_setting(const char *name, long otherwise);

/* These keep a list sorted and without repeats. The first takes text such as 1,4-7, and is false for any other. */
bool add_numbers(number_list *list, const char *text);
void add_number(number_list *list, int number);
void add_numbered_entries(number_list *list, const char *directory);
void add_threads_of(number_list *list, int pid);
void add_online_cpus(number_list *list);
bool has_number(const number_list *list, int number);

/* 0 if there is no such thread. */
int process_of_thread(int tid);
/* A zombie is not. */
bool thread_is_running(int tid);
bool process_is_running(int pid);

uint64_t nanoseconds_on(clockid_t clock);
