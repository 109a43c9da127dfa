// SPDX-License-Identifier: GPL-2.0-or-later
// A task that says to its broker what the worker of `sdwm run` does, for the commands of runs.h.
#ifndef DWM_TESTS_FAULTS_WORKER_H
#define DWM_TESTS_FAULTS_WORKER_H

#include "cluster.h"

cluster_start_f worker_start;

#endif
