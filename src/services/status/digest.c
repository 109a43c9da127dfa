// SPDX-License-Identifier: GPL-2.0-or-later
#include "services/status/digest.h"

#include <math.h>
#include <sys/param.h>

#include "overlay/need.h"
#include "report/peaks.h"

// The latest messages of a kind.
typedef struct {
    parcel_t **each;
    size_t room;
    uint64_t added;
} ring_t;

struct digest {
    ring_t failures, skips, ended, runs;
    report_peaks_t peaks;
    status_work_t past; // all the runs that are over
};

static ring_t ring_begin(size_t room)
{
    return (ring_t){need(calloc(room, sizeof(parcel_t *))), .room = room};
}

static void ring_end(ring_t *ring)
{
    for (size_t i = 0; i < ring->room; i++)
        parcel_drop(ring->each[i]);
    free(ring->each);
}

static void ring_add(ring_t *ring, message_t message)
{
    parcel_t **place = &ring->each[ring->added++ % ring->room];
    parcel_drop(*place);
    *place = parcel_of_message(message);
}

// The latest first.
static void ring_put(const ring_t *ring, const message_type_t *type, size_t most, wire_writer_t *list)
{
    for (size_t i = 0; i < MIN(MIN(most, ring->room), ring->added); i++) {
        message_room_t fields;
        frame_t frame = parcel_frame(ring->each[(ring->added - 1 - i) % ring->room]);
        if (message_get(&frame, type, &fields))
            message_put(list, (message_t){type, &fields});
    }
}

digest_t *digest_create(void)
{
    return NEW(digest_t, ring_begin(STATUS_MOST_ENDED), ring_begin(STATUS_MOST_ENDED),
               ring_begin(STATUS_MOST_ENDED), .runs = ring_begin(STATUS_MOST_RUNS));
}

void digest_destroy(digest_t *digest)
{
    ring_end(&digest->failures);
    ring_end(&digest->skips);
    ring_end(&digest->ended);
    ring_end(&digest->runs);
    report_peaks_free(&digest->peaks);
    free(digest);
}

void digest_add_end(digest_t *digest, const status_command_t *command)
{
    status_command_t kept = *command;
    message_t message = {&status_command_type, &kept};
    report_brief_t brief = report_brief(command->command);
    size_t tail_bytes = command->error_tail ? strlen(command->error_tail) : 0;
    kept.command = brief.text;
    if (tail_bytes > STATUS_TAIL_BYTES)
        kept.error_tail += tail_bytes - STATUS_TAIL_BYTES;
    if (kept.result == STATUS_FAILED)
        ring_add(&digest->failures, message);
    kept.error_tail = "";
    if (kept.result == STATUS_SKIPPED)
        ring_add(&digest->skips, message);
    else if (*kept.node)
        ring_add(&digest->ended, message);
    need_room(report_peaks_add(
        &digest->peaks, &(report_peak_t){kept.id, kept.command, kept.node, kept.peak_bytes, kept.run}));
}

static void add_counts(status_work_t *total, const status_work_t *work)
{
    total->waiting += work->waiting;
    total->unfinished += work->unfinished;
    for (int result = 0; result < STATUS_RESULTS; result++)
        total->counts[result] += work->counts[result];
}

void digest_add_past_run(digest_t *digest, const status_work_t *run)
{
    add_counts(&digest->past, run);
    ring_add(&digest->runs, (message_t){&status_work_type, run});
}

// The job is through when its last piece of work is, so one without an estimate leaves none.
static status_work_t add_up(const digest_t *digest, bytes_t open_works, uint64_t *runs)
{
    status_work_t total = digest->past;
    total.rate = total.left_s = NAN;
    bool is_foreseen = true;
    wire_reader_t list = bytes_reader(open_works);
    for (status_work_t work; message_next(&list, &status_work_type, &work);) {
        add_counts(&total, &work);
        *runs += work.run != STATUS_QUEUE;
        if (work.state == WORK_READING)
            total.state = WORK_READING;
        if (work.waiting + work.counts[STATUS_RUNNING] == 0 && work.state != WORK_READING)
            continue;
        if (!isnan(work.rate))
            total.rate = isnan(total.rate) ? work.rate : total.rate + work.rate;
        is_foreseen &= !isnan(work.left_s);
        total.left_s = fmax(total.left_s, work.left_s);
    }
    if (!is_foreseen)
        total.left_s = NAN;
    return total;
}

static int longest_first(const void *left, const void *right)
{
    const status_command_t *a = left, *b = right;
    return a->elapsed_s != b->elapsed_s ? (a->elapsed_s < b->elapsed_s) - (a->elapsed_s > b->elapsed_s)
                                        : (a->id > b->id) - (a->id < b->id);
}

static void put_longest(bytes_t running, size_t most, wire_writer_t *list)
{
    wire_writer_t array = {0};
    wire_reader_t reader = bytes_reader(running);
    for (status_command_t command; message_next(&reader, &status_command_type, &command);)
        wire_put_raw(&array, &command, sizeof command);
    need_room(!array.failed);
    status_command_t *commands = (status_command_t *)array.data;
    size_t count = array.size / sizeof *commands;
    if (count > 0)
        qsort(commands, count, sizeof *commands, longest_first);
    for (size_t i = 0; i < MIN(count, most); i++)
        message_put(list, (message_t){&status_command_type, &commands[i]});
    wire_writer_free(&array);
}

static void put_largest(const report_peaks_t *peaks, size_t most, wire_writer_t *list)
{
    for (size_t i = 0; i < MIN(peaks->count, most); i++) {
        const report_peak_t *peak = &peaks->largest[i];
        message_put(list, MSG(status_command, peak->run, peak->number, STATUS_DONE, peak->node, peak->command,
                              .peak_bytes = peak->bytes));
    }
}

parcel_t *digest_answer(const digest_t *digest, bytes_t open_works, bytes_t running, uint32_t most)
{
    wire_writer_t works = {0}, longest = {0}, failures = {0}, skips = {0}, ended = {0}, largest = {0};
    uint64_t runs = digest->runs.added;
    status_work_t total = add_up(digest, open_works, &runs);
    message_put(&works, (message_t){&status_work_type, &total});
    wire_put_raw(&works, open_works.data, open_works.size);
    ring_put(&digest->runs, &status_work_type, STATUS_MOST_RUNS, &works);
    put_longest(running, MIN(most, STATUS_MOST_RUNNING), &longest);
    ring_put(&digest->failures, &status_command_type, most, &failures);
    ring_put(&digest->skips, &status_command_type, most, &skips);
    ring_put(&digest->ended, &status_command_type, most, &ended);
    put_largest(&digest->peaks, most, &largest);
    parcel_t *answer = parcel_of_message(MSG(status_answer, bytes_of(&works), runs, bytes_of(&longest),
                                             bytes_of(&failures), bytes_of(&skips), bytes_of(&ended),
                                             bytes_of(&largest), report_peaks_mean_bytes(&digest->peaks)));
    for (wire_writer_t **list =
             (wire_writer_t *[]){&works, &longest, &failures, &skips, &ended, &largest, NULL};
         *list; list++) {
        need_room(!(*list)->failed);
        wire_writer_free(*list);
    }
    return answer;
}
