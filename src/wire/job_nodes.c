// SPDX-License-Identifier: MIT
// The text is "version,job,fixed layout,count", then a comma and an entry for each node, then a semicolon. An
// entry has only what differs from the node before: for each figure a capital letter and a number in base 36,
// and last
// '=', one digit for how much of the previous name stays, and the rest of the name. With no name, the number
// that ends the previous one goes up by one. So like nodes in a row take one byte each.
#include "wire/job_nodes.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FORMAT_VERSION = 1,
    BASE = 36,
    MAX_DIGITS = 7,
};

typedef enum {
    SPEED,
    LOAD,
    CPUS,
    GPUS,
    THREADS,
    STEP_CPUS,
    LOAD_CPUS,
    OTHER_CPUS,
    OWNER,
    FIGURES,
} figure_t;

enum {
    MAX_ENTRY = FIGURES * (1 + MAX_DIGITS) + WIRE_JOB_NODE_MAX_NAME + 4
};

static const char DIGITS[] = "0123456789abcdefghijklmnopqrstuvwxyz";
static const double SPEED_STEPS = 1e4, LOAD_STEPS = 1e2;

// 0 stands for an unknown figure.
static uint32_t to_steps(double figure, double steps)
{
    return figure >= 0 ? 1 + llround(fmin(figure * steps, 1e9)) : 0;
}

static double from_steps(uint32_t number, double steps)
{
    return number ? (number - 1) / steps : NAN;
}

double wire_job_node_usable(const wire_job_node_t *node, double tasks)
{
    if (!(node->load > 0) && !wire_owner_needs_node(node->owner))
        return node->speed;
    return node->speed * wire_core_share(node->owner, node->load_cpus, node->load, node->other_cpus + tasks);
}

// Makes n09 of n08, and n10 of n09. Leaves a name alone that ends in no digit, or only in nines.
static void count_up(char *name)
{
    size_t length = strlen(name), at = length;
    while (at > 0 && name[at - 1] == '9')
        at--;
    if (at == 0 || !isdigit((unsigned char)name[at - 1]))
        return;
    name[at - 1]++;
    memset(name + at, '0', length - at);
}

static char *put_number(char *end, uint32_t number)
{
    uint32_t unit = 1;
    while (number / unit >= BASE)
        unit *= BASE;
    for (; unit; unit /= BASE)
        *end++ = DIGITS[number / unit % BASE];
    return end;
}

// `last` has the previous name, and then this one.
static char *put_name(char *end, const char *name, char last[WIRE_JOB_NODE_MAX_NAME])
{
    size_t kept = 0;
    while (kept < BASE - 1 && name[kept] && name[kept] == last[kept])
        kept++;
    count_up(last);
    if (strcmp(last, name) == 0)
        return end;
    memcpy(last, name, WIRE_JOB_NODE_MAX_NAME);
    *end++ = '=';
    *end++ = DIGITS[kept];
    return stpcpy(end, name + kept);
}

char *wire_job_nodes_encode(const wire_job_nodes_t *nodes)
{
    char *text = malloc(WIRE_JOB_NODES_MAX_TEXT + MAX_ENTRY), name[WIRE_JOB_NODE_MAX_NAME] = "";
    if (!text)
        return NULL;
    char *end = text + sprintf(text, "%d,%u,%d,%u", FORMAT_VERSION, nodes->job, nodes->has_fixed_layout,
                               nodes->count);
    uint32_t last[FIGURES] = {0};
    for (const wire_job_node_t *node = nodes->nodes; node < nodes->nodes + nodes->count; node++) {
        uint32_t figures[FIGURES] = {[SPEED] = to_steps(node->speed, SPEED_STEPS),
                                     [LOAD] = to_steps(node->load, LOAD_STEPS),
                                     [CPUS] = node->cpus,
                                     [GPUS] = node->gpus,
                                     [THREADS] = node->threads,
                                     [STEP_CPUS] = node->step_cpus,
                                     [LOAD_CPUS] = node->load_cpus,
                                     [OTHER_CPUS] = node->other_cpus,
                                     [OWNER] = node->owner};
        *end++ = ',';
        for (int i = 0; i < FIGURES; i++) {
            if (figures[i] == last[i])
                continue;
            *end++ = 'A' + i;
            end = put_number(end, last[i] = figures[i]);
        }
        end = put_name(end, node->name, name);
        if (end - text + sizeof ";" > WIRE_JOB_NODES_MAX_TEXT) {
            free(text);
            return NULL;
        }
    }
    memcpy(end, ";", sizeof ";");
    return text;
}

