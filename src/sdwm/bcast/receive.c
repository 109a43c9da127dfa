// SPDX-License-Identifier: GPL-2.0-or-later
// A node's task: writes the packets to a draft beside the destination, and gives that its name once it is
// whole.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "libdwm/channel.h"
#include "libdwm/dwm.h"
#include "libdwm/launcher.h"
#include "libdwm/mailbox.h"
#include "libdwm/session.h"
#include "libdwm/start.h"
#include "sdwm/bcast/bcast.h"
#include "sdwm/run/run.h"

enum {
    FLUSH_BYTES = 8 << 20
};

static struct {
    bcast_offer_t offer;
    char draft[PATH_MAX + 32];
    volatile sig_atomic_t has_name; // the draft has
    int file;                       // -1 unless a copy is under way
    XXH3_state_t hash;
    XXH128_canonical_t sum;
    bool has_sum;
    off_t size;
    wire_writer_t answer;
} copy = {.file = -1};

static void discard(void)
{
    if (copy.has_name)
        unlink(copy.draft);
    copy.has_name = false;
}

static void on_signal(int number)
{
    discard();
    signal(number, SIG_DFL);
    raise(number);
}

static void answer(bcast_mail_t kind, const char *text)
{
    copy.answer.size = 0;
    wire_put_u8(&copy.answer, kind);
    wire_put_string(&copy.answer, text);
    if (kind == BCAST_READY)
        return;
    discard();
    if (copy.file >= 0)
        close(copy.file);
    copy.file = -1;
}

__attribute__((format(printf, 1, 2))) static void fail(const char *format, ...)
{
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    answer(BCAST_FAILED, text);
}

// Device numbers differ from host to host, but no second file has the same inode and time of change.
static bool is_source(const struct stat *file)
{
    const struct stat *source = &copy.offer.source;
    return file->st_ino == source->st_ino && file->st_size == source->st_size &&
           bcast_same_time(file->st_ctim, source->st_ctim) && bcast_same_time(file->st_mtim, source->st_mtim);
}

