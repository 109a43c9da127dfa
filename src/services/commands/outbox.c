// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/commands/outbox.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/write.h"
#include "overlay/caps.h"
#include "overlay/need.h"

// Before each message in the file, which only this process reads.
typedef struct {
    const message_type_t *type;
    size_t size, reply_bytes;
} heading_t;

typedef struct {
    outbox_t *outbox;
    heading_t heading;
} kept_t;

const char *outbox_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder && access(folder, W_OK) == 0 ? folder : "/tmp";
}

bool outbox_has_waiting(const outbox_t *outbox)
{
    return outbox->end > 0;
}

void outbox_clear(outbox_t *outbox)
{
    if (outbox_has_waiting(outbox))
        close(outbox->file);
    outbox->first = outbox->end = outbox->error = 0;
}

static bool is_behind(const outbox_t *outbox)
{
    return outbox->untaken_bytes > caps_backlog_bytes(root_step(outbox->root));
}

// Returns an errno, or 0.
static int keep(outbox_t *outbox, message_t message, size_t reply_bytes)
{
    if (!outbox_has_waiting(outbox)) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/.dwm-XXXXXX", outbox_folder());
        if ((outbox->file = mkostemp(path, O_CLOEXEC)) < 0)
            return errno;
        unlink(path);
    }
    parcel_t *parcel = parcel_of_message(message);
    heading_t heading = {message.type, parcel->size, reply_bytes};
    int error = wire_write_all(outbox->file, &heading, sizeof heading);
    if (!error)
        error = wire_write_all(outbox->file, parcel->body, parcel->size);
    outbox->end += sizeof heading + parcel->size;
    parcel_drop(parcel);
    return error;
}

static void send_now(outbox_t *outbox, message_t message, size_t reply_bytes)
{
    outbox->untaken_bytes += reply_bytes;
    root_send_client(outbox->root, outbox->client, message);
}

void outbox_send(outbox_t *outbox, message_t message, size_t reply_bytes, bool may_wait)
{
    if (outbox->error)
        return;
    if (outbox_has_waiting(outbox) || (may_wait && is_behind(outbox)))
        outbox->error = keep(outbox, message, reply_bytes);
    else
        send_now(outbox, message, reply_bytes);
}

static bool send_kept(void *owner, sender_t sender, const void *fields)
{
    const kept_t *kept = owner;
    send_now(kept->outbox, (message_t){kept->heading.type, fields}, kept->heading.reply_bytes);
    return true;
}

static bool read_next(outbox_t *outbox, void *data, size_t size)
{
    outbox->first += size;
    return pread(outbox->file, data, size, outbox->first - size) == (ssize_t)size;
}

static bool send_first(outbox_t *outbox)
{
    kept_t kept = {.outbox = outbox};
    if (!read_next(outbox, &kept.heading, sizeof kept.heading))
        return false;
    void *body = need(malloc(kept.heading.size + 1));
    bool is_sent = read_next(outbox, body, kept.heading.size) &&
                   route_deliver(&(route_t){kept.heading.type, send_kept}, &kept, (sender_t){0},
                                 &(frame_t){kept.heading.type->code, wire_reader(body, kept.heading.size)});
    free(body);
    return is_sent;
}

void outbox_confirm(outbox_t *outbox, uint64_t reply_bytes)
{
    outbox->untaken_bytes -= MIN(reply_bytes, outbox->untaken_bytes);
    while (!outbox->error && outbox->first < outbox->end && !is_behind(outbox))
        if (!send_first(outbox))
            outbox->error = EIO;
    if (outbox->error)
        return;
    if (outbox->first == outbox->end)
        outbox_clear(outbox);
    else
        fallocate(outbox->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, outbox->first);
}
