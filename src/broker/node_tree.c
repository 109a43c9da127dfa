// SPDX-License-Identifier: GPL-2.0-or-later
// The tree of node brokers. User data travels on it, and so never through srun's host.
#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

#include "broker/dial.h"
#include "broker/node.h"
#include "wire/listen.h"

enum {
    CONGESTED_BYTES = 2 << 20
};

// The address that reaches the root is on the cluster's network, unless the root is on this very host.
static void name_host(const node_t *node, char *host, size_t size)
{
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    if (getsockname(link_fd(node->root), (struct sockaddr *)&address, &length) != 0 ||
        getnameinfo((struct sockaddr *)&address, length, host, size, NULL, 0, NI_NUMERICHOST) != 0 ||
        strncmp(host, "127.", 4) == 0 || strcmp(host, "::1") == 0)
        gethostname(host, size);
}

void tree_listen(node_t *node)
{
    tree_t *tree = &node->tree;
    if (*tree->endpoint || node->options->step.nodes == 1)
        return;
    unsigned port;
    tree->listener = wire_listen(0, 0, &port);
    if (tree->listener < 0) {
        node_trouble(node, "the broker on %s cannot listen: %s", node->options->name, strerror(errno));
        return;
    }
    char host[HOST_NAME_MAX + 1] = "";
    name_host(node, host, sizeof host);
    snprintf(tree->endpoint, sizeof tree->endpoint, "%s:%u", host, port);
}

bool tree_stands(const node_t *node)
{
    const tree_t *tree = &node->tree;
    return tree->planned && (tree->parent || !tree->has_parent) && tree->child_count == tree->children_wanted;
}

static void on_peer_close(void *owner, link_t *link, const char *why)
{
    node_t *node = owner;
    tree_t *tree = &node->tree;
    if (tree->parent == link)
        tree->parent = NULL;
    for (uint32_t i = 0; i < tree->child_count; i++)
        if (tree->children[i] == link)
            tree->children[i] = NULL;
    node_trouble(node, "%s lost its link to another node's broker (%s)", node->options->name, why);
}

static const link_handler_t PEER = {WIRE_BODY_BYTES, tree_route, on_peer_close, tree_regulate};

static void close_gate(int fd, short what, void *owner)
{
    tree_t *tree = owner;
    gate_close(tree->gate);
    tree->gate = NULL;
}

static void admit_child(void *owner, link_t *link)
{
    node_t *node = owner;
    tree_t *tree = &node->tree;
    if (tree->child_count == tree->children_wanted) {
        link_close(link);
        return;
    }
    link_hand_over(link, &PEER, node);
    tree->children[tree->child_count++] = link;
    if (tree->child_count == tree->children_wanted)
        event_base_once(node->base, -1, EV_TIMEOUT, close_gate, tree, NULL);
    tasks_forward_call(node);
}

void tree_plan(node_t *node, bool has_parent, uint32_t children)
{
    tree_t *tree = &node->tree;
    tree->planned = true;
    tree->has_parent = has_parent;
    tree->children_wanted = children;
    if (tree->listener >= 0 && children > 0)
        tree->gate = gate_open(node->base, tree->listener, &node->options->step, children, admit_child, node);
    else if (tree->listener >= 0)
        close(tree->listener);
    tree->listener = -1;
}

static void on_parent_dialled(void *owner, link_t *link, const char *error)
{
    node_t *node = owner;
    if (!link) {
        node_trouble(node, "%s cannot reach another node's broker (%s)", node->options->name, error);
        return;
    }
    link_hand_over(link, &PEER, node);
    node->tree.parent = link;
    tasks_forward_call(node);
}

void tree_dial_parent(node_t *node, const char *endpoint)
{
    tree_t *tree = &node->tree;
    if (!tree->has_parent || tree->dialled)
        return;
    tree->dialled = *endpoint;
    if (tree->dialled)
        dial(node->base, endpoint, &node->options->step, on_parent_dialled, node);
    else
        link_send_text(node->root, WIRE_PARENT, "");
}

// Rank 0 is the first task of the node at the top.
static link_t *toward_rank_0(const node_t *node)
{
    return node->tree.has_parent ? node->tree.parent : node->tasks[0].link;
}

void tree_regulate(void *owner)
{
    node_t *node = owner;
    tree_t *tree = &node->tree;
    link_t *sink = toward_rank_0(node);
    bool paused = node->loop.running && link_backlog_bytes(sink) > CONGESTED_BYTES;
    if (paused == tree->paused)
        return;
    tree->paused = paused;
    for (uint32_t i = 0; i < tree->child_count; i++)
        link_pause(tree->children[i], paused);
    for (uint32_t i = 0; i < node->options->tasks; i++)
        if (node->tasks[i].link != sink)
            link_pause(node->tasks[i].link, paused);
}

static void flood(node_t *node, const link_t *from, const wire_reader_t *body)
{
    tree_t *tree = &node->tree;
    if (tree->parent != from)
        link_send_raw(tree->parent, WIRE_DATA, body->data, body->left);
    for (uint32_t i = 0; i < tree->child_count; i++)
        if (tree->children[i] != from)
            link_send_raw(tree->children[i], WIRE_DATA, body->data, body->left);
    tasks_send(node, from, WIRE_DATA, body);
}

bool tree_route(void *owner, link_t *from, wire_type_t type, wire_reader_t *body)
{
    node_t *node = owner;
    if (type == WIRE_DATA && !node->failed)
        flood(node, from, body);
    if (type == WIRE_RESULT && !node->failed) {
        link_send_raw(toward_rank_0(node), type, body->data, body->left);
        tree_regulate(node);
    }
    return type == WIRE_DATA || type == WIRE_RESULT;
}
