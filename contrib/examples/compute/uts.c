// SPDX-License-Identifier: MIT
#include "uts.h"

#include <arpa/inet.h>
#include <math.h>
#include <nettle/sha1.h>
#include <string.h>
#include <strings.h>

#include "input.h"

enum {
    MAX_CHILDREN = 100,
    // About half a millisecond.
    VISIT_NODES = 8192,
};

static void hash(const uint8_t *prefix, size_t size, uint32_t number, uts_node_t *node)
{
    uint8_t message[sizeof node->hash + sizeof number];
    memcpy(message, prefix, size);
    memcpy(message + size, &(uint32_t){htonl(number)}, sizeof number);
    struct sha1_ctx context;
    sha1_init(&context);
    sha1_update(&context, size + sizeof number, message);
    sha1_digest(&context, sizeof node->hash, node->hash);
}

static int count_children(const uts_t *tree, const uts_node_t *node)
{
    uint32_t last;
    memcpy(&last, node->hash + sizeof node->hash - sizeof last, sizeof last);
    double u = (ntohl(last) & 0x7fffffff) / 0x1p31;
    if (tree->is_binomial)
        return node->depth == 0 ? (int)tree->b : u < tree->q ? tree->m : 0;
    return node->depth < tree->depth ? (int)fmin(MAX_CHILDREN, log(1 - u) / tree->log_continue) : 0;
}

static uts_t plant(uts_t tree, long seed)
{
    tree.log_continue = log(1 - 1 / (1 + tree.b));
    hash((uint8_t[16]){0}, 16, seed, &tree.root);
    tree.root.children = count_children(&tree, &tree.root);
    return tree;
}

uts_t uts_from_arguments(int argc, char **argv)
{
    if (argc == 2 && strcasecmp(argv[1], "T1") == 0)
        return plant((uts_t){.b = 4, .depth = 10}, 19);
    if (argc == 2 && strcasecmp(argv[1], "T3") == 0)
        return plant((uts_t){.is_binomial = true, .b = 2000, .q = 0.124875, .m = 8}, 42);
    uts_t tree = {.is_binomial = argc == 6 && strcasecmp(argv[1], "binomial") == 0};
    input_usage(tree.is_binomial || (argc == 5 && strcasecmp(argv[1], "geometric") == 0),
                "T1 | T3 | geometric B DEPTH SEED | binomial B Q M SEED");
    if (tree.is_binomial) {
        tree.b = input_integer("B", argv[2], 0, 1000000);
        tree.q = input_real("Q", argv[3], 0, 1);
        tree.m = input_integer("M", argv[4], 1, MAX_CHILDREN);
    } else {
        tree.b = input_real("B", argv[2], 0, MAX_CHILDREN);
        tree.depth = input_integer("DEPTH", argv[3], 0, 1000000);
    }
    return plant(tree, input_integer("SEED", argv[argc - 1], 0, INT32_MAX));
}

typedef struct {
    const uts_t *tree;
    uts_put_t *put;
    void *where;
    int64_t count;
} visit_t;

static void descend(visit_t *visit, const uts_node_t *node)
{
    visit->count++;
    for (int i = 0; i < node->children; i++) {
        uts_node_t child = {.depth = node->depth + 1};
        hash(node->hash, sizeof node->hash, i, &child);
        child.children = count_children(visit->tree, &child);
        if (child.children == 0 || visit->count < VISIT_NODES)
            descend(visit, &child);
        else
            visit->put(visit->where, &child, sizeof child);
    }
}

int64_t uts_visit(const uts_t *tree, const uts_node_t *node, uts_put_t *put, void *where)
{
    visit_t visit = {tree, put, where, 0};
    // `put` may overwrite the original.
    uts_node_t copy = *node;
    descend(&visit, &copy);
    return visit.count;
}
