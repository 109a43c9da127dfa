// SPDX-License-Identifier: GPL-2.0-or-later
// The meaning of each setting.
#include "conf/conf.h"

#include <math.h>
#include <slurm/slurm.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_NAMES = 500000,
    MAX_COMPLAINTS = 20,
};
static const char SPACE[] = " \t\r\n";

// Where the reader is. Settings after NodeName= or PartitionName= apply to the entries from `first` on.
typedef struct {
    conf_t *conf;
    conf_table_t *scope;
    size_t first;
} cursor_t;

void conf_init(conf_t *conf, conf_complain_f *complain)
{
    *conf = (conf_t){.default_policy = PLACE_FAST,
                     .port = 6821,
                     .report_interval_s = 5,
                     .benchmark_interval_s = 86400,
                     .reference_speed = NAN,
                     .complain = complain};
}

static void free_table(conf_table_t *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(table->entries[i].name);
    free(table->entries);
}

void conf_free(conf_t *conf)
{
    free_table(&conf->nodes);
    free_table(&conf->partitions);
    free(conf->benchmark_program);
    conf_init(conf, NULL);
}

void conf_mistake(conf_t *conf, const char *path, unsigned line, const char *format, ...)
{
    if (++conf->mistakes > MAX_COMPLAINTS || !conf->complain)
        return;
    char what[256], message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    snprintf(message, sizeof message, line ? "%1$s:%3$u: %2$s" : "%1$s: %2$s", path, what, line);
    for (char *next = message; *next; next++)
        *next = (unsigned char)*next < ' ' ? '?' : *next;
    conf->complain(message);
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
    table->entries[table->count] = (conf_entry_t){name, table->count, .speed = NAN, .policy = -1};
    table->count++;
    return true;
}

// Each setter returns NULL, or what a valid value looks like.

static const char *open_scope(cursor_t *cursor, conf_table_t *table, const char *names)
{
    cursor->scope = table;
    cursor->first = table->count;
    // One bracket to a name: libslurm expands the others in memory, without a bound.
    for (const char *end = names; (end = strchr(end, ']')); end++)
        if (end[1] && end[1] != ',')
            return "a hostlist with brackets only at the end of each name";
    __auto_type list = slurm_hostlist_create(names);
    if (!list)
        return "a hostlist, such as n[1-4]";
    int count = slurm_hostlist_count(list);
    bool added = count > 0 && table->count + count <= MAX_NAMES;
    for (char *name; added && (name = slurm_hostlist_shift(list));)
        added = add_entry(table, name);
    slurm_hostlist_destroy(list);
    return added ? NULL : "a hostlist, with at most 500000 names in the file";
}

