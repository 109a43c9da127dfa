// SPDX-License-Identifier: GPL-2.0-or-later
#include "fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/printable.h"

static char folder[PATH_MAX];

void fuzz_fail(const char *property, const char *file, int line)
{
    dprintf(STDERR_FILENO, "%s:%d: this does not hold: %s\n", file, line, property);
    abort();
}

char *fuzz_text(const void *data, size_t size)
{
    char *text = calloc(size + 1, 1);
    fuzz_assert(text);
    return size ? memcpy(text, data, size) : text;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *walk)
{
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *fuzz_file(const char *name, const void *data, size_t size)
{
    if (!*folder) {
        snprintf(folder, sizeof folder, "%s/dwm-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
        fuzz_assert(mkdtemp(folder) && chdir(folder) == 0 && atexit(remove_folder) == 0);
    }
    // ext4 would write a truncated file to disk at once.
    unlink(name);
    int fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    fuzz_assert(fd >= 0 && write(fd, data, size) == (ssize_t)size && close(fd) == 0);
    return name;
}

bool fuzz_is_printable(const char *text)
{
    while (wire_printable_length(text))
        text += wire_printable_length(text);
    return !*text;
}

int fuzz_connect(int *listener)
{
    // Without a name, bind picks a free abstract one.
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size = sizeof address;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    *listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    fuzz_assert(bind(*listener, (struct sockaddr *)&address, sizeof address.sun_family) == 0);
    fuzz_assert(listen(*listener, 1) == 0 && getsockname(*listener, (struct sockaddr *)&address, &size) == 0);
    fuzz_assert(connect(fd, (struct sockaddr *)&address, size) == 0);
    return fd;
}
