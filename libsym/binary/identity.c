#include "libsym/binary/identity.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum {
    FEATURE_SAMPLE_TIME = 21,
    CLOCK_SKEW = 50 * 1000 * 1000,       /* between the samples' clock and CLOCK_MONOTONIC */
    DRIFT_RATIO = 1000,                  /* clocks drift apart by less than one part in so many */
    FINISHING_TIME = 2000 * 1000 * 1000, /* from the last sample until perf reads build ids, at the most */
    SMALLEST_PAGE = 4 << 10,
    LARGEST_PAGE = 64 << 10,
};

static uint64_t nanoseconds(int64_t seconds, int64_t rest)
{
    return seconds > 0 ? (uint64_t)seconds * 1'000'000'000 + (uint64_t)rest : 0;
}

static uint64_t modification_time(const struct stat *status)
{
    return nanoseconds(status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
}

/* Where the file system keeps no such time, that of the last change stands in. */
static uint64_t creation_time(const char *path)
{
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_BTIME | STATX_MTIME, &status) != 0)
        return 0;
    struct statx_timestamp time = status.stx_mask & STATX_BTIME ? status.stx_btime : status.stx_mtime;
    return nanoseconds(time.tv_sec, time.tv_nsec);
}

/* Samples are timed from the boot, so within the same boot this turns their times into the wall clock's. */
static uint64_t boot_time(void)
{
    struct timespec wall, since_boot;
    clock_gettime(CLOCK_REALTIME, &wall);
    clock_gettime(CLOCK_MONOTONIC, &since_boot);
    return nanoseconds(wall.tv_sec, wall.tv_nsec) - nanoseconds(since_boot.tv_sec, since_boot.tv_nsec);
}

static void date_samples(struct provenance *provenance, const struct pf_recording *recording)
{
    const struct pf_header *header = pf_recording_header(recording);
    const struct pf_facts *facts = pf_recording_facts(recording);
    const struct pf_feature *times = pf_recording_feature_with_id(recording, FEATURE_SAMPLE_TIME);
    bool swapped = header->is_big_endian != (BYTE_ORDER == BIG_ENDIAN);
    struct cursor in = cursor_over(times ? times->bytes : (struct pf_bytes){}, swapped);
    uint64_t first = provenance->first_sample = cursor_u64(&in), last = provenance->last_sample = cursor_u64(&in);

    /* A copy is written in a moment, whereas the original was open for as long as the samples took. */
    uint64_t begun = provenance->begun, written = provenance->written;
    provenance->is_original = first && first < last && begun && begun < written && written - begun >= last - first;

    if (facts->wall_clock_ns) {
        provenance->anchor_sample_time = facts->wall_clock_sample_time;
        provenance->anchor_wall_time = facts->wall_clock_ns;
    } else if (provenance->is_original) {
        provenance->anchor_sample_time = last;
        provenance->anchor_wall_time = written;
    }
}

struct provenance provenance_of(const struct pf_recording *recording)
{
    const struct stat *status = &pf_recording_header(recording)->status;
    const struct pf_facts *facts = pf_recording_facts(recording);
    struct utsname here = {};
    uname(&here);
    struct provenance provenance = {
        .arch = facts->arch,
        .os_release = facts->os_release,
        .is_from_other_system = facts->is_from_other_system,
        .has_this_hostname = facts->hostname && strcmp(facts->hostname, here.nodename) == 0,
        .has_this_release = facts->os_release && strcmp(facts->os_release, here.release) == 0,
        .written = S_ISREG(status->st_mode) ? modification_time(status) : 0,
    };
    provenance.is_from_other_machine =
        facts->os_release && !(provenance.has_this_hostname || provenance.has_this_release);
    if (provenance.has_this_hostname && provenance.written)
        provenance.begun = creation_time(pf_recording_header(recording)->path);
    provenance.boot = boot_time();
    date_samples(&provenance, recording);
    return provenance;
}

/* The latest that the mapping can have been made, on the wall clock; 0 if unknown. */
static uint64_t mapped_by(const struct identity *identity, const struct provenance *provenance)
{
    uint64_t time = identity->time ? identity->time : provenance->first_sample;
    /* perf may take a second to finish its file, so this boot's clock tells most, if the time fits it. */
    uint64_t in_this_boot = provenance->boot + time;
    if (time && provenance->begun && provenance->begun <= in_this_boot && in_this_boot <= provenance->written)
        return MIN(in_this_boot + CLOCK_SKEW, provenance->written);
    if (time && provenance->anchor_wall_time) {
        uint64_t distance = MAX(time, provenance->anchor_sample_time) - MIN(time, provenance->anchor_sample_time);
        return provenance->anchor_wall_time + (time - provenance->anchor_sample_time) + distance / DRIFT_RATIO;
    }
    if (!time || !identity->inode || !provenance->has_this_hostname)
        return provenance->written;
    /* A copy or a stream has no telling time of its own, but it was recorded in this boot or an earlier one. */
    return MIN(in_this_boot + CLOCK_SKEW + time / DRIFT_RATIO, provenance->written ?: UINT64_MAX);
}

const char *identity_check_build_id(const struct pf_build_id *wanted, const struct elf_file *file, struct arena *arena)
{
    if (build_ids_equal(wanted, &file->build_id))
        return nullptr;
    struct build_id_text found = build_id_spell(&file->build_id), recorded = build_id_spell(wanted);
    return arena_format(arena, "%s is another build (%s%.12s, recorded %.12s)", file->path,
                        file->build_id.size ? "build id " : "no build id", found.hex, recorded.hex);
}

