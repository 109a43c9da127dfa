// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/spool.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sdwm/client/common.h"

enum {
    MEMORY_BYTES = 4 << 20,
    FILE_OFFSET = MEMORY_BYTES + 1, // the gap keeps extents in memory and in the file from touching
    PUNCH_BYTES = 16 << 10,         // smaller holes free too little to be worth a system call
};

static const char *folder_of(const spool_t *spool)
{
    const char *folder = spool->folder ? spool->folder : getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static _Noreturn void fail(const spool_t *spool)
{
    sdwm_die("cannot keep commands and their output in %s: %m%s", folder_of(spool),
             spool->folder ? "" : "; set TMPDIR or --tmpdir to a folder with room");
}

static void open_file(spool_t *spool)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/.sdwm-XXXXXX", folder_of(spool));
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0 || unlink(path) != 0 || !(spool->file = fdopen(fd, "w")))
        fail(spool);
}

void spool_check_folder(const char *folder)
{
    spool_t spool = {.folder = folder};
    open_file(&spool);
    spool_close(&spool);
}

extent_t spool_add(spool_t *spool, const void *data, size_t size)
{
    spool->live_bytes += size;
    if (spool->memory.size + size <= MEMORY_BYTES) {
        wire_put_raw(&spool->memory, data, size);
        sdwm_need(spool->memory.failed ? NULL : spool);
        return (extent_t){spool->memory.size - size, size};
    }
    if (!spool->file)
        open_file(spool);
    if (fwrite(data, 1, size, spool->file) != size)
        fail(spool);
    spool->file_bytes += size;
    return (extent_t){FILE_OFFSET + spool->file_bytes - size, size};
}

void spool_read(spool_t *spool, extent_t extent, void *out)
{
    if (extent.offset < FILE_OFFSET) {
        memcpy(out, spool->memory.data + extent.offset, extent.size);
        return;
    }
    extent.offset -= FILE_OFFSET;
    if (extent.offset + extent.size > spool->flushed_bytes) {
        if (fflush(spool->file) != 0)
            fail(spool);
        spool->flushed_bytes = spool->file_bytes;
    }
    if (pread(fileno(spool->file), out, extent.size, extent.offset) != (ssize_t)extent.size)
        fail(spool);
}

void spool_drop(spool_t *spool, extent_t extent)
{
    spool->live_bytes -= extent.size;
    if (spool->live_bytes == 0) {
        if (spool->file)
            fclose(spool->file);
        spool->file = NULL;
        spool->memory.size = spool->file_bytes = spool->flushed_bytes = 0;
    } else if (extent.offset >= FILE_OFFSET && extent.size >= PUNCH_BYTES) {
        fallocate(fileno(spool->file), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  extent.offset - FILE_OFFSET, extent.size);
    }
}

void spool_close(spool_t *spool)
{
    if (spool->file)
        fclose(spool->file);
    wire_writer_free(&spool->memory);
}

void spool_append(spool_t *spool, wire_writer_t *extents, const void *data, size_t size)
{
    if (size == 0)
        return;
    extent_t added = spool_add(spool, data, size);
    extent_t *last = extents->size ? (extent_t *)(extents->data + extents->size) - 1 : NULL;
    if (last && last->offset + last->size == added.offset)
        last->size += size;
    else
        wire_put_raw(extents, &added, sizeof added);
    sdwm_need(extents->failed ? NULL : extents);
}

bool spool_replay(spool_t *spool, const wire_writer_t *extents, bool (*take)(const char *, size_t, void *),
                  void *argument)
{
    char part[64 << 10];
    for (size_t i = 0; i < extents->size / sizeof(extent_t); i++) {
        for (extent_t rest = ((extent_t *)extents->data)[i]; rest.size > 0;) {
            size_t size = rest.size < sizeof part ? rest.size : sizeof part;
            spool_read(spool, (extent_t){rest.offset, size}, part);
            if (!take(part, size, argument))
                return false;
            rest = (extent_t){rest.offset + size, rest.size - size};
        }
    }
    return true;
}

uint64_t spool_drop_all(spool_t *spool, wire_writer_t *extents)
{
    uint64_t size = 0;
    for (size_t i = 0; i < extents->size / sizeof(extent_t); i++) {
        spool_drop(spool, ((extent_t *)extents->data)[i]);
        size += ((extent_t *)extents->data)[i].size;
    }
    wire_writer_free(extents);
    return size;
}
