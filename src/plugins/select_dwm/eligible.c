// SPDX-License-Identifier: GPL-2.0-or-later
#include "eligible.h"

#include <stdio.h>
#include <string.h>

// This goes by the names, since the caller of a select plugin may hold the lock of the job's own list.
partitions_t eligible_partitions(const job_record_t *job, bool all)
{
    partitions_t partitions = {{job->part_ptr->node_bitmap}, 1};
    const char *names = all && job->part_ptr_list && job->partition ? job->partition : "";
    while (*names && partitions.count < ELIGIBLE_MAX_PARTITIONS) {
        char name[256];
        size_t length = strcspn(names, ",");
        snprintf(name, sizeof name, "%.*s", (int)length, names);
        const part_record_t *partition = find_part_record(name);
        if (partition && partition != job->part_ptr)
            partitions.members[partitions.count++] = partition->node_bitmap;
        names += length + (names[length] == ',');
    }
    return partitions;
}

bool eligible_is_member(const partitions_t *partitions, size_t node_index)
{
    for (size_t i = 0; i < partitions->count; i++) {
        bitstr_t *members = partitions->members[i];
        if (members && node_index < (size_t)bit_size(members) && bit_test(members, node_index))
            return true;
    }
    return false;
}

static bool has_feature(const node_record_t *node, const char *name, size_t length)
{
    for (const char *own = node->features; own && *own; own += strspn(own, ",")) {
        size_t own_length = strcspn(own, ",");
        if (own_length == length && !strncmp(own, name, length))
            return true;
        own += own_length;
    }
    return false;
}

bool eligible_meets_constraint(const job_record_t *job, const node_record_t *node)
{
    const char *wanted = job->details->features;
    if (!wanted || strpbrk(wanted, "[(*") || (strchr(wanted, '|') && strpbrk(wanted, "&,")))
        return true;
    bool needs_all = !strchr(wanted, '|'), has_all = true, has_any = false;
    for (; *wanted; wanted += strspn(wanted, "&,|")) {
        size_t length = strcspn(wanted, "&,|");
        bool has = has_feature(node, wanted, length);
        has_all &= has;
        has_any |= has;
        wanted += length;
    }
    return needs_all ? has_all : has_any;
}
