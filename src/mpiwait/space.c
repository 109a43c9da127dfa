// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiwait/space.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    MOST_MAPPINGS = 4096,
    PATH_BYTES = 48,
};

typedef struct mapping {
    uint64_t start, end, offset;
    module_t *module;
    role_t role;
} mapping_t;

// A reader of the executable lines of /proc/PID/maps.
typedef struct {
    FILE *file;
    char *line;
    size_t capacity;
    mapping_t mapping;
    dev_t device;
    uint64_t inode;
    const char *path;
} maps_t;

static FILE *open_proc(pid_t pid, const char *name)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return fopen(path, "re");
}

uint64_t space_code_kib(pid_t pid)
{
    FILE *status = open_proc(pid, "status");
    if (!status)
        return 0;
    uint64_t kib = 0;
    for (char line[128]; fgets(line, sizeof line, status);)
        if (strncmp(line, "VmExe:", strlen("VmExe:")) == 0 || strncmp(line, "VmLib:", strlen("VmLib:")) == 0)
            kib += strtoull(strchr(line, ':') + 1, NULL, 10);
    fclose(status);
    return kib;
}

// Closes the file when it returns false.
static bool next_mapping(maps_t *maps)
{
    while (maps->file && getline(&maps->line, &maps->capacity, maps->file) > 0) {
        char *at = maps->line;
        maps->mapping.start = strtoull(at, &at, 16);
        maps->mapping.end = strtoull(at + 1, &at, 16);
        if (strlen(at) < strlen(" r-xp ") || at[3] != 'x')
            continue;
        maps->mapping.offset = strtoull(at + strlen(" r-xp "), &at, 16);
        unsigned major = strtoul(at, &at, 16), minor = strtoul(at + 1, &at, 16);
        maps->device = makedev(major, minor);
        maps->inode = strtoull(at, &at, 10);
        at[strcspn(at, "\n")] = '\0';
        maps->path = at + strspn(at, " ");
        return true;
    }
    if (maps->file)
        fclose(maps->file);
    free(maps->line);
    return false;
}

bool space_has_mpi(pid_t pid)
{
    bool has_mpi = false;
    for (maps_t maps = {.file = open_proc(pid, "maps")}; next_mapping(&maps);)
        has_mpi |= strstr(maps.path, "/libmpi") && module_role(maps.path) == ROLE_MPI;
    return has_mpi;
}

void space_read(space_t *space, modules_t *modules, pid_t pid)
{
    static mapping_t mappings[MOST_MAPPINGS];
    char link[PATH_BYTES], program[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    if (readlink(link, program, sizeof program - 1) < 0)
        return;
    size_t count = 0;
    for (maps_t maps = {.file = open_proc(pid, "maps")}; next_mapping(&maps);) {
        bool has_file = maps.inode || strcmp(maps.path, "[vdso]") == 0;
        maps.mapping.module =
            has_file ? modules_find(modules, pid, maps.path, maps.device, maps.inode) : NULL;
        maps.mapping.role =
            has_file && strcmp(maps.path, program) != 0 ? module_role(maps.path) : ROLE_PROGRAM;
        if (count < MOST_MAPPINGS)
            mappings[count++] = maps.mapping;
    }
    // A process that ends meanwhile leaves its list cut short.
    mapping_t *kept =
        count && space_code_kib(pid) ? reallocarray(space->mappings, count, sizeof *kept) : NULL;
    if (kept)
        *space = (space_t){memcpy(kept, mappings, count * sizeof *kept), count};
}

void space_free(space_t *space)
{
    free(space->mappings);
    *space = (space_t){0};
}

static int compare_address(const void *address, const void *element)
{
    const mapping_t *mapping = element;
    return (*(const uint64_t *)address >= mapping->end) - (*(const uint64_t *)address < mapping->start);
}

static bool read_stack(const profiler_record_t *sample, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - sample->sp;
    if (offset > sample->stack_bytes || sample->stack_bytes - offset < sizeof *value)
        return false;
    memcpy(value, sample->stack + offset, sizeof *value);
    return true;
}

typedef struct {
    uint64_t ip, sp, bp;
} frame_t;

// Returns false where the copy of the stack ends.
static bool step_out(frame_t *frame, rule_t rule, const profiler_record_t *sample)
{
    uint64_t address = (rule.base == BASE_SP ? frame->sp : frame->bp) + (uint64_t)rule.frame_offset;
    if (address <= frame->sp || !read_stack(sample, address + (uint64_t)rule.return_offset, &frame->ip))
        return false;
    // In an epilogue the slot is below the stack, and the register is already restored.
    if (rule.bp_offset)
        read_stack(sample, address + (uint64_t)rule.bp_offset, &frame->bp);
    frame->sp = address;
    frame->ip--; // into the call, which may be its function's last instruction
    return true;
}

// Takes in one more frame, on the way out. A transport counts only if MPI may have called it, since some
// intercept the program's own calls of munmap.
static place_t widen(place_t place, role_t role, bool has_mpi)
{
    switch (role) {
    case ROLE_MPI:
    case ROLE_TRANSPORT:
        return PLACE_MPI;
    case ROLE_SYSTEM:
        return place;
    default:
        if (has_mpi)
            return PLACE_MPI_CALL;
        return role == ROLE_PROGRAM || place == PLACE_PROGRAM ? PLACE_PROGRAM : PLACE_LIBRARY;
    }
}

// A frame of the program's does not end the walk, since it may be a callback from MPI.
place_t space_locate(const space_t *space, modules_t *modules, const profiler_record_t *sample)
{
    place_t place = PLACE_UNKNOWN;
    bool has_mpi = false;
    for (frame_t frame = {sample->ip, sample->sp, sample->bp}; space->count;) {
        const mapping_t *mapping =
            bsearch(&frame.ip, space->mappings, space->count, sizeof *mapping, compare_address);
        if (!mapping)
            break;
        has_mpi |= mapping->role == ROLE_MPI;
        place = widen(place, mapping->role, has_mpi);
        if (place == PLACE_MPI_CALL)
            break;
        rule_t rule = modules_rule(modules, mapping->module, frame.ip - mapping->start + mapping->offset);
        if (rule.function != FUNCTION_OTHER)
            return rule.function == FUNCTION_INIT ? PLACE_INIT : PLACE_FINALIZE;
        if (rule.base == BASE_NONE)
            break;
        // Where libc alone fills the copy, it is printing or the like: its waits take little stack.
        if (!step_out(&frame, rule, sample))
            return place == PLACE_UNKNOWN ? PLACE_LIBRARY : place;
    }
    return place;
}
