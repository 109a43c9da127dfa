// SPDX-License-Identifier: GPL-2.0-or-later
// Copies what Slurm knows of each node's hardware into the table. Slurm does not tell a select plugin when a
// node's features, instance type or power state change, so the plugin looks.
#ifndef DWM_SELECT_DEFINITIONS_H
#define DWM_SELECT_DEFINITIONS_H

// Does that, and renews the scores by kind, if it is time. It waits for slurmctld's locks, so it is for the
// plugin's own thread.
void definitions_update(void);

#endif
