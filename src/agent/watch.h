// SPDX-License-Identifier: GPL-2.0-or-later
#ifndef DWM_AGENT_WATCH_H
#define DWM_AGENT_WATCH_H

// Measures and reports the node, named `node` or else found by its host name, until standard input ends or
// the configuration changes. Returns the exit status.
int watch_node(const char *node);

#endif
