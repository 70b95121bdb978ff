/* The span of a measurement: the command, and whatever else ends it, be that a signal or --duration. */
#pragma once

#include <signal.h>
#include <stdint.h>

struct run {
    int pid;     /* of the command; 0 if there is none, or none any more */
    int status;  /* the exit status to pass on */
    int gate;    /* a socket that the command waits on before its exec */
    int signals; /* readable when run_is_over() has news */
    sigset_t usual_mask;
    uint64_t deadline;
    int interruption;        /* the signal that ended the run, or 0 */
    bool came_from_terminal; /* so the command has had it too */
};

/* Forks the command and holds it back. Call this before opening anything or starting a thread. */
void run_prepare(struct run *run);
/* Lets the command go. Exits as a shell would if it cannot be executed. From here on signals only end the run. */
void run_start(struct run *run);

bool run_is_over(struct run *run);
/* Until the deadline, or `most` if that is sooner. */
int run_milliseconds_left(const struct run *run, int most);

/* Ends the command if need be, waits for it, and gives the exit status. Signals are fatal again. */
int run_finish(struct run *run);
