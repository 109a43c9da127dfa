// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm nodes: which nodes, and in which order.
#include <math.h>
#include <slurm/slurm.h>
#include <stdlib.h>
#include <string.h>

#include "conf/words.h"
#include "report/report.h"
#include "sdwm/admin/admin.h"
#include "sdwm/admin/nodes.h"

static const struct {
    const char *name;
    double (*figure)(const node_view_t *node); // NULL for the name
} KEYS[] = {{"name", NULL},          {"node", NULL},      {"speed", node_speed}, {"score", node_speed},
            {"usable", node_usable}, {"load", node_load}, {"age", node_age_s}};

typedef struct {
    int key; // -1 if there is no such key
    bool is_reversed;
    const char *rest; // NULL after the last
} order_t;

static order_t read_order(const char *keys)
{
    order_t order = {.key = -1, .is_reversed = *keys == '-'};
    keys += *keys == '-' || *keys == '+';
    size_t length = strcspn(keys, ",");
    for (int i = 0; i < (int)(sizeof KEYS / sizeof *KEYS); i++)
        if (strlen(KEYS[i].name) == length && strncasecmp(keys, KEYS[i].name, length) == 0)
            order.key = i;
    order.rest = keys[length] ? keys + length + 1 : NULL;
    return order;
}

bool nodes_can_sort(const char *keys)
{
    order_t order = read_order(keys);
    return order.key >= 0 && (!order.rest || nodes_can_sort(order.rest));
}

// An unknown figure comes last, either way. Names settle a tie.
static int compare(const void *left, const void *right, void *keys)
{
    const node_view_t *a = left, *b = right;
    order_t order = read_order(keys ? keys : "name");
    int sign = order.is_reversed ? -1 : 1;
    if (!KEYS[order.key].figure)
        return sign * strverscmp(a->name, b->name);
    double x = KEYS[order.key].figure(a), y = KEYS[order.key].figure(b);
    int result = isnan(x) || isnan(y) ? !isnan(y) - !isnan(x) : sign * ((x > y) - (x < y));
    return result ? result : compare(left, right, (void *)order.rest);
}

void nodes_sort(cluster_view_t *view, const char *keys)
{
    qsort_r(view->nodes, view->count, sizeof *view->nodes, compare, (void *)keys);
}

static int by_name(const void *left, const void *right)
{
    return strcmp((*(node_view_t *const *)left)->name, (*(node_view_t *const *)right)->name);
}

// `index` points to each node, in the order of their names.
static bool mark(const cluster_view_t *view, node_view_t **index, const char *hostlist, bool *is_wanted)
{
    double count = conf_count_names(hostlist);
    __auto_type list = count > 0 && count <= CONF_MAX_NAMES ? slurm_hostlist_create(hostlist) : NULL;
    if (!list) {
        admin_refuse("expected a hostlist such as n[1-4], of at most 500000 names and 65536 in a range; not ",
                     hostlist);
        return false;
    }
    bool is_known = true;
    for (char *name; is_known && (name = slurm_hostlist_shift(list)); free(name)) {
        node_view_t *key = &(node_view_t){.name = name};
        node_view_t **found = bsearch(&key, index, view->count, sizeof *index, by_name);
        is_known = found;
        if (found)
            is_wanted[*found - view->nodes] = true;
        else
            report_print_line("sdwm: the controller has no node ", name, stderr);
    }
    slurm_hostlist_destroy(list);
    return is_known;
}

bool nodes_keep(cluster_view_t *view, char **hostlists)
{
    node_view_t **index = calloc(view->count + 1, sizeof *index);
    bool *is_wanted = calloc(view->count + 1, sizeof *is_wanted), is_valid = index && is_wanted;
    if (is_valid) {
        for (size_t i = 0; i < view->count; i++)
            index[i] = &view->nodes[i];
        qsort(index, view->count, sizeof *index, by_name);
    } else {
        fputs("sdwm: out of memory\n", stderr);
    }
    for (; is_valid && *hostlists; hostlists++)
        is_valid = mark(view, index, *hostlists, is_wanted);
    size_t kept = 0;
    for (size_t i = 0; i < view->count; i++) {
        if (is_valid && is_wanted[i])
            view->nodes[kept++] = view->nodes[i];
        else
            free(view->nodes[i].gpus);
    }
    view->count = kept;
    free(index);
    free(is_wanted);
    return is_valid;
}
