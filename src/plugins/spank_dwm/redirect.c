// SPDX-License-Identifier: GPL-2.0-or-later
// The program calls a library's function through a slot that a relocation names. This rewrites that slot.
#include "redirect.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// The machines on which such a slot is known to hold just the function's address. With -fno-plt its
// relocation is of the second kind.
#if defined(__x86_64__) && defined(__LP64__)
#define IS_CALL_SLOT(type) ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT)
#elif defined(__aarch64__) && defined(__LP64__)
#define IS_CALL_SLOT(type) ((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT)
#else
#define IS_CALL_SLOT(type) false
#endif

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as numbers

// The first object is the main program.
static int take_first(struct dl_phdr_info *object, size_t size, void *program)
{
    *(struct dl_phdr_info *)program = (struct dl_phdr_info){
        .dlpi_addr = object->dlpi_addr, .dlpi_phdr = object->dlpi_phdr, .dlpi_phnum = object->dlpi_phnum};
    return 1;
}

static const ElfW(Phdr) * segment_of(const struct dl_phdr_info *program, ElfW(Word) type)
{
    for (int i = 0; i < program->dlpi_phnum; i++)
        if (program->dlpi_phdr[i].p_type == type)
            return &program->dlpi_phdr[i];
    return NULL;
}

// 0 if the dynamic section has no such entry.
static uintptr_t value_of(const struct dl_phdr_info *program, long tag)
{
    const ElfW(Phdr) *segment = segment_of(program, PT_DYNAMIC);
    const ElfW(Dyn) *entry = segment ? (void *)(program->dlpi_addr + segment->p_vaddr) : NULL;
    for (; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

// glibc adds the program's base to these addresses where it can write them, and musl never does.
static const void *table_of(const struct dl_phdr_info *program, long tag)
{
    uintptr_t address = value_of(program, tag);
    return (void *)(address && address < program->dlpi_addr ? program->dlpi_addr + address : address);
}

static uintptr_t find_slot(const struct dl_phdr_info *program, long table_tag, long size_tag,
                           const char *name)
{
    const ElfW(Rela) *relocations = table_of(program, table_tag);
    const ElfW(Sym) *symbols = table_of(program, DT_SYMTAB);
    const char *names = table_of(program, DT_STRTAB);
    size_t count = relocations && symbols && names ? value_of(program, size_tag) / sizeof *relocations : 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t info = relocations[i].r_info;
        if (IS_CALL_SLOT(ELF64_R_TYPE(info)) && strcmp(names + symbols[ELF64_R_SYM(info)].st_name, name) == 0)
            return program->dlpi_addr + relocations[i].r_offset;
    }
    return 0;
}

// The loader protects only the whole pages of this segment.
static bool is_read_only(const struct dl_phdr_info *program, uintptr_t page, uintptr_t page_bytes)
{
    const ElfW(Phdr) *segment = segment_of(program, PT_GNU_RELRO);
    uintptr_t start = segment ? program->dlpi_addr + segment->p_vaddr : 0;
    return segment && page + page_bytes > start && page + page_bytes <= start + segment->p_memsz;
}

bool redirect_calls(const char *name, void *replacement)
{
    struct dl_phdr_info program = {0};
    dl_iterate_phdr(take_first, &program);
    uintptr_t slot = find_slot(&program, DT_JMPREL, DT_PLTRELSZ, name);
    if (!slot)
        slot = find_slot(&program, DT_RELA, DT_RELASZ, name);
    uintptr_t page_bytes = sysconf(_SC_PAGESIZE), page = slot - slot % page_bytes;
    bool is_protected = is_read_only(&program, page, page_bytes);
    if (!slot || (is_protected && mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE) != 0))
        return false;
    *(void **)slot = replacement;
    if (is_protected)
        mprotect((void *)page, page_bytes, PROT_READ);
    return true;
}

// NOLINTEND(performance-no-int-to-ptr)
