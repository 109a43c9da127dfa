// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm bcast. The process that the user starts reads the file (send.c), and starts a step with one task on
// each node, which writes it (receive.c). They exchange mail as sdwm run's do, and the brokers carry the
// bytes:
//
//     OFFER -> READY, SAME or FAILED;  the broadcast, and SUM -> DONE or FAILED
#ifndef DWM_SDWM_BCAST_H
#define DWM_SDWM_BCAST_H

#include <stdbool.h>
#include <sys/stat.h>

#include "common/codec.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef enum {
    BCAST_OFFER, // a bcast_offer_t
    BCAST_SUM,   // the canonical XXH3 hash of 128 bits
    BCAST_READY,
    BCAST_SAME, // the destination is the source itself
    BCAST_DONE,
    BCAST_FAILED, // string why
} bcast_mail_t;

// A job, or a component of a heterogeneous one, in srun's words.
typedef struct {
    char id[16], nodes[16]; // the first is the leader's
    char group[32];         // the option that picks the component, or ""
} bcast_job_t;

typedef struct {
    const char *source, *destination; // the second is absolute
    bool force, preserve;
    bool follows; // another component, whose copy it may find on a shared file system
    bcast_job_t job;
} bcast_options_t;

typedef struct {
    const char *destination;
    bool force, preserve, follows;
    struct stat source; // only its inode, mode, size and times travel
} bcast_offer_t;

static inline void bcast_put_offer(wire_writer_t *mail, const bcast_offer_t *offer)
{
    const struct stat *file = &offer->source;
    wire_put_string(mail, offer->destination);
    wire_put_u8(mail, offer->force);
    wire_put_u8(mail, offer->preserve);
    wire_put_u8(mail, offer->follows);
    wire_put_u64(mail, file->st_ino);
    wire_put_u32(mail, file->st_mode);
    wire_put_u64(mail, file->st_size);
    const struct timespec times[] = {file->st_atim, file->st_mtim, file->st_ctim};
    for (int i = 0; i < 3; i++) {
        wire_put_u64(mail, times[i].tv_sec);
        wire_put_u32(mail, times[i].tv_nsec);
    }
}

static inline bcast_offer_t bcast_get_offer(wire_reader_t *mail)
{
    bcast_offer_t offer = {.destination = wire_get_string(mail)};
    struct stat *file = &offer.source;
    offer.force = wire_get_u8(mail);
    offer.preserve = wire_get_u8(mail);
    offer.follows = wire_get_u8(mail);
    file->st_ino = wire_get_u64(mail);
    file->st_mode = wire_get_u32(mail);
    file->st_size = wire_get_u64(mail);
    struct timespec *times[] = {&file->st_atim, &file->st_mtim, &file->st_ctim};
    for (int i = 0; i < 3; i++) {
        times[i]->tv_sec = wire_get_u64(mail);
        times[i]->tv_nsec = wire_get_u32(mail);
    }
    return offer;
}

static inline bool bcast_same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

// Both return the exit status.
int bcast_send(const bcast_options_t *options);
int bcast_receive(const char *sender);

// step.c. Asks Slurm for a running job's components, and returns how many; an ordinary job has one.
size_t bcast_find_job(const char *id, bcast_job_t *components, size_t most);
// Starts srun as launch_fork's child.
void bcast_start_step(const bcast_job_t *job, const char *sender, bool with_pmix);

#endif