static const char *set_whole(unsigned *setting, const char *value, unsigned long most, const char *valid)
{
    char *end;
    unsigned long number = strtoul(value, &end, 10);
    if (*end || number < 1 || number > most)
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

static const char *set_speed(cursor_t *cursor, const char *value)
{
    if (cursor->scope != &cursor->conf->nodes)
        return "to follow NodeName= on its line";
    double speed = NAN;
    const char *valid = set_score(&speed, value);
    for (size_t i = cursor->first; !valid && i < cursor->scope->count; i++)
        cursor->scope->entries[i].speed = speed;
    return valid;
}

static const char *set_policy(cursor_t *cursor, const char *value)
{
    if (cursor->scope == &cursor->conf->nodes)
        return "a line of its own, or a PartitionName= line";
    place_request_t request = {0};
    const char *valid = place_request_set(&request, "dwm", value);
    if (!valid && !cursor->scope)
        cursor->conf->default_policy = request.policy;
    for (size_t i = cursor->first; !valid && cursor->scope && i < cursor->scope->count; i++)
        cursor->scope->entries[i].policy = request.policy;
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

static const char *set(cursor_t *cursor, const char *key, const char *value)
{
    conf_t *conf = cursor->conf;
    if (!strcasecmp(key, "NodeName"))
        return open_scope(cursor, &conf->nodes, value);
    if (!strcasecmp(key, "PartitionName"))
        return open_scope(cursor, &conf->partitions, value);
    if (!*value)
        return "a value";
    if (!strcasecmp(key, "Speed"))
        return set_speed(cursor, value);
    if (!strcasecmp(key, "DefaultPolicy"))
        return set_policy(cursor, value);
    if (cursor->scope)
        return "to be a setting of a NodeName= or PartitionName= line; see docs/admin.md";
    if (!strcasecmp(key, "Inject"))
        return set_inject(conf, value);
    if (!strcasecmp(key, "Port"))
        return set_whole(&conf->port, value, 65535, "a port from 1 to 65535");
    if (!strcasecmp(key, "ReportInterval"))
        return set_whole(&conf->report_interval_s, value, 3600, "seconds, from 1 to 3600");
    if (!strcasecmp(key, "BenchmarkInterval"))
        return set_whole(&conf->benchmark_interval_s, value, 1000000000, "seconds, from 1 to 1000000000");
    if (!strcasecmp(key, "BenchmarkProgram"))
        return set_program(conf, value);
    if (!strcasecmp(key, "ReferenceSpeed"))
        return set_score(&conf->reference_speed, value);
    return "to be a setting that DWM knows; see docs/admin.md";
}

// Cuts a value, which may be in double quotes, off `*rest`. Returns NULL if a quote is left open.
static char *cut_value(char **rest)
{
    char *value = *rest + strspn(*rest, SPACE);
    bool quoted = *value == '"';
    value += quoted;
    char *end = value + strcspn(value, quoted ? "\"" : SPACE);
    *rest = end + (*end != '\0');
    if (quoted && !*end)
        return NULL;
    *end = '\0';
    return value;
}

void conf_read_line(conf_t *conf, char *line, const char *path, unsigned number)
{
    cursor_t cursor = {.conf = conf};
    while (*(line += strspn(line, SPACE))) {
        char *key = line, *key_end = key + strcspn(key, "= \t\r\n");
        line = key_end + strspn(key_end, SPACE);
        bool has_value = *line == '=';
        line += has_value;
        *key_end = '\0';
        const char *value = has_value ? cut_value(&line) : NULL;
        if (!value) {
            conf_mistake(conf, path, number, "\"%.64s\" is not Key=Value; ignoring the rest of the line",
                         key);
            return;
        }
        const char *valid = set(&cursor, key, value);
        if (valid)
            conf_mistake(conf, path, number, "ignoring %.32s=%.64s: it needs %s", key, value, valid);
    }
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const conf_entry_t *)left)->name, ((const conf_entry_t *)right)->name);
}

static int by_name_and_order(const void *left, const void *right)
{
    const conf_entry_t *a = left, *b = right;
    return by_name(a, b) ? by_name(a, b) : (a->order > b->order) - (a->order < b->order);
}

static void index_table(conf_table_t *table)
{
    if (table->count == 0)
        return;
    qsort(table->entries, table->count, sizeof *table->entries, by_name_and_order);
    conf_entry_t *last = table->entries;
    for (conf_entry_t *entry = last + 1; entry < table->entries + table->count; entry++) {
        if (by_name(last, entry) != 0) {
            *++last = *entry;
            continue;
        }
        last->speed = isnan(entry->speed) ? last->speed : entry->speed;
        last->policy = entry->policy < 0 ? last->policy : entry->policy;
        free(entry->name);
    }
    table->count = last + 1 - table->entries;
}

void conf_index(conf_t *conf)
{
    index_table(&conf->nodes);
    index_table(&conf->partitions);
}

// As in slurm.conf, the name DEFAULT speaks for all that have no line.
static const conf_entry_t *find(const conf_table_t *table, const char *name)
{
    if (table->count == 0)
        return NULL;
    conf_entry_t key = {.name = (char *)name};
    const conf_entry_t *entry = bsearch(&key, table->entries, table->count, sizeof key, by_name);
    return entry || !strcmp(name, "DEFAULT") ? entry : find(table, "DEFAULT");
}

double conf_node_speed(const conf_t *conf, const char *node)
{
    const conf_entry_t *entry = find(&conf->nodes, node);
    return entry ? entry->speed : NAN;
}

place_policy_t conf_partition_policy(const conf_t *conf, const char *partition)
{
    const conf_entry_t *entry = find(&conf->partitions, partition);
    return entry && entry->policy >= 0 ? (place_policy_t)entry->policy : conf->default_policy;
}
