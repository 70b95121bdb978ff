#include "libsym/binary/plt_stubs.h"

#include <elf.h>
#include <endian.h>

#define take_literal(in, bytes) take_if(in, bytes, sizeof(bytes) - 1)

static bool take_if(struct cursor *in, const char *bytes, size_t size)
{
    if (cursor_left(in) < size || memcmp(in->next, bytes, size) != 0)
        return false;
    cursor_skip(in, size);
    return true;
}

/* Takes an instruction if its bits under `mask` are `pattern`. */
static bool take_word_if(struct cursor *in, uint32_t mask, uint32_t pattern, uint32_t *word)
{
    struct cursor after = *in;
    *word = cursor_u32(&after);
    if (!cursor_ok(&after) || (*word & mask) != pattern)
        return false;
    *in = after;
    return true;
}

static bool take_exact_word(struct cursor *in, uint32_t pattern)
{
    uint32_t word;
    return take_word_if(in, UINT32_MAX, pattern, &word);
}

static uint64_t sign_extended(uint64_t value, unsigned bits)
{
    return (uint64_t)((int64_t)(value << (64 - bits)) >> (64 - bits));
}

static bool decode_x86(struct stub_site site, struct stub *stub)
{
    struct cursor *in = &site.code;
    const uint8_t *start = in->next;
    *stub = (struct stub){.size = 16};
    bool has_endbr = take_literal(in, "\xf3\x0f\x1e\xfa") || take_literal(in, "\xf3\x0f\x1e\xfb");
    if (has_endbr && take_literal(in, "\x68")) { /* push: the lazy half of a stub in .plt.sec */
        stub->slot = cursor_u32(in);
        stub->is_numbered = true;
        return cursor_ok(in);
    }
    if (take_literal(in, "\x41\xbb") || take_literal(in, "\xb9")) /* mold passes the number in a register */
        cursor_skip(in, 4);
    take_literal(in, "\xf2");           /* bnd */
    if (take_literal(in, "\xff\x25")) { /* jmp *slot */
        int32_t operand = cursor_i32(in);
        stub->slot =
            site.is_64_bit ? site.address + (uint64_t)(in->next - start) + (uint64_t)operand : (uint32_t)operand;
    } else if (take_literal(in, "\xff\xa3")) { /* jmp *slot(%ebx) */
        stub->slot = (uint32_t)(site.got + cursor_u32(in));
    } else {
        return false;
    }
    return cursor_ok(in);
}

static bool decode_arm64(struct stub_site site, struct stub *stub)
{
    struct cursor *in = &site.code;
    in->swapped = BYTE_ORDER == BIG_ENDIAN;
    bool has_bti = take_exact_word(in, 0xd503245f);
    uint32_t adrp, load;
    if (!take_word_if(in, 0x9f00001f, 0x90000010, &adrp) || /* adrp x16, page */
        !take_word_if(in, 0xffc003ff, 0xf9400211, &load))   /* ldr x17, [x16, offset] */
        return false;
    uint64_t pages = sign_extended((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
    uint64_t page = (site.address + (has_bti ? 4 : 0)) & ~(uint64_t)0xfff;
    *stub = (struct stub){.slot = page + (pages << 12) + (load >> 10 & 0xfff) * 8, .size = 24};
    return true;
}

static uint32_t arm_immediate(uint32_t word)
{
    uint32_t value = word & 0xff, rotation = (word >> 8 & 15) * 2;
    return value >> rotation | value << (-rotation & 31);
}

static bool decode_arm(struct stub_site site, struct stub *stub)
{
    struct cursor *in = &site.code;
    uint32_t word, address = (uint32_t)site.address;
    *stub = (struct stub){.size = 20};
    if (take_word_if(in, 0xffff, 0x4778, &word)) /* bx pc: the entry for Thumb callers */
        address += 4;
    if (take_exact_word(in, 0xe59fc004)) { /* ldr ip, [pc, 4]; add ip, ip, pc; ldr pc, [ip]; the distance */
        cursor_skip(in, 8);
        stub->slot = address + 12 + cursor_u32(in);
        return cursor_ok(in);
    }
    if (!take_word_if(in, 0xfffff000, 0xe28fc000, &word)) /* add ip, pc, part */
        return false;
    uint32_t slot = address + 8 + arm_immediate(word);
    while (take_word_if(in, 0xfffff000, 0xe28cc000, &word)) /* add ip, ip, part */
        slot += arm_immediate(word);
    if (!take_word_if(in, 0xfffff000, 0xe5bcf000, &word)) /* ldr pc, [ip, rest]! */
        return false;
    stub->slot = slot + (word & 0xfff);
    return true;
}

static bool decode_riscv(struct stub_site site, struct stub *stub)
{
    uint32_t upper, load;
    if (!take_word_if(&site.code, 0xfff, 0xe17, &upper) ||  /* auipc t3, upper */
        !take_word_if(&site.code, 0xfefff, 0xe2e03, &load)) /* lw or ld t3, lower(t3) */
        return false;
    *stub = (struct stub){.slot = site.address + sign_extended(upper & 0xfffff000, 32) + sign_extended(load >> 20, 12),
                          .size = 16};
    return true;
}

static bool decode_s390(struct stub_site site, struct stub *stub)
{
    if (!take_literal(&site.code, "\xc0\x10")) /* larl %r1, slot */
        return false;
    *stub = (struct stub){.slot = site.address + 2 * (uint64_t)cursor_i32(&site.code), .size = 32};
    return cursor_ok(&site.code);
}

static bool decode_ppc64(struct stub_site site, struct stub *stub)
{
    struct cursor *in = &site.code;
    const uint8_t *start = in->next;
    uint32_t word;
    uint64_t slot = site.got;
    take_word_if(in, 0xffffffc0, 0xf8410000, &word);     /* std r2, on the stack */
    if (take_word_if(in, 0xfc1f0000, 0x3c020000, &word)) /* addis rN, r2, upper */
        slot += sign_extended(word << 16, 32);
    if (!take_word_if(in, 0xffe00003, 0xe9800000, &word)) /* ld r12, lower(rN) */
        return false;
    slot += sign_extended(word & 0xfffc, 16);
    if (!take_exact_word(in, 0x7d8903a6)) /* mtctr r12 */
        return false;
    /* ELFv1 loads the callee's r2 before the jump. */
    while (in->next - start < LONGEST_STUB && cursor_ok(in)) {
        word = cursor_u32(in);
        if (word == 0x4e800420 || word == 0x4ce20420) { /* bctr, or bnectr once the slot is filled */
            *stub = (struct stub){.slot = slot, .size = (uint64_t)(in->next - start)};
            return true;
        }
    }
    return false;
}

const struct stub_format *stub_format_of(uint16_t machine)
{
    static const struct stub_format formats[] = {
        {EM_X86_64, R_X86_64_IRELATIVE, 8, false, decode_x86},     {EM_386, R_386_IRELATIVE, 8, false, decode_x86},
        {EM_AARCH64, R_AARCH64_IRELATIVE, 4, false, decode_arm64}, {EM_ARM, R_ARM_IRELATIVE, 4, false, decode_arm},
        {EM_RISCV, R_RISCV_IRELATIVE, 4, false, decode_riscv},     {EM_S390, R_390_IRELATIVE, 4, false, decode_s390},
        {EM_PPC64, R_PPC64_IRELATIVE, 4, true, decode_ppc64},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].machine == machine)
            return &formats[i];
    return nullptr;
}
