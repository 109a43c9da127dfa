// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a variable out of a shared library's file. Every read is a pread, so a damaged file can only fail
// one.
#include "sdwm/admin/doctor.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

typedef ElfW(Ehdr) header_t;
typedef ElfW(Shdr) section_t;
typedef ElfW(Sym) symbol_t;

static bool read_at(int fd, uint64_t offset, void *data, size_t size)
{
    return pread(fd, data, size, offset) == (ssize_t)size;
}

static bool read_section(int fd, const header_t *header, unsigned index, section_t *section)
{
    return index < header->e_shnum &&
           read_at(fd, header->e_shoff + index * sizeof *section, section, sizeof *section);
}

static bool find_symbol(int fd, const header_t *header, const char *name, symbol_t *symbol)
{
    section_t table = {0}, names;
    for (unsigned i = 0; table.sh_type != SHT_DYNSYM; i++)
        if (!read_section(fd, header, i, &table))
            return false;
    char found[64];
    size_t size = strlen(name) + 1;
    if (size > sizeof found || !read_section(fd, header, table.sh_link, &names))
        return false;
    for (size_t at = 0; at < table.sh_size && read_at(fd, table.sh_offset + at, symbol, sizeof *symbol);
         at += sizeof *symbol)
        if (read_at(fd, names.sh_offset + symbol->st_name, found, size) && memcmp(found, name, size) == 0)
            return symbol->st_shndx != SHN_UNDEF;
    return false;
}

bool doctor_read_symbol(const char *path, const char *name, void *value, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    header_t header;
    symbol_t symbol;
    section_t home;
    bool found = read_at(fd, 0, &header, sizeof header) && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
                 find_symbol(fd, &header, name, &symbol) &&
                 read_section(fd, &header, symbol.st_shndx, &home) &&
                 read_at(fd, home.sh_offset + symbol.st_value - home.sh_addr, value, size);
    close(fd);
    return found;
}
