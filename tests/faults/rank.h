// SPDX-License-Identifier: GPL-2.0-or-later
// A task that runs the program of program.h. It says to its broker, and does in their shared memory, what
// libdwm's session.c and step.c do. Those keep their state in globals and block, so they cannot run here.
#ifndef DWM_TESTS_FAULTS_RANK_H
#define DWM_TESTS_FAULTS_RANK_H

#include "cluster.h"

cluster_start_f rank_start;

#endif
