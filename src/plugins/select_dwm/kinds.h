// SPDX-License-Identifier: GPL-2.0-or-later
// Gives a node that has no score of its own, such as a cloud node that has yet to boot, that of its kind of
// hardware.
#ifndef DWM_SELECT_KINDS_H
#define DWM_SELECT_KINDS_H

#include "table.h"

// Needs the table's lock. Call it after setting what Slurm says of the node: a cloud node loses a score that
// was measured on another kind.
void kinds_check(table_node_t *node, double now_s);
// Needs the table's lock. The node has the same hardware under a new definition; its score serves both.
void kinds_carry_over(table_node_t *node, uint64_t definition);
// Sets every node's `kind_speed`. It takes the table's lock, and does its sorting without.
void kinds_estimate(double now_s);

#endif
