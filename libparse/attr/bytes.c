/* The stored form of perf_event_attr. */
#include "libparse/attr/attr.h"

/* Converts between a big-endian compiler's bit fields, which start at the highest bit, and the kernel's numbering. */
static uint64_t reverse_bits(uint64_t word)
{
    uint64_t reversed = 0;
    for (int i = 0; i < 64; i++)
        reversed |= (word >> i & 1) << (63 - i);
    return reversed;
}

/* The two bits of precise_ip are one number, so they keep their order. */
static uint64_t swap_precision_bits(uint64_t flags)
{
    uint64_t differ = (flags ^ flags >> 1) >> PF_ATTR_PRECISE_IP & 1;
    return flags ^ differ * 3 << PF_ATTR_PRECISE_IP;
}

static void decode_fields(struct cursor *in, struct pf_attr *attr)
{
    attr->type = cursor_u32(in);
    attr->size = cursor_u32(in);
    attr->config = cursor_u64(in);
    attr->period = cursor_u64(in);
    attr->sample_type = cursor_u64(in);
    attr->read_format = cursor_u64(in);
    attr->flags = cursor_u64(in);
    attr->wakeup = cursor_u32(in);
    attr->bp_type = cursor_u32(in);
    attr->config1 = cursor_u64(in);
    attr->config2 = cursor_u64(in);
    attr->branch_sample_type = cursor_u64(in);
    attr->sample_regs_user = cursor_u64(in);
    attr->sample_stack_user = cursor_u32(in);
    attr->clockid = cursor_i32(in);
    attr->sample_regs_intr = cursor_u64(in);
    attr->aux_watermark = cursor_u32(in);
    attr->sample_max_stack = cursor_u16(in);
    cursor_skip(in, 2);
    attr->aux_sample_size = cursor_u32(in);
    attr->aux_action = cursor_u32(in);
    attr->sig_data = cursor_u64(in);
    attr->config3 = cursor_u64(in);
    attr->config4 = cursor_u64(in);
}

bool attr_decode(struct cursor *in, size_t room, struct pf_attr *attr)
{
    struct cursor size_field = cursor_at(*in, 4, 4);
    uint32_t size = cursor_u32(&size_field) ?: PERF_ATTR_SIZE_VER0;
    if (size < PERF_ATTR_SIZE_VER0 || size > room)
        cursor_fail(in);

    /* The fields that an older attribute lacks lie past its end, and so read as 0. */
    struct cursor fields = cursor_part(in, size);
    decode_fields(&fields, attr);
    attr->size = size;
    if (is_big_endian(in->swapped)) {
        attr->flags = swap_precision_bits(reverse_bits(attr->flags));
        attr->aux_action = (uint32_t)(reverse_bits(attr->aux_action) >> 32);
    }
    return cursor_ok(in);
}

void pf_attr_encode(const struct pf_attr *attr, uint8_t bytes[PF_ATTR_ENCODED_SIZE])
{
    uint64_t flags = attr->flags;
    uint32_t aux_action = attr->aux_action;
    if (is_big_endian(false)) {
        flags = reverse_bits(swap_precision_bits(flags));
        aux_action = (uint32_t)(reverse_bits(aux_action) >> 32);
    }

    uint8_t *next = bytes;
#define PUT(value) (next = mempcpy(next, &(value), sizeof(value)))
    PUT(attr->type);
    PUT((uint32_t){PF_ATTR_ENCODED_SIZE});
    PUT(attr->config);
    PUT(attr->period);
    PUT(attr->sample_type);
    PUT(attr->read_format);
    PUT(flags);
    PUT(attr->wakeup);
    PUT(attr->bp_type);
    PUT(attr->config1);
    PUT(attr->config2);
    PUT(attr->branch_sample_type);
    PUT(attr->sample_regs_user);
    PUT(attr->sample_stack_user);
    PUT(attr->clockid);
    PUT(attr->sample_regs_intr);
    PUT(attr->aux_watermark);
    PUT(attr->sample_max_stack);
    PUT((uint16_t){});
    PUT(attr->aux_sample_size);
    PUT(aux_action);
#undef PUT
    memcpy(next, &attr->sig_data, sizeof attr->sig_data);
}
