// SPDX-License-Identifier: GPL-2.0-or-later
// The meaning of each setting.
#include "conf/conf.h"

#include <math.h>
#include <slurm/slurm.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/printable.h"
#include "conf/links.h"
#include "conf/words.h"

enum {
    MAX_COMPLAINTS = 20,
};

// Where the reader is. Settings after a list of names apply to the entries from `first` on.
typedef struct {
    conf_t *conf;
    conf_table_t *scope;
    size_t first;
    const char *path;
    unsigned line;
} cursor_t;

void conf_init(conf_t *conf, conf_complain_f *complain)
{
    *conf = (conf_t){.default_policy = PLACE_BALANCED,
                     .sample_mpi = true,
                     .port = 6821,
                     .report_interval_s = 5,
                     .benchmark_interval_s = 86400,
                     .reference_speed = NAN,
                     .reference_gpu_speed = NAN,
                     .complain = complain};
}

static void free_table(conf_table_t *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(table->entries[i].name);
    free(table->entries);
    for (conf_origin_t *origin = table->first_origin, *next; origin; origin = next) {
        next = origin->next;
        free(origin);
    }
}

void conf_free(conf_t *conf)
{
    free_table(&conf->nodes);
    free_table(&conf->partitions);
    free_table(&conf->switches);
    free(conf->benchmark_program);
    conf_init(conf, NULL);
}

void conf_mistake(conf_t *conf, const char *path, unsigned line, const char *format, ...)
{
    if (++conf->mistakes > MAX_COMPLAINTS || !conf->complain)
        return;
    char what[512], message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    snprintf(message, sizeof message, line ? "%1$s:%3$u: %2$s" : "%1$s: %2$s", path, what, line);
    wire_make_printable(message);
    conf->complain(message);
}

static bool add_origin(conf_table_t *table, const char *path, unsigned line)
{
    size_t size = strlen(path) + 1;
    conf_origin_t *origin = calloc(1, sizeof *origin + size);
    if (!origin)
        return false;
    origin->line = line;
    memcpy(origin->path, path, size);
    *(table->last_origin ? &table->last_origin->next : &table->first_origin) = origin;
    table->last_origin = origin;
    return true;
}

// Takes over `name`.
static bool add_entry(conf_table_t *table, char *name)
{
    if (table->count == table->capacity) {
        conf_entry_t *grown = reallocarray(table->entries, 2 * table->capacity + 16, sizeof *grown);
        if (!grown) {
            free(name);
            return false;
        }
        table->entries = grown;
        table->capacity = 2 * table->capacity + 16;
    }
    if (!strcasecmp(name, CONF_DEFAULT_NAME))
        memcpy(name, CONF_DEFAULT_NAME, sizeof CONF_DEFAULT_NAME);
    conf_entry_t *entry = &table->entries[table->count];
    *entry = (conf_entry_t){.name = name, .origin = table->last_origin, .order = table->count++};
    for (conf_key_t key = 0; key < CONF_KEYS; key++)
        entry->values[key] = NAN;
    return true;
}

// Each setter returns NULL, or what a valid value looks like.

static const char *open_scope(cursor_t *cursor, conf_table_t *table, const char *names)
{
    cursor->scope = table;
    cursor->first = table->count;
    double count = conf_count_names(names);
    if (table->count + count > CONF_MAX_NAMES)
        return "a hostlist, with at most 500000 names in the file";
    __auto_type list = count > 0 ? slurm_hostlist_create(names) : NULL;
    if (!list)
        return "a hostlist, such as n[1-4], with at most 65536 names in a range and 255 bytes in a name";
    bool added = add_origin(table, cursor->path, cursor->line);
    for (char *name; added && (name = slurm_hostlist_shift(list));)
        added = add_entry(table, name);
    slurm_hostlist_destroy(list);
    return added ? NULL : "more memory";
}

static const char *set_whole(unsigned *setting, const char *value, unsigned long least, unsigned long most,
                             const char *valid)
{
    unsigned long number;
    if (!conf_cut_whole(&value, &number) || *value || number < least || number > most)
        return valid;
    *setting = number;
    return NULL;
}

static const char *set_score(double *setting, const char *value)
{
    char *end;
    double score = strtod(value, &end);
    if (*end || !wire_score_is_valid(score))
        return "a score from 0.001 to 1000, such as 1.5";
    *setting = score;
    return NULL;
}

static void set_in_scope(cursor_t *cursor, conf_key_t key, double value)
{
    for (size_t i = cursor->first; i < cursor->scope->count; i++)
        cursor->scope->entries[i].values[key] = value;
}

static const char NEEDS_NODES[] = "to follow NodeName= on its line";

static const char *set_speed(cursor_t *cursor, conf_key_t key, const char *value)
{
    double speed = NAN;
    const char *valid = cursor->scope == &cursor->conf->nodes ? set_score(&speed, value) : NEEDS_NODES;
    if (!valid)
        set_in_scope(cursor, key, speed);
    return valid;
}

