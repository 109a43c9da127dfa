// SPDX-License-Identifier: MIT
// Each rank posts a note. Rank 0 collects them, counts the meeting, and posts them all as one. Names hold the
// meeting's number. Ranks take their notes down as they leave, and rank 0 its list at the next meeting.
#include "libdwm/lookup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/codec.h"
#include "libdwm/error.h"

enum {
    FIRST_PAUSE_US = 1000,
    LONGEST_PAUSE_US = 200000,
};

static const pmix_info_t THIS_JOB = {.key = PMIX_RANGE,
                                     .value = {.type = PMIX_DATA_RANGE, .data.range = PMIX_RANGE_NAMESPACE}};

static struct {
    pmix_proc_t self;
    uint32_t ranks, meeting;
    pmix_key_t count_name, own_name; // the second is "" until the note is posted
    // Only pauses use it up, so that a suspended job loses none.
    int64_t patience_us;
    pmix_byte_object_t all;
    wire_reader_t *notes; // by rank, inside `all`
} table;

static char *name_of_note(uint32_t rank, pmix_key_t name)
{
    snprintf(name, sizeof(pmix_key_t), "dwm.%s.%u.%u", table.self.nspace, table.meeting, rank);
    return name;
}

static char *name_of_all(uint32_t meeting, pmix_key_t name)
{
    snprintf(name, sizeof(pmix_key_t), "dwm.%s.%u.all", table.self.nspace, meeting);
    return name;
}

static pmix_status_t post(const char *name, const void *data, size_t size)
{
    pmix_info_t entry[] = {{.value = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)data, size}}}, THIS_JOB};
    snprintf(entry->key, sizeof entry->key, "%s", name);
    return pmix.publish(entry, 2);
}

// Frees `text`.
static pmix_status_t post_written(const char *name, wire_writer_t *text)
{
    pmix_status_t status = text->failed ? PMIX_ERR_NOMEM : post(name, text->data, text->size);
    wire_writer_free(text);
    return status;
}

static bool posted(pmix_status_t status)
{
    return libpmix_succeeded(status, "publish an address");
}

static void take_down(char *name)
{
    pmix.unpublish((char *[]){name, NULL}, &THIS_JOB, 1);
}

// The caller frees the bytes.
static pmix_status_t look_up(const char *name, pmix_byte_object_t *found)
{
    pmix_pdata_t entry = {0};
    snprintf(entry.key, sizeof entry.key, "%s", name);
    pmix_status_t status = pmix.lookup(&entry, 1, &THIS_JOB, 1);
    if (status == PMIX_SUCCESS && entry.value.type != PMIX_BYTE_OBJECT)
        status = PMIX_ERR_NOT_FOUND;
    *found = status == PMIX_SUCCESS ? entry.value.data.bo : (pmix_byte_object_t){0};
    return status;
}

// By asking again, since launchers put time limits of their own on a lookup that waits.
static bool await(const char *name, pmix_byte_object_t *found)
{
    pmix_status_t status;
    for (int pause_us = FIRST_PAUSE_US; (status = look_up(name, found)) == PMIX_ERR_NOT_FOUND;) {
        if (table.patience_us <= 0)
            return false;
        usleep(pause_us);
        table.patience_us -= pause_us;
        pause_us = 2 * pause_us < LONGEST_PAUSE_US ? 2 * pause_us : LONGEST_PAUSE_US;
    }
    return libpmix_succeeded(status, "look up an address");
}

lookup_state_t lookup_open(const pmix_proc_t *self, uint32_t ranks)
{
    table.self = *self;
    table.ranks = ranks;
    snprintf(table.count_name, sizeof table.count_name, "dwm.%s.meetings", self->nspace);
    pmix_byte_object_t count;
    pmix_status_t status = look_up(table.count_name, &count);
    wire_reader_t reader = wire_reader(count.bytes, count.size);
    table.meeting = wire_get_u32(&reader);
    free(count.bytes);
    if (status == PMIX_ERR_NOT_FOUND)
        return LOOKUP_BLANK;
    return status == PMIX_SUCCESS ? LOOKUP_USED : LOOKUP_ABSENT;
}

// All ranks are in this meeting, so none is reading the count or the last meeting's notes.
static pmix_status_t count_meeting(void)
{
    if (table.meeting > 0) {
        take_down(table.count_name);
        take_down(name_of_all(table.meeting - 1, (pmix_key_t){0}));
    }
    wire_writer_t count = {0};
    wire_put_u32(&count, table.meeting + 1);
    return post_written(table.count_name, &count);
}

void lookup_note_fence(void)
{
    if (table.self.rank == 0)
        count_meeting();
}

bool lookup_post(const void *data, size_t size)
{
    return posted(post(name_of_note(table.self.rank, table.own_name), data, size));
}

static bool collect(void)
{
    pmix_key_t name;
    pmix_byte_object_t note;
    wire_writer_t all = {0};
    uint32_t rank = 0;
    for (; rank < table.ranks && await(name_of_note(rank, name), &note); rank++) {
        wire_put_bytes(&all, note.bytes, note.size);
        free(note.bytes);
    }
    if (rank == table.ranks && posted(count_meeting()))
        return posted(post_written(name_of_all(table.meeting, name), &all));
    wire_writer_free(&all);
    return false;
}

bool lookup_gather(uint32_t timeout_s)
{
    table.patience_us = timeout_s * INT64_C(1000000);
    if ((table.self.rank == 0 && !collect()) ||
        !await(name_of_all(table.meeting, (pmix_key_t){0}), &table.all))
        return false;
    table.notes = calloc(table.ranks, sizeof *table.notes);
    if (!table.notes)
        return error_raise("out of memory");
    wire_reader_t reader = wire_reader(table.all.bytes, table.all.size);
    for (uint32_t rank = 0; rank < table.ranks; rank++)
        table.notes[rank].data = wire_get_bytes(&reader, &table.notes[rank].left);
    return true;
}

void *lookup_fetch(uint32_t rank, size_t *size)
{
    wire_reader_t note = rank < table.ranks ? table.notes[rank] : (wire_reader_t){0};
    void *copy = note.data ? malloc(note.left) : NULL;
    *size = copy ? note.left : 0;
    return copy ? memcpy(copy, note.data, note.left) : NULL;
}

void lookup_close(void)
{
    if (*table.own_name)
        take_down(table.own_name);
    free(table.all.bytes);
    free(table.notes);
    memset(&table, 0, sizeof table);
}
