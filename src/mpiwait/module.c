// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiwait/module.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_MODULES = 1024,
    MOST_TABLE_BYTES = 32 << 20, // of all unwinding tables
    // Outside MPI and libc, a table serves only to notice a callback, which is not worth a millisecond.
    MOST_OTHER_TABLE_BYTES = 1 << 20,
    SEARCH_COST = 8, // of a table without an index, against reading it
    MOST_FUNCTIONS = 16,
    CACHED_RULES = 4096,
    DWARF_BP = 6, // the numbers of x86-64's registers
    DWARF_SP = 7,
};

struct module {
    dev_t device;
    ino_t inode;
    pid_t pid; // the last to have it
    bool is_read;
    Elf *elf;
    Dwarf_CFI *cfi;
    struct {
        uint64_t start, size;
        function_t function;
    } functions[MOST_FUNCTIONS];
    size_t function_count;
    char path[];
};

struct modules {
    module_t *all[MOST_MODULES];
    size_t count, table_bytes;
    struct cached {
        const module_t *module;
        uint64_t offset;
        rule_t rule;
    } cache[CACHED_RULES];
};

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

role_t module_role(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (matches("libmpi@(.so|_|ch|fort|cxx)*", name))
        return ROLE_MPI;
    if (matches("@(mca_|lib@(mca_|open-pal|open-rte|pmi|uc[cpst][._]|fabric|psm|hcoll))*", name))
        return ROLE_TRANSPORT;
    if (matches("@(?vdso?|ld-*|lib@(c|dl|pthread|rt|event|hwloc|ibverbs|mlx5|ucm)[-._]*)", name))
        return ROLE_SYSTEM;
    return ROLE_LIBRARY;
}

modules_t *modules_create(void)
{
    elf_version(EV_CURRENT);
    return calloc(1, sizeof(modules_t));
}

void modules_destroy(modules_t *modules)
{
    for (size_t i = 0; modules && i < modules->count; i++) {
        if (modules->all[i]->cfi)
            dwarf_cfi_end(modules->all[i]->cfi);
        elf_end(modules->all[i]->elf);
        free(modules->all[i]);
    }
    free(modules);
}

module_t *modules_find(modules_t *modules, pid_t pid, const char *path, dev_t device, ino_t inode)
{
    for (size_t i = 0; i < modules->count; i++)
        if (modules->all[i]->device == device && modules->all[i]->inode == inode) {
            modules->all[i]->pid = pid;
            return modules->all[i];
        }
    size_t path_bytes = strlen(path) + 1;
    module_t *module = modules->count < MOST_MODULES ? malloc(sizeof *module + path_bytes) : NULL;
    if (!module)
        return NULL;
    *module = (module_t){.device = device, .inode = inode, .pid = pid};
    memcpy(module->path, path, path_bytes);
    return modules->all[modules->count++] = module;
}

// In a container, the path holds only below the process's own root.
static int open_file(const module_t *module)
{
    struct stat file;
    char path[PATH_MAX];
    if (stat(module->path, &file) == 0 && file.st_dev == module->device && file.st_ino == module->inode)
        snprintf(path, sizeof path, "%s", module->path);
    else
        snprintf(path, sizeof path, "/proc/%d/root%s", module->pid, module->path);
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

// Open MPI's PMPI_Finalize ends with a jump, and so leaves no frame of its own.
static function_t function_named(const char *name)
{
    static const char *const inits[] = {"PMPI_Init", "PMPI_Init_thread", "PMPI_Session_init",
                                        "ompi_mpi_init"};
    for (size_t i = 0; i < sizeof inits / sizeof *inits; i++)
        if (strcmp(name, inits[i]) == 0)
            return FUNCTION_INIT;
    bool finalizes = strcmp(name, "PMPI_Finalize") == 0 || strcmp(name, "ompi_mpi_finalize") == 0;
    return finalizes ? FUNCTION_FINALIZE : FUNCTION_OTHER;
}

static void read_functions(module_t *module, Elf_Scn *section, size_t names)
{
    Elf_Data *symbols = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; module->function_count < MOST_FUNCTIONS && gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(module->elf, names, symbol.st_name);
        function_t function = name && symbol.st_size ? function_named(name) : FUNCTION_OTHER;
        if (function != FUNCTION_OTHER)
            module->functions[module->function_count++] =
                (typeof(*module->functions)){symbol.st_value, symbol.st_size, function};
    }
}