static const char *set_yes_or_no(bool *setting, const char *value)
{
    bool yes = !strcasecmp(value, "yes") || !strcasecmp(value, "true") || !strcmp(value, "1");
    if (!yes && strcasecmp(value, "no") != 0 && strcasecmp(value, "false") != 0 && strcmp(value, "0") != 0)
        return "yes or no";
    *setting = yes;
    return NULL;
}

static const char *set_shared(cursor_t *cursor, const char *value)
{
    bool yes = false;
    const char *valid = cursor->scope == &cursor->conf->nodes ? set_yes_or_no(&yes, value) : NEEDS_NODES;
    if (!valid)
        set_in_scope(cursor, CONF_SHARED, yes);
    return valid;
}

static const char *set_policy(cursor_t *cursor, const char *value)
{
    if (cursor->scope && cursor->scope != &cursor->conf->partitions)
        return "a line of its own, or a PartitionName= line";
    place_request_t request = {0};
    const char *valid = place_request_set(&request, "dwm", value);
    if (!valid && !cursor->scope)
        cursor->conf->default_policy = request.policy;
    if (!valid && cursor->scope)
        set_in_scope(cursor, CONF_POLICY, request.policy);
    return valid;
}

static const char *set_inject(conf_t *conf, const char *value)
{
    if (strcasecmp(value, "always") != 0 && strcasecmp(value, "requested") != 0)
        return "requested or always";
    conf->inject_always = !strcasecmp(value, "always");
    return NULL;
}

static const char *set_program(conf_t *conf, const char *value)
{
    if (*value != '/')
        return "an absolute path";
    free(conf->benchmark_program);
    conf->benchmark_program = strdup(value);
    return NULL;
}

static const char *set_link(cursor_t *cursor, conf_key_t key, const char *value)
{
    if (!cursor->scope || cursor->scope == &cursor->conf->partitions)
        return "to follow NodeName= or SwitchName= on its line";
    double figure = NAN;
    const char *valid = (key == CONF_LINK_SPEED ? conf_parse_link_speed : conf_parse_latency)(value, &figure);
    if (!valid)
        set_in_scope(cursor, key, figure);
    return valid;
}

static const char *set(void *context, const char *key, const char *value)
{
    cursor_t *cursor = context;
    conf_t *conf = cursor->conf;
    if (!strcasecmp(key, "NodeName"))
        return open_scope(cursor, &conf->nodes, value);
    if (!strcasecmp(key, "PartitionName"))
        return open_scope(cursor, &conf->partitions, value);
    if (!strcasecmp(key, "SwitchName"))
        return open_scope(cursor, &conf->switches, value);
    if (!*value)
        return "a value";
    if (!strcasecmp(key, "LinkSpeed"))
        return set_link(cursor, CONF_LINK_SPEED, value);
    if (!strcasecmp(key, "LinkLatency"))
        return set_link(cursor, CONF_LINK_LATENCY, value);
    if (!strcasecmp(key, "Speed"))
        return set_speed(cursor, CONF_SPEED, value);
    if (!strcasecmp(key, "GpuSpeed"))
        return set_speed(cursor, CONF_GPU_SPEED, value);
    if (!strcasecmp(key, "Shared"))
        return set_shared(cursor, value);
    if (!strcasecmp(key, "DefaultPolicy"))
        return set_policy(cursor, value);
    if (cursor->scope)
        return "another key or a line of its own, since this kind of line has no such setting; see man "
               "dwm.conf";
    if (!strcasecmp(key, "Inject"))
        return set_inject(conf, value);
    if (!strcasecmp(key, "SampleMPI"))
        return set_yes_or_no(&conf->sample_mpi, value);
    if (!strcasecmp(key, "Port"))
        return set_whole(&conf->port, value, 1, 65535, "a port from 1 to 65535");
    if (!strcasecmp(key, "ReportInterval"))
        return set_whole(&conf->report_interval_s, value, 1, 3600, "seconds, from 1 to 3600");
    if (!strcasecmp(key, "BenchmarkInterval"))
        return set_whole(&conf->benchmark_interval_s, value, 1, 1000000000, "seconds, from 1 to 1000000000");
    if (!strcasecmp(key, "BrokerMemory"))
        return set_whole(&conf->broker_memory_mib, value, 1, 1 << 20, "MiB, from 1 to 1048576, with no unit");
    if (!strcasecmp(key, "BrokerConnections"))
        return set_whole(&conf->broker_connections, value, 4, 65535, "a number from 4 to 65535");
    if (!strcasecmp(key, "BenchmarkProgram"))
        return set_program(conf, value);
    if (!strcasecmp(key, "ReferenceGpuSpeed"))
        return set_score(&conf->reference_gpu_speed, value);
    if (!strcasecmp(key, "ReferenceSpeed"))
        return set_score(&conf->reference_speed, value);
    return "another key, since DWM has no such setting";
}

void conf_read_line(conf_t *conf, char *line, const char *path, unsigned number)
{
    conf_each_setting(conf, line, path, number, set, &(cursor_t){.conf = conf, .path = path, .line = number});
}
