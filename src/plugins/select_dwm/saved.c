// SPDX-License-Identifier: GPL-2.0-or-later
// The file is a heading with its version and the scale; then a line for each node: its name and its scores,
// and if it has GPUs, their scale and theirs. From version 2, a line "= KIND" may follow with what those
// were measured on, and lines "- KIND REPLACED SCORES" hold retired scores. KIND is three hashes in hex.
#include "saved.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "service.h"
#include "table.h"

#define TEXT(number) #number
#define HEADING(version, scale) "dwm-speeds " #version " scale " TEXT(scale) "\n"

// Listing a node takes the scheduler's lock for about a microsecond, so a large cluster saves less often.
static const double WAIT_S = 1, WAIT_PER_NODE_S = 0.006;

static void load_gpus(table_node_t *node, char *rest)
{
    wire_gpus_t gpus = {0};
    bool ours = strtol(rest, &rest, 10) == WIRE_GPU_SCALE_VERSION;
    for (char *end; ours && gpus.count < WIRE_MAX_GPUS; rest = end) {
        double score = strtod(rest, &end);
        if (end == rest)
            break;
        gpus.each[gpus.count++] = (wire_gpu_t){wire_score_is_valid(score) ? score : NAN, NAN};
    }
    table_set_gpus(node, &gpus);
}

// Returns whether all are valid.
static bool read_scores(char **rest, double speed[WIRE_PROFILE_COUNT])
{
    bool are_valid = true;
    for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++) {
        double score = strtod(*rest, rest);
        speed[profile] = wire_score_is_valid(score) ? score : NAN;
        are_valid &= wire_score_is_valid(score);
    }
    return are_valid;
}

static table_kind_t read_kind(char **rest)
{
    table_kind_t kind;
    kind.definition = strtoull(*rest, rest, 16);
    kind.instance = strtoull(*rest, rest, 16);
    kind.hardware = strtoull(*rest, rest, 16);
    return kind;
}

// Returns the node whose scores the line has set, if any; `last` is that of the line before.
static table_node_t *load_line(char *line, table_node_t *last, bool takes_retired)
{
    const char *name = strsep(&line, " ");
    if (!line || !strchr(line, '\n'))
        return NULL;
    if (!strcmp(name, "=") && last && isnan(last->reported_s))
        last->measured_on = read_kind(&line);
    if (!strcmp(name, "-") && takes_retired) {
        table_score_t score = {.kind = read_kind(&line)};
        score.is_replaced = strtol(line, &line, 10);
        if (read_scores(&line, score.speed))
            table_add_retired(&score);
    }
    table_node_t *node = table_find(name);
    if (!node || !isnan(node->reported_s))
        return NULL;
    read_scores(&line, node->status.speed);
    load_gpus(node, line);
    return node;
}

void saved_load(void)
{
    char line[1024];
    FILE *file = fopen(table_site().speeds_path, "re");
    if (!file)
        return;
    bool ours = fgets(line, sizeof line, file) && (!strcmp(line, HEADING(1, WIRE_SCALE_VERSION)) ||
                                                   !strcmp(line, HEADING(2, WIRE_SCALE_VERSION)));
    // After a reconfigure, those in memory are the newer.
    bool takes_retired = !table_lock()->retired_count;
    table_unlock();
    for (table_node_t *last = NULL; ours && fgets(line, sizeof line, file);) {
        table_lock();
        last = load_line(line, last, takes_retired);
        table_unlock();
    }
    fclose(file);
}

static double digest(const table_kind_t *kind)
{
    return (uint16_t)(kind->definition ^ kind->instance ^ kind->hardware) / 65536.0;
}

