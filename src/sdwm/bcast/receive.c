// SPDX-License-Identifier: GPL-2.0-or-later
// A node's task: writes the packets to a draft beside the destination, and gives that its name once it is
// whole.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/write.h"
#include "sdwm/bcast/bcast.h"
#include "sdwm/client/common.h"
#include "sdwm/client/enrolment.h"
#include "services/bcast/messages.h"

enum {
    FLUSH_BYTES = 8 << 20
};

static struct {
    XXH3_state_t hash;
    XXH128_hash_t sum;
    uint64_t size;
    enrolment_t enrolment;
    copy_offer_t offer;
    char draft[PATH_MAX + 32];
    volatile sig_atomic_t has_name; // the draft has
    int file;                       // -1 unless a copy is under way
    bool has_sum;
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

static void answer(copy_state_t state, const char *text)
{
    if (state != COPY_READY) {
        discard();
        if (copy.file >= 0)
            close(copy.file);
        copy.file = -1;
    }
    link_send(copy.enrolment.link, MSG(copy_verdict, .state = state, .why = text));
}

__attribute__((format(printf, 1, 2))) static void fail(const char *format, ...)
{
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    answer(COPY_FAILED, text);
}

// Device numbers differ from host to host, but no second file has the same inode and time of change.
static bool is_source(const struct stat *file)
{
    const copy_offer_t *source = &copy.offer;
    return file->st_ino == source->inode && (uint64_t)file->st_size == source->size &&
           bcast_ns_of(file->st_ctim) == source->changed_ns &&
           bcast_ns_of(file->st_mtim) == source->modified_ns;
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
    off_t size = copy.offer.size;
    return copy.file >= 0 && (size == 0 || fallocate(copy.file, 0, 0, size) == 0 || errno == EOPNOTSUPP);
}

static bool take_offer(void *unused, sender_t sender, const void *offer)
{
    copy.offer = *(const copy_offer_t *)offer;
    const char *path = copy.offer.destination = sdwm_need(strdup(copy.offer.destination));
    struct stat old;
    bool exists = stat(path, &old) == 0;
    XXH3_128bits_reset(&copy.hash);
    if (exists && is_source(&old))
        answer(COPY_SAME, "");
    else if (exists && !S_ISREG(old.st_mode))
        fail("%s is %s", path,
             S_ISDIR(old.st_mode) ? "a folder; end it with / to copy into it" : "not a plain file");
    else if (exists && !copy.offer.force && !(copy.offer.follows && (uint64_t)old.st_size == copy.offer.size))
        fail("%s exists; --force replaces it", path);
    else if (!open_draft())
        fail("cannot write %s: %m", path);
    else
        answer(COPY_READY, "");
    return true;
}

static bool take_sum(void *unused, sender_t sender, const void *fields)
{
    const copy_sum_t *sum = fields;
    copy.sum = (XXH128_hash_t){sum->low, sum->high};
    return copy.has_sum = true;
}

static bool take_packet(void *unused, sender_t sender, const void *data)
{
    bytes_t packet = ((const cast_data_t *)data)->packet;
    if (copy.file < 0)
        return true;
    XXH3_128bits_update(&copy.hash, packet.data, packet.size);
    if ((errno = wire_write_all(copy.file, packet.data, packet.size))) {
        fail("cannot write %s: %m", copy.offer.destination);
        return true;
    }
    uint64_t before = copy.size;
    copy.size += packet.size;
    // The disk works while the network does, so little is left for the end.
    if (copy.size / FLUSH_BYTES > before / FLUSH_BYTES)
        sync_file_range(copy.file, 0, 0, SYNC_FILE_RANGE_WRITE);
    return true;
}

static bool matches_sum(const XXH3_state_t *hash)
{
    return XXH128_isEqual(XXH3_128bits_digest(hash), copy.sum);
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

static struct timespec time_of(int64_t ns)
{
    int64_t rest = (ns % 1000000000 + 1000000000) % 1000000000;
    return (struct timespec){(ns - rest) / 1000000000, rest};
}

static bool give_name(void)
{
    const copy_offer_t *source = &copy.offer;
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", copy.file);
    if (fchmod(copy.file, source->mode & 0777) != 0 || fdatasync(copy.file) != 0 ||
        (copy.offer.preserve && futimens(copy.file, (struct timespec[]){time_of(source->accessed_ns),
                                                                        time_of(source->modified_ns)}) != 0))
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
    if (copy.file < 0 || !copy.has_sum || copy.size < copy.offer.size)
        return;
    if (!matches_sum(&copy.hash))
        fail("its copy differs from the source, and was dropped");
    else if (!give_name())
        fail("cannot write %s: %m", copy.offer.destination);
    else
        answer(COPY_DONE, "");
}

int bcast_receive(const char *name)
{
    static const route_t routes[] = {
        {&cast_data_type, take_packet}, {&copy_offer_type, take_offer}, {&copy_sum_type, take_sum}, {0}};
    if (enrolment_lacks_brokers())
        return EXIT_SUCCESS;
    atexit(discard);
    signal(SIGXFSZ, SIG_IGN);
    for (const int *number = (int[]){SIGTERM, SIGINT, SIGHUP, 0}; *number; number++)
        signal(*number, on_signal);
    start_t place = enrolment_find_place(0);
    reactor_t *reactor = reactor_create(true);
    enrolment_dial(&copy.enrolment, reactor, &place, routes);
    for (enrolment_attach(&copy.enrolment, &place, WORKERS_FOR_CLIENT, name, NULL); copy.enrolment.link;
         finish_if_whole())
        reactor_step(reactor);
    reactor_destroy(reactor);
    start_stop_brokers();
    return copy.enrolment.has_failed;
}
