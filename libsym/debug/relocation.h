/*
 * A kernel module is not linked, so its DWARF is complete only with its relocations. They are applied as if .text were
 * at address 0, and the other code so far away that nothing is ever looked up there.
 */
#pragma once

#include <gelf.h>

bool can_relocate(uint16_t machine);

/* `bytes` are the content of `section`. False if a relocation is damaged or of a kind that is not known. */
bool relocate_section(Elf *elf, Elf_Scn *section, uint8_t *bytes, size_t size);

/* Whether this is the section that lies at address 0. */
bool is_module_text(Elf *elf, const GElf_Shdr *header);
