/* Reading what a packed recording carries in its private feature: binaries, names, lines, code and stacks. */
#pragma once

#include "libsym/process/stacks.h"

/* NULL if the recording is not packed, or its feature is unusable, which is then among the recording's problems. */
struct unpacker *unpacker_open(struct pf_recording *recording, struct binaries *binaries, struct stacks *stacks);
void unpacker_free(struct unpacker *unpacker);

/* To be asked before binaries_map(), about every record in order. False if no mapping is stored for this one. */
bool unpacker_map(struct unpacker *unpacker, const struct pf_record *record, struct pf_mapping *mapping,
                  bool *in_kernel_space);
/* Sets `frame`, `stack`, `stack_end` and `leaf_is_added` for the sample's record. False if none are stored for it. */
bool unpacker_resolve(struct unpacker *unpacker, struct pf_sample *sample);
/* The frame at the address of one of a sample's branches, or of its data. NULL if none is stored. */
const struct pf_frame *unpacker_frame_at(struct unpacker *unpacker, const struct pf_record *record, uint64_t address);

/* What pf_frame_hides_caller() said when the frame was packed. False for a frame from anywhere else. */
bool packed_frame_hides_caller(const struct pf_frame *frame);
/* Sets the binary and offset that java_find_bytecode() gave when the function was packed. False if it gave none. */
bool packed_bytecode_of(const struct pf_function *compiled, struct pf_frame *bytecode);
