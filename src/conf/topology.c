// SPDX-License-Identifier: GPL-2.0-or-later
#include "conf/topology.h"

#include <errno.h>
#include <math.h>
#include <search.h>
#include <slurm/slurm.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "conf/lines.h"
#include "conf/links.h"
#include "conf/words.h"

// A node or a switch. Of switches side by side, the first stands for all.
typedef struct item {
    char *name, *path;
    unsigned line; // 0 for a node, and for a switch that no line describes
    bool is_switch, is_open;
    struct item **listed; // as on its line
    size_t listed_count, child_count;
    struct item *twin;   // the one that stands for it; NULL until it is joined
    struct item *parent; // these two are set in that one
    uint32_t width, twins;
    const struct item *seen_by;
    bool is_added;
} item_t;

typedef struct {
    conf_t *conf;
    void *names; // a search tree of all items
    item_t **switches;
    size_t switch_count, name_count;
    item_t *current; // the switch of this line
    const char *path;
    unsigned line;
    net_link_t node_link, switch_link;
} reader_t;

static int by_name(const void *left, const void *right)
{
    const item_t *a = left, *b = right;
    return a->is_switch != b->is_switch ? a->is_switch - b->is_switch : strcmp(a->name, b->name);
}

static item_t *find(const reader_t *reader, const char *name, bool is_switch)
{
    item_t **found =
        (item_t **)tfind(&(item_t){.name = (char *)name, .is_switch = is_switch}, &reader->names, by_name);
    return found ? *found : NULL;
}

static void free_item(void *pointer)
{
    item_t *item = pointer;
    free(item->name);
    free(item->path);
    free((void *)item->listed);
    free(item);
}

// Returns NULL if memory runs out.
static item_t *find_or_add(reader_t *reader, const char *name, bool is_switch)
{
    item_t *item = find(reader, name, is_switch);
    if (item || !(item = calloc(1, sizeof *item)))
        return item;
    *item = (item_t){.name = strdup(name), .is_switch = is_switch, .twin = is_switch ? NULL : item};
    if (item->name && tsearch(item, &reader->names, by_name))
        return item;
    free_item(item);
    return NULL;
}

static const char *open_switch(reader_t *reader, const char *name)
{
    if (reader->current || conf_count_names(name) != 1)
        return "one name, on a line of its own";
    item_t *item = reader->current = find_or_add(reader, name, true);
    if (item && item->line)
        return "a name that no other switch has";
    item_t **grown =
        (item_t **)reallocarray((void *)reader->switches, reader->switch_count + 1, sizeof *grown);
    reader->switches = grown ? grown : reader->switches;
    if (!item || !grown || !(item->path = strdup(reader->path)))
        return "more memory";
    item->line = reader->line;
    grown[reader->switch_count++] = item;
    return NULL;
}

static const char *list_children(reader_t *reader, const char *names, bool are_switches)
{
    item_t *item = reader->current;
    if (!item || item->listed)
        return "a line with SwitchName= first, and then one of Nodes= and Switches=";
    double count = conf_count_names(names);
    __auto_type list =
        count > 0 && reader->name_count + count <= CONF_MAX_NAMES ? slurm_hostlist_create(names) : NULL;
    if (!list)
        return "a hostlist, such as n[1-4], with at most 255 bytes a name, 65536 names in a range and 500000 "
               "in the file";
    reader->name_count += count;
    bool added = (item->listed = (item_t **)calloc(count, sizeof *item->listed));
    for (char *name; added && item->listed_count < count && (name = slurm_hostlist_shift(list)); free(name))
        item->listed_count += added =
            (item->listed[item->listed_count] = find_or_add(reader, name, are_switches));
    slurm_hostlist_destroy(list);
    return added ? NULL : "more memory";
}

static const char *set(void *context, const char *key, const char *value)
{
    if (!strcasecmp(key, "SwitchName"))
        return open_switch(context, value);
    if (!strcasecmp(key, "Nodes") || !strcasecmp(key, "Switches"))
        return list_children(context, value, !strcasecmp(key, "Switches"));
    // Slurm gives this number no unit, and makes no use of it.
    if (!strcasecmp(key, "LinkSpeed"))
        return value[strspn(value, "0123456789")] ? "to be in dwm.conf, since Slurm takes no unit here"
                                                  : NULL;
    return "to be SwitchName=, Nodes= or Switches=, since the model knows only topology/tree";
}

static void take_line(void *context, char *line, const char *path, unsigned number)
{
    reader_t *reader = context;
    unsigned mistakes = reader->conf->mistakes;
    reader->current = NULL;
    reader->path = path;
    reader->line = number;
    conf_each_setting(reader->conf, line, path, number, set, reader);
    if (reader->current && !reader->current->listed && mistakes == reader->conf->mistakes)
        conf_mistake(reader->conf, path, number,
                     "switch %.64s needs Nodes= or Switches=", reader->current->name);
}

static bool refuse(reader_t *reader, const item_t *item, const char *fault, const item_t *child)
{
    conf_mistake(reader->conf, item->path, item->line, "switch %.64s lists %.64s, %s", item->name,
                 child->name, fault);
    return false;
}

