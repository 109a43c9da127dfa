// SPDX-License-Identifier: GPL-2.0-or-later
#include "conf/gres.h"

#include <ctype.h>
#include <slurm/slurm.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "conf/lines.h"
#include "conf/words.h"

// Slurm's type is a pointer in some versions and a record in others.
typedef __typeof__(slurm_hostlist_create(NULL)) names_t;

enum {
    MAX_VALUE = 4096
};

typedef struct {
    const char *node;
    conf_gres_t found;
    bool detect_is_own, has_gpu_line, has_node_line;
    char gres[MAX_VALUE], default_gres[MAX_VALUE];
} reading_t;

static bool value_of(const char *line, const char *key, char value[MAX_VALUE])
{
    size_t length = strlen(key);
    for (const char *at = line; (at = strcasestr(at, key)); at += length) {
        const char *rest = at + length + strspn(at + length, " \t");
        if ((at > line && !isspace((unsigned char)at[-1])) || *rest != '=')
            continue;
        rest += 1 + strspn(rest + 1, " \t\"");
        snprintf(value, MAX_VALUE, "%.*s", (int)strcspn(rest, " \t\""), rest);
        return true;
    }
    return false;
}

// Returns NULL for a list that libslurm must not see.
static names_t read_names(const char *list)
{
    return conf_count_names(list) <= CONF_MAX_NAMES ? slurm_hostlist_create(list) : NULL;
}

static bool names_node(const char *list, const char *node)
{
    names_t names = read_names(list);
    bool found = names && slurm_hostlist_find(names, node) >= 0;
    if (names)
        slurm_hostlist_destroy(names);
    return found;
}

static void add_files(conf_gres_t *gres, const char *files, const char *type, unsigned most)
{
    names_t names = read_names(files);
    for (char *file;
         names && most-- && gres->count < WIRE_MAX_GPUS && (file = slurm_hostlist_shift(names));) {
        conf_gpu_t *gpu = &gres->gpus[gres->count++];
        snprintf(gpu->file, sizeof gpu->file, "%s", file);
        snprintf(gpu->type, sizeof gpu->type, "%s", type);
        free(file);
    }
    if (names)
        slurm_hostlist_destroy(names);
}

static void take_gres_line(void *context, char *line, const char *path, unsigned number)
{
    reading_t *reading = context;
    char value[MAX_VALUE], type[MAX_VALUE] = "";
    bool is_own = value_of(line, "NodeName", value);
    if (is_own && !names_node(value, reading->node))
        return;
    if (value_of(line, "AutoDetect", value) && (is_own || !reading->detect_is_own)) {
        snprintf(reading->found.detect, sizeof reading->found.detect, "%s",
                 strcasecmp(value, "off") ? value : "");
        reading->detect_is_own = is_own;
        reading->has_gpu_line = true;
    }
    if (!value_of(line, "Name", value) || strcasecmp(value, "gpu") != 0)
        return;
    reading->has_gpu_line = true;
    value_of(line, "Type", type);
    if (value_of(line, "File", value) || value_of(line, "Files", value))
        add_files(&reading->found, value, type, WIRE_MAX_GPUS);
    else if (value_of(line, "MultipleFiles", value)) // a MIG instance must not pass for its whole GPU
        add_files(&reading->found, strstr(value, "/dev/nvidia-caps") ?: value, type, 1);
}

static void take_node_line(void *context, char *line, const char *path, unsigned number)
{
    reading_t *reading = context;
    char names[MAX_VALUE];
    if (!value_of(line, "NodeName", names))
        return;
    if (!strcasecmp(names, CONF_DEFAULT_NAME)) {
        value_of(line, "Gres", reading->default_gres);
    } else if (names_node(names, reading->node)) {
        reading->has_node_line = true;
        if (!value_of(line, "Gres", reading->gres))
            memcpy(reading->gres, reading->default_gres, MAX_VALUE);
    }
}

// An entry is gpu[:TYPE][:no_consume][:COUNT], and takes the first files of its type that are left.
static void take_entry(conf_gres_t *gres, conf_gres_t *left, char *entry)
{
    if (strcasecmp(strsep(&entry, ":"), "gpu") != 0)
        return;
    const char *type = NULL;
    unsigned count = 1;
    for (const char *part; (part = strsep(&entry, ":"));) {
        if (!entry && !part[strspn(part, "0123456789")])
            count = strtoul(part, NULL, 10);
        else if (strcasecmp(part, "no_consume") != 0)
            type = part;
    }
    gres->wanted += count;
    for (conf_gpu_t *gpu = left->gpus; count && gpu < left->gpus + left->count; gpu++) {
        if (*gpu->file && (!type || !strcasecmp(type, gpu->type))) {
            gres->gpus[gres->count++] = *gpu;
            *gpu->file = '\0';
            count--;
        }
    }
}

void conf_read_gres(conf_gres_t *gres, const char *slurm_conf_path, const char *gres_path, const char *node)
{
    reading_t reading = {.node = node};
    conf_each_line(gres_path, NULL, take_gres_line, &reading);
    conf_each_line(slurm_conf_path, NULL, take_node_line, &reading);
    *gres = reading.found;
    gres->is_unlisted = !reading.has_gpu_line && !reading.has_node_line;
    char *rest = reading.gres;
    if (!*rest || (!gres->count && !*gres->detect))
        return;
    gres->count = 0;
    for (char *entry; (entry = strsep(&rest, ","));)
        take_entry(gres, &reading.found, entry);
    // Slurm offers none of the GPUs that it detects on a node whose Gres= has none.
    if (!gres->wanted)
        *gres->detect = '\0';
}
