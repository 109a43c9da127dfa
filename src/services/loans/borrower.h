// SPDX-License-Identifier: GPL-2.0-or-later
// The borrower's end of its loans: it presents each lender's nodes to the executors, and its clients to the
// root.
#ifndef DWM_SERVICES_LOANS_BORROWER_H
#define DWM_SERVICES_LOANS_BORROWER_H

#include "services/executors/executors.h"

void borrower_serve(root_t *root, workers_t *workers, executors_t *executors);

#endif