// Returns BASE for what is no digit.
static unsigned digit_of(char letter)
{
    return strchrnul(DIGITS, letter) - DIGITS;
}

static bool get_number(const char **rest, unsigned base, uint32_t *number)
{
    const char *start = *rest;
    uint64_t value = 0;
    for (; digit_of(**rest) < base && value <= UINT32_MAX; ++*rest)
        value = value * base + digit_of(**rest);
    *number = value;
    return *rest > start && value <= UINT32_MAX;
}

static bool skip(const char **rest, char letter)
{
    bool found = **rest == letter;
    *rest += found;
    return found;
}

static bool get_name(const char **rest, char name[WIRE_JOB_NODE_MAX_NAME])
{
    if (!skip(rest, '=')) {
        count_up(name);
        return *name;
    }
    size_t length = digit_of(**rest);
    if (length == BASE || length > strlen(name))
        return false;
    for (++*rest; **rest > ' ' && **rest <= '~' && !strchr(",;", **rest); ++*rest) {
        if (length == WIRE_JOB_NODE_MAX_NAME - 1)
            return false;
        name[length++] = **rest;
    }
    name[length] = '\0';
    return length;
}

static bool get_entries(const char *rest, wire_job_nodes_t *nodes)
{
    uint32_t figures[FIGURES] = {0};
    char name[WIRE_JOB_NODE_MAX_NAME] = "";
    for (wire_job_node_t *node = nodes->nodes; node < nodes->nodes + nodes->count; node++) {
        if (!skip(&rest, ','))
            return false;
        for (int i = 0; i < FIGURES; i++)
            if (skip(&rest, 'A' + i) && !get_number(&rest, BASE, &figures[i]))
                return false;
        if (!get_name(&rest, name) || figures[OWNER] >= WIRE_OWNER_COUNT)
            return false;
        *node = (wire_job_node_t){.speed = from_steps(figures[SPEED], SPEED_STEPS),
                                  .load = from_steps(figures[LOAD], LOAD_STEPS),
                                  .cpus = figures[CPUS],
                                  .gpus = figures[GPUS],
                                  .threads = figures[THREADS],
                                  .step_cpus = figures[STEP_CPUS],
                                  .load_cpus = figures[LOAD_CPUS],
                                  .other_cpus = figures[OTHER_CPUS],
                                  .owner = figures[OWNER]};
        memcpy(node->name, name, sizeof name);
    }
    return strcmp(rest, ";") == 0;
}

bool wire_job_nodes_decode(const char *text, uint32_t job, wire_job_nodes_t *nodes)
{
    *nodes = (wire_job_nodes_t){0};
    uint32_t version, is_fixed = 0;
    bool valid = text && get_number(&text, 10, &version) && version == FORMAT_VERSION && skip(&text, ',') &&
                 get_number(&text, 10, &nodes->job) && nodes->job == job && skip(&text, ',') &&
                 get_number(&text, 2, &is_fixed) && skip(&text, ',') &&
                 get_number(&text, 10, &nodes->count) && nodes->count > 0 && nodes->count < strlen(text);
    nodes->has_fixed_layout = is_fixed;
    if (valid)
        nodes->nodes = calloc(nodes->count, sizeof *nodes->nodes);
    if (valid && nodes->nodes && get_entries(text, nodes))
        return true;
    wire_job_nodes_free(nodes);
    return false;
}

void wire_job_nodes_free(wire_job_nodes_t *nodes)
{
    free(nodes->nodes);
    *nodes = (wire_job_nodes_t){0};
}

const wire_job_node_t *wire_job_nodes_find(const wire_job_nodes_t *nodes, const char *name, size_t likely)
{
    for (size_t i = 0; i < nodes->count; i++) {
        const wire_job_node_t *node = &nodes->nodes[(likely + i) % nodes->count];
        if (strcmp(node->name, name) == 0)
            return node;
    }
    return NULL;
}