// A draft without a name leaves nothing even after SIGKILL, but NFS has none.
static bool open_draft(void)
{
    const char *path = copy.offer.destination;
    int folder = basename(path) - path;
    unsigned long long unique = 0;
    errno = ENAMETOOLONG;
    if (strlen(path) >= PATH_MAX || getentropy(&unique, sizeof unique) != 0)
        return false;
    snprintf(copy.draft, sizeof copy.draft, "%.*s", folder, path);
    copy.file = open(copy.draft, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    snprintf(copy.draft, sizeof copy.draft, "%.*s.sdwm-%016llx", folder, path, unique);
    if (copy.file < 0)
        copy.has_name = (copy.file = open(copy.draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600)) >= 0;
    off_t size = copy.offer.source.st_size;
    return copy.file >= 0 && (size == 0 || fallocate(copy.file, 0, 0, size) == 0 || errno == EOPNOTSUPP);
}

static void take_offer(wire_reader_t *mail)
{
    copy.offer = bcast_get_offer(mail);
    const char *path = copy.offer.destination = run_need(strdup(copy.offer.destination));
    struct stat old;
    bool exists = stat(path, &old) == 0;
    XXH3_128bits_reset(&copy.hash);
    if (exists && is_source(&old))
        answer(BCAST_SAME, "");
    else if (exists && !S_ISREG(old.st_mode))
        fail("%s is %s", path,
             S_ISDIR(old.st_mode) ? "a folder; end it with / to copy into it" : "not a plain file");
    else if (exists && !copy.offer.force && !(copy.offer.follows && old.st_size == copy.offer.source.st_size))
        fail("%s exists; --force replaces it", path);
    else if (!open_draft())
        fail("cannot write %s: %m", path);
    else
        answer(BCAST_READY, "");
}

static bool take_mail(wire_reader_t *mail)
{
    if (wire_get_u8(mail) == BCAST_OFFER) {
        take_offer(mail);
    } else if ((copy.has_sum = mail->left == sizeof copy.sum)) {
        memcpy(&copy.sum, mail->data, sizeof copy.sum);
    }
    return !mail->failed;
}

static bool take_packet(wire_type_t type, wire_reader_t *packet)
{
    wire_get_u64(packet);
    if (copy.file < 0)
        return true;
    XXH3_128bits_update(&copy.hash, packet->data, packet->left);
    off_t before = copy.size;
    for (ssize_t written; packet->left > 0; copy.size += written) {
        if ((written = write(copy.file, packet->data, packet->left)) < 0) {
            fail("cannot write %s: %m", copy.offer.destination);
            return true;
        }
        wire_get_raw(packet, written);
    }
    // The disk works while the network does, so little is left for the end.
    if (copy.size / FLUSH_BYTES > before / FLUSH_BYTES)
        sync_file_range(copy.file, 0, 0, SYNC_FILE_RANGE_WRITE);
    return true;
}

static bool matches_sum(const XXH3_state_t *hash)
{
    return XXH128_isEqual(XXH3_128bits_digest(hash), XXH128_hashFromCanonical(&copy.sum));
}

// On a file system that nodes share, another of them may have been first.
static bool is_there_already(void)
{
    char data[64 << 10];
    XXH3_128bits_reset(&copy.hash);
    int file = open(copy.offer.destination, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = -1;
    while (file >= 0 && (size = read(file, data, sizeof data)) > 0)
        XXH3_128bits_update(&copy.hash, data, size);
    if (file >= 0)
        close(file);
    errno = EEXIST;
    return size == 0 && matches_sum(&copy.hash);
}

static bool give_name(void)
{
    const struct stat *source = &copy.offer.source;
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", copy.file);
    if (fchmod(copy.file, source->st_mode & 0777) != 0 || fdatasync(copy.file) != 0 ||
        (copy.offer.preserve &&
         futimens(copy.file, (struct timespec[]){source->st_atim, source->st_mtim}) != 0))
        return false;
    if (!copy.has_name &&
        !(copy.has_name = linkat(AT_FDCWD, self, AT_FDCWD, copy.draft, AT_SYMLINK_FOLLOW) == 0))
        return false;
    // A program cannot be run while it is open for writing.
    close(copy.file);
    copy.file = -1;
    if (copy.offer.force)
        return rename(copy.draft, copy.offer.destination) == 0;
    return link(copy.draft, copy.offer.destination) == 0 || (errno == EEXIST && is_there_already());
}

static void finish_if_whole(void)
{
    if (copy.file < 0 || !copy.has_sum || copy.size < copy.offer.source.st_size)
        return;
    if (!matches_sum(&copy.hash))
        fail("its copy differs from the source, and was dropped");
    else if (!give_name())
        fail("cannot write %s: %m", copy.offer.destination);
    else
        answer(BCAST_DONE, "");
}

int bcast_receive(const char *sender)
{
    launcher_kind_t launcher = launcher_find().kind;
    if (launcher != LAUNCHER_PLUGIN && launcher != LAUNCHER_PMIX)
        return EXIT_SUCCESS;
    unsetenv("DWM_TASKS");
    unsetenv("DWM_REPORT");
    unsetenv("DWM_LAUNCHER");
    atexit(discard);
    signal(SIGXFSZ, SIG_IGN);
    for (const int *number = (int[]){SIGTERM, SIGINT, SIGHUP, 0}; *number; number++)
        signal(*number, on_signal);
    dwm_init();
    channel_on_cast(take_packet);
    mailbox_open((mailbox_address_t){sender, .beside_root = true}, take_mail);
    for (dwm_progress(); !mailbox_is_closing(); dwm_progress()) {
        finish_if_whole();
        wire_writer_t mail = copy.answer;
        copy.answer = (wire_writer_t){0};
        if (mail.size > 0)
            mailbox_send(run_text(&mail), mail.size);
        else
            poll(&(struct pollfd){.fd = dwm_fd(), .events = POLLIN}, 1, -1);
        wire_writer_free(&mail);
    }
    mailbox_close();
    return dwm_finalize();
}