/* Tells a reused inode number from the original. 0 where the file system does not say. */
static uint64_t generation_of(const struct elf_file *file)
{
    long generation = 0;
    int descriptor = elf_file_reopen(file);
    if (descriptor < 0)
        return 0;
    unsigned stored = 0; /* the request is declared with a long, but file systems store an int */
    if (ioctl(descriptor, FS_IOC_GETVERSION, &generation) == 0)
        memcpy(&stored, &generation, sizeof stored);
    close(descriptor);
    return stored;
}

const char *identity_check_inode(const struct identity *identity, const struct provenance *provenance,
                                 const struct elf_file *file, struct arena *arena)
{
    /* Devices are not compared: overlayfs and btrfs show stat() other numbers. overlayfs may also tag the high bits. */
    if (identity->inode && (uint32_t)identity->inode != (uint32_t)file->status.st_ino)
        return arena_format(arena, "%s is not the file that was mapped (inode %" PRIu64 ", recorded %" PRIu64 ")",
                            file->path, (uint64_t)file->status.st_ino, identity->inode);
    uint64_t generation = identity->generation ? generation_of(file) : 0;
    if (generation && generation != (uint32_t)identity->generation)
        return arena_format(arena, "%s is not the file that was mapped (its inode has been reused)", file->path);
    if (identity->is_deleted)
        return arena_format(arena, "%s is not the file that was mapped, which had been deleted", file->path);
    uint64_t mapped = mapped_by(identity, provenance);
    if (mapped && modification_time(&file->status) > mapped)
        return arena_format(arena, "%s was changed after it was mapped", file->path);
    return nullptr;
}

static bool is_during_recording(const struct provenance *provenance, uint64_t wall_time)
{
    return provenance->first_sample && wall_time >= provenance->boot + provenance->first_sample &&
           wall_time <= provenance->boot + provenance->last_sample + FINISHING_TIME;
}

enum id_trust identity_judge_id(const struct identity *identity, const struct provenance *provenance,
                                const struct elf_file *file, struct arena *arena)
{
    /* A file that came later proves nothing: the same build may have been installed again. */
    uint64_t modified = modification_time(&file->status);
    uint64_t arrived = MAX(creation_time(file->path), modified);
    if (identity->is_deleted || !build_ids_equal(&identity->build_id, &file->build_id) || arrived > provenance->written)
        return ID_IS_SOUND;
    /* A copy may be from a namesake of this machine, unless the file's time shows that it took part. */
    if (!provenance->is_original && !is_during_recording(provenance, arrived))
        return ID_IS_SOUND;
    if (identity_check_inode(identity, provenance, file, arena))
        return ID_IS_FALSE;
    uint64_t begun = provenance->is_original ? provenance->begun : provenance->boot + provenance->first_sample;
    uint64_t earliest_mapping = begun + (MAX(identity->time, provenance->first_sample) - provenance->first_sample);
    return modified > earliest_mapping ? ID_IS_DOUBTFUL : ID_IS_SOUND;
}

static bool fits_with_pages(const struct identity *identity, const struct elf_file *file, uint64_t page)
{
    uint64_t start = identity->code_offset, end = start + identity->code_size;
    const GElf_Phdr *first = &file->loads[0], *last = &file->loads[file->load_count - 1];
    uint64_t span = roundup(last->p_vaddr + last->p_memsz, page) - first->p_vaddr / page * page;
    for (const GElf_Phdr *load = first; load <= last; load++) {
        uint64_t load_start = load->p_offset / page * page, load_end = roundup(load->p_offset + load->p_filesz, page);
        /* A loader reserves room for all segments by mapping the first one too long. */
        if (start == load_start && (end == load_end || (load == first && identity->code_size == span)))
            return true;
        bool is_part = (load->p_flags & PF_X) && start >= load_start && end <= load_end;
        if (is_part && !(identity->code_extent == EXTENT_WHOLE && start == load_start))
            return true;
    }
    return false;
}

static bool overlaps_code(const struct identity *identity, const struct elf_file *file)
{
    uint64_t start = identity->code_offset, end = start + identity->code_size;
    if (start && end > roundup(file->bytes.size, LARGEST_PAGE))
        return false;
    for (const GElf_Phdr *load = file->loads; load < file->loads + file->load_count; load++)
        if ((load->p_flags & PF_X) && start < load->p_offset + load->p_filesz && load->p_offset < end)
            return true;
    return false;
}

static bool fits(const struct identity *identity, const struct elf_file *file)
{
    if (identity->code_extent == EXTENT_OVERLAPS || !file->load_count)
        return overlaps_code(identity, file);
    bool has_one_page_size = file->header.e_machine == EM_X86_64 || file->header.e_machine == EM_386;
    for (uint64_t page = SMALLEST_PAGE; page <= (has_one_page_size ? SMALLEST_PAGE : LARGEST_PAGE); page *= 4)
        if ((identity->code_offset | identity->code_size) % page == 0 && fits_with_pages(identity, file, page))
            return true;
    return false;
}

const char *identity_check_fit(const struct identity *identity, const struct elf_file *file, struct arena *arena)
{
    if (!identity->code_size || fits(identity, file))
        return nullptr;
    return arena_format(arena, "%s does not fit the mapping (0x%" PRIx64 " bytes of code at offset 0x%" PRIx64 ")",
                        file->path, identity->code_size, identity->code_offset);
}