// Makes a switch the parent of its children, or a twin of the switch that is.
static bool join(reader_t *reader, item_t *item, int depth)
{
    item->is_open = true;
    for (item_t **child = item->listed; child < item->listed + item->listed_count; child++) {
        if (!(*child)->twin && !(*child)->line)
            return refuse(reader, item, "which has no SwitchName= line", *child);
        if ((*child)->is_open || depth >= NET_MAX_DEPTH)
            return refuse(reader, item, "which makes a loop, or a tree of over 48 levels", *child);
        if (!(*child)->twin && !join(reader, *child, depth + 1))
            return false;
    }
    item_t *elder = item->listed[0]->twin->parent;
    item->twin = elder ? elder : item;
    const char *const OVERLAP =
        "which is also below another switch that has different children; the model needs a tree, in which "
        "two switches have the same children or none in common";
    for (size_t i = 0; i < item->listed_count; i++) {
        item_t *child = item->listed[i]->twin;
        if (child->seen_by != item && child->parent != elder)
            return refuse(reader, item, OVERLAP, item->listed[child->parent ? i : 0]);
        child->width += child->is_switch || child->seen_by != item;
        item->child_count += child->seen_by != item;
        child->seen_by = item;
        child->parent = item->twin;
    }
    item->is_open = false;
    return item->child_count == item->twin->child_count || refuse(reader, item, OVERLAP, item->listed[0]);
}

// Like nodes of one switch are copies of one part.
static void add_node(const reader_t *reader, const item_t *node, uint32_t parent, net_t *net)
{
    double speed = conf_node_value(reader->conf, node->name, CONF_SPEED);
    net_part_t part = {.kind = NET_NODE,
                       .parent = parent,
                       .copies = 1,
                       .width = node->width,
                       .link = conf_node_link(reader->conf, node->name, reader->node_link),
                       .speed = isnan(speed) ? 1 : speed};
    enum {
        MAX_LOOK_BACK = 256
    };
    for (uint32_t i = net->count; i-- > parent + 1 && net->count - i < MAX_LOOK_BACK;) {
        net_part_t *like = &net->parts[i];
        if (like->width == part.width && like->speed == part.speed &&
            like->link.bytes_per_s == part.link.bytes_per_s && like->link.latency_s == part.link.latency_s) {
            like->copies++;
            return;
        }
    }
    net_add(net, part, "node %s", node->name);
}

// Returns how many switches it added.
static uint64_t add_switch(const reader_t *reader, item_t *item, uint32_t parent, net_t *net)
{
    net_part_t part = {.parent = parent,
                       .copies = 1,
                       .width = item->width,
                       .link = conf_switch_link(reader->conf, item->name, reader->switch_link)};
    uint32_t added = net_add(net, part, "switch %s", item->name);
    uint64_t switches = item->twins;
    for (size_t i = 0; i < item->listed_count; i++) {
        item_t *child = item->listed[i]->twin;
        if (!child->is_added && child->is_switch)
            switches += add_switch(reader, child, added, net);
        else if (!child->is_added)
            add_node(reader, child, added, net);
        child->is_added = true;
    }
    return switches;
}

static item_t *find_top(reader_t *reader, const conf_topology_t *source)
{
    item_t *top = source->top ? find(reader, source->top, true) : NULL;
    if (source->top && !top)
        conf_mistake(reader->conf, source->path, 0, "it has no switch %.64s", source->top);
    for (size_t i = 0; !source->top && i < reader->switch_count; i++) {
        item_t *item = reader->switches[i];
        if (item->twin != item || item->parent)
            continue;
        if (top) {
            conf_mistake(reader->conf, source->path, 0,
                         "no switch joins %.64s and %.64s; pick one with --switch", top->name, item->name);
            return NULL;
        }
        top = item;
    }
    return top ? top->twin : NULL;
}

// For conf_check_switches, which calls without a context.
static const reader_t *checked;

static bool is_switch(const char *name)
{
    return find(checked, name, true);
}

static void build(reader_t *reader, const conf_topology_t *source, net_t *net)
{
    for (size_t i = 0; i < reader->switch_count; i++) {
        if (!reader->switches[i]->twin && !join(reader, reader->switches[i], 0))
            return;
        reader->switches[i]->twin->twins++;
    }
    checked = reader;
    conf_check_switches(reader->conf, is_switch);
    checked = NULL;
    item_t *top = net ? find_top(reader, source) : NULL;
    if (!top)
        return;
    uint64_t switches = add_switch(reader, top, 0, net);
    const char *error = net_finish(net);
    net->switches = switches;
    if (error)
        conf_mistake(reader->conf, source->path, 0, "cannot model the network: %s", error);
}

bool conf_read_topology(conf_t *conf, const conf_topology_t *source, net_t *net)
{
    reader_t reader = {conf, .node_link = source->usual,
                       .switch_link = conf_usual_switch_link(conf, source->usual)};
    unsigned mistakes = conf->mistakes;
    if (access(source->path, R_OK) != 0)
        conf_mistake(conf, source->path, 0,
                     "%s; name another with --topology, or describe a network with --tree", strerror(errno));
    else
        conf_each_line(source->path, conf, take_line, &reader);
    if (conf->mistakes == mistakes && !reader.switch_count)
        conf_mistake(conf, source->path, 0, "it has no SwitchName= line");
    if (conf->mistakes == mistakes)
        build(&reader, source, net);
    tdestroy(reader.names, free_item);
    free((void *)reader.switches);
    return conf->mistakes == mistakes;
}