static void read_sections(modules_t *modules, module_t *module)
{
    size_t names, segments, table_bytes = 0;
    bool has_index = false;
    role_t role = module_role(module->path);
    GElf_Phdr segment;
    GElf_Shdr header;
    if (elf_getshdrstrndx(module->elf, &names) != 0 || elf_getphdrnum(module->elf, &segments) != 0 ||
        !gelf_getphdr(module->elf, 0, &segment))
        return;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(module->elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(module->elf, names, header.sh_name);
        // libdw overlooks an index that comes after the table.
        has_index |= name && table_bytes == 0 && strcmp(name, ".eh_frame_hdr") == 0;
        if (name && strcmp(name, ".eh_frame") == 0)
            table_bytes = header.sh_size;
        if (header.sh_type == SHT_DYNSYM && role == ROLE_MPI)
            read_functions(module, section, header.sh_link);
    }
    if (table_bytes == 0 || table_bytes > MOST_TABLE_BYTES - modules->table_bytes)
        return;
    if (role == ROLE_LIBRARY && table_bytes * (has_index ? 1 : SEARCH_COST) > MOST_OTHER_TABLE_BYTES)
        return;
    modules->table_bytes += table_bytes;
    module->cfi = dwarf_getcfi_elf(module->elf);
}

// Every process has the same vDSO. Its section headers come last.
static Elf *own_vdso(void)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number
    Elf64_Ehdr *image = (Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    return image ? elf_memory((char *)image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize)
                 : NULL;
}

// The tables are copied and the file closed: a mapping would fault if the user overwrote the file, and either
// would keep a container's image mounted.
static void read_module(modules_t *modules, module_t *module)
{
    module->is_read = true;
    bool is_vdso = strcmp(module->path, "[vdso]") == 0;
    int file = is_vdso ? -1 : open_file(module);
    if (is_vdso)
        module->elf = own_vdso();
    else if (file >= 0)
        module->elf = elf_begin(file, ELF_C_READ, NULL);
    if (module->elf)
        read_sections(modules, module);
    if (file >= 0) {
        elf_cntl(module->elf, ELF_C_FDDONE);
        close(file);
    }
}

static bool find_address(const module_t *module, uint64_t offset, uint64_t *address)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(module->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
            *address = offset - segment.p_offset + segment.p_vaddr;
            return true;
        }
    return false;
}

// Returns 0 unless the register is saved in the frame.
static int32_t saved_at(Dwarf_Frame *frame, int number)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    bool is_saved = dwarf_frame_register(frame, number, room, &ops, &count) == 0 && count == 2 &&
                    ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst;
    return is_saved ? (int32_t)ops[1].number : 0;
}

// Compilers use other rules only in stubs, and in functions that realign the stack.
static rule_t simplify(Dwarf_Frame *frame)
{
    Dwarf_Op *ops;
    size_t count;
    int32_t return_offset = saved_at(frame, dwarf_frame_info(frame, NULL, NULL, NULL));
    if (!return_offset || dwarf_frame_cfa(frame, &ops, &count) != 0 || count != 1 ||
        ops->atom != DW_OP_bregx || (ops->number != DWARF_SP && ops->number != DWARF_BP))
        return (rule_t){.base = BASE_NONE};
    return (rule_t){.base = ops->number == DWARF_SP ? BASE_SP : BASE_BP,
                    .frame_offset = (int32_t)ops->number2,
                    .return_offset = return_offset,
                    .bp_offset = saved_at(frame, DWARF_BP)};
}

static rule_t read_rule(const module_t *module, uint64_t offset)
{
    rule_t rule = {.base = BASE_NONE};
    uint64_t address;
    Dwarf_Frame *frame;
    if (!module->cfi || !find_address(module, offset, &address))
        return rule;
    if (dwarf_cfi_addrframe(module->cfi, address, &frame) == 0) {
        rule = simplify(frame);
        free(frame);
    }
    for (size_t i = 0; i < module->function_count; i++)
        if (address - module->functions[i].start < module->functions[i].size)
            rule.function = module->functions[i].function;
    return rule;
}

rule_t modules_rule(modules_t *modules, module_t *module, uint64_t offset)
{
    if (!module)
        return (rule_t){.base = BASE_NONE};
    if (!module->is_read)
        read_module(modules, module);
    struct cached *cached = &modules->cache[(offset + module->inode) % CACHED_RULES];
    if (cached->module != module || cached->offset != offset)
        *cached = (struct cached){module, offset, read_rule(module, offset)};
    return cached->rule;
}