// Changes with any speed or its kind, and is 0 if there is none.
static double fingerprint(const table_t *table)
{
    double sum = 0;
    for (size_t i = 0; i < table->count; i++) {
        const table_node_t *node = &table->nodes[i];
        sum += node->name
                   ? (i + 1) * fmax(node->status.speed[WIRE_PROFILE_MIXED] + digest(&node->measured_on), 0)
                   : 0;
        for (unsigned gpu = 0; node->gpus && gpu < node->gpus->count; gpu++)
            sum += (i + 1) * (gpu + 2) * fmax(node->gpus->each[gpu].score, 0);
    }
    for (const table_score_t *old = table->retired; old < table->retired + table->retired_count; old++)
        sum += M_PI * (old->speed[WIRE_PROFILE_MIXED] + digest(&old->kind) + old->is_replaced);
    return sum;
}

static void put_number(wire_writer_t *text, double number)
{
    char word[32];
    wire_put_raw(text, word, sprintf(word, " %.6g", number));
}

static void put_kind(wire_writer_t *text, char sign, const table_kind_t *kind)
{
    char words[64];
    wire_put_raw(text, words,
                 sprintf(words, "%c %" PRIx64 " %" PRIx64 " %" PRIx64, sign, kind->definition, kind->instance,
                         kind->hardware));
}

static void list_speeds(const table_t *table, wire_writer_t *text)
{
    wire_put_raw(text, HEADING(2, WIRE_SCALE_VERSION), strlen(HEADING(2, WIRE_SCALE_VERSION)));
    for (const table_node_t *node = table->nodes; node < table->nodes + table->count; node++) {
        if (!node->name || (isnan(node->status.speed[WIRE_PROFILE_MIXED]) && !node->gpus))
            continue;
        wire_put_raw(text, node->name, strlen(node->name));
        for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++)
            put_number(text, node->status.speed[profile]);
        if (node->gpus)
            put_number(text, WIRE_GPU_SCALE_VERSION);
        for (unsigned i = 0; node->gpus && i < node->gpus->count; i++)
            put_number(text, node->gpus->each[i].score);
        wire_put_u8(text, '\n');
        put_kind(text, '=', &node->measured_on);
        wire_put_u8(text, '\n');
    }
    for (const table_score_t *old = table->retired; old < table->retired + table->retired_count; old++) {
        put_kind(text, '-', &old->kind);
        put_number(text, old->is_replaced);
        for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++)
            put_number(text, old->speed[profile]);
        wire_put_u8(text, '\n');
    }
}

// Closes the file in any case.
static bool write_through(int fd, const wire_writer_t *text)
{
    // A write to a file is short only when the disk is full.
    errno = ENOSPC;
    bool written = write(fd, text->data, text->size) == (ssize_t)text->size && fsync(fd) == 0;
    return close(fd) == 0 && written;
}

// Until then a power cut can undo a rename. Not every file system can do it.
static void sync_folder(char *path)
{
    int fd = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
}

// Two controllers may share the folder, so each writes a draft of its own.
static bool replace(const char *path, const wire_writer_t *text)
{
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return false;
    if (write_through(fd, text) && rename(draft, path) == 0) {
        sync_folder(draft);
        return true;
    }
    int cause = errno;
    unlink(draft);
    errno = cause;
    return false;
}

// Logs only the first of a run of failures, since each is tried again.
static bool save(const wire_writer_t *text)
{
    static bool was_saved = true;
    table_site_t site = table_site();
    errno = ENOMEM;
    bool is_saved = !text->failed && replace(site.speeds_path, text);
    if (!is_saved && was_saved)
        service_complain("cannot keep the nodes' speeds in %s: %s; will keep trying", site.speeds_path,
                         strerror(errno));
    was_saved = is_saved;
    return is_saved;
}

void saved_update(void)
{
    static double next_s, saved;
    if (clock_now_s() < next_s)
        return;
    wire_writer_t text = {0};
    const table_t *table = table_lock();
    double current = fingerprint(table);
    bool has_news = current != saved && current != 0;
    if (has_news)
        list_speeds(table, &text);
    next_s = clock_now_s() + WAIT_S + table->count * WAIT_PER_NODE_S;
    table_unlock();
    if (!has_news || save(&text))
        saved = current;
    wire_writer_free(&text);
}
