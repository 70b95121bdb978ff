/* An address space: which binary lies at each run-time address. A new mapping cuts away what it overlaps. */
#pragma once

#include <pftools/profile.h>

struct space {
    struct layout *layout;   /* shared with other spaces until one of them changes */
    struct layout *former;   /* what an exec replaced, while the kernel may still be working for the old program */
    struct binary *jitdump;  /* NULL unless the process has announced one */
    struct layout *compiled; /* what that dump has loaded so far; it shows through anonymous memory */
    /* New whenever an address may have got a new meaning, and never that of another space, so it keys caches. */
    uint32_t version;
    uint32_t *last_version;
    int32_t pid;
    uint8_t cpumode;
};

struct space space_new(uint32_t *last_version, unsigned cpumode, int32_t pid);
void space_free(struct space *space);

/* NULL if nothing is mapped there. Good until the space changes. */
const struct pf_mapping *space_find(const struct space *space, uint64_t address);

struct stretch {
    uint64_t start, end;
};

/* The same, and how far around the address the answer holds. */
const struct pf_mapping *space_survey(const struct space *space, uint64_t address, struct stretch *stretch);

/* A mapping without a binary unmaps its range. */
void space_map(struct space *space, const struct pf_mapping *mapping);
void space_map_compiled(struct space *space, const struct pf_mapping *mapping);

/* Gives a new, empty space the mappings of its parent. */
void space_inherit(struct space *space, const struct space *parent);
void space_exec(struct space *space);
/* The program that an exec started is running, so nothing can refer to the one before. */
void space_forget_former(struct space *space);
