// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/buffer.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "overlay/need.h"

enum {
    CHUNK_BYTES = 4 << 20
};

// A mapped file. It is filled from the front, and goes when all its blocks are free.
typedef struct {
    size_t size, used, holders;
    _Alignas(16) char data[];
} chunk_t;

typedef struct {
    chunk_t *chunk; // NULL on the heap
    _Alignas(8) size_t size;
} block_t;

static size_t cap_bytes = SIZE_MAX, heap_bytes;
static chunk_t *filling;

static chunk_t *map_chunk(size_t size)
{
    const char *folder = getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir;
    char *path = NULL;
    int fd = asprintf(&path, "%s/dwm-XXXXXX", folder) < 0 ? -1 : mkostemp(path, O_CLOEXEC);
    chunk_t *chunk = MAP_FAILED;
    if (fd >= 0 && unlink(path) == 0 && (errno = posix_fallocate(fd, 0, size)) == 0)
        chunk = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (chunk == MAP_FAILED) {
        fprintf(stderr,
                "dwm: error: the broker has used all the memory that BrokerMemory allows, and cannot write "
                "the rest to %s: %m\n",
                folder);
        exit(EXIT_FAILURE);
    }
    close(fd);
    free(path);
    *chunk = (chunk_t){.size = size, .used = sizeof *chunk, .holders = 1};
    return chunk;
}

static void release(chunk_t *chunk)
{
    if (--chunk->holders == 0)
        munmap(chunk, chunk->size);
}

static block_t *spill(size_t size)
{
    size = roundup(sizeof(block_t) + size, 16);
    if (filling && filling->used + size > filling->size) {
        madvise(filling, filling->size, MADV_DONTNEED);
        release(filling);
        filling = NULL;
    }
    if (!filling)
        filling = map_chunk(MAX(CHUNK_BYTES, sizeof *filling + size));
    block_t *block = (block_t *)((char *)filling + filling->used);
    filling->used += size;
    filling->holders++;
    block->chunk = filling;
    return block;
}

static void *allocate(size_t size)
{
    bool fits = heap_bytes + size <= cap_bytes;
    block_t *block = fits ? need(malloc(sizeof *block + size)) : spill(size);
    *block = (block_t){fits ? NULL : block->chunk, size};
    heap_bytes += fits ? size : 0;
    return block + 1;
}

void buffer_free(void *data)
{
    if (!data)
        return;
    block_t *block = (block_t *)data - 1;
    if (block->chunk) {
        release(block->chunk);
    } else {
        heap_bytes -= block->size;
        free(block);
    }
}

void *buffer_resize(void *data, size_t size)
{
    void *resized = allocate(size);
    if (data)
        memcpy(resized, data, MIN(size, ((block_t *)data)[-1].size));
    buffer_free(data);
    return resized;
}

void buffer_set_cap(size_t bytes)
{
    cap_bytes = bytes;
    event_set_mem_functions(allocate, buffer_resize, buffer_free);
}

void buffer_push(struct evbuffer *queue, message_t message)
{
    wire_writer_t head = {0};
    wire_append(&head, FRAME_HEADER_BYTES);
    bytes_t tail = message_put_head(&head, message);
    need_room(!head.failed);
    frame_put_header(head.data, message.type->code, head.size - FRAME_HEADER_BYTES + tail.size);
    need_room(evbuffer_add(queue, head.data, head.size) == 0 &&
              (tail.size == 0 || evbuffer_add(queue, tail.data, tail.size) == 0));
    wire_writer_free(&head);
}

static size_t first_bytes(struct evbuffer *queue)
{
    uint8_t header[FRAME_HEADER_BYTES];
    return frame_bytes(wire_reader(header, evbuffer_copyout(queue, header, sizeof header)));
}

bool buffer_peek(struct evbuffer *queue, frame_t *frame)
{
    size_t size = first_bytes(queue);
    wire_reader_t bytes = wire_reader(size ? need(evbuffer_pullup(queue, size)) : NULL, size);
    return frame_cut(&bytes, SIZE_MAX, frame) == FRAME_WHOLE;
}

void buffer_pop(struct evbuffer *queue)
{
    evbuffer_drain(queue, first_bytes(queue));
}
