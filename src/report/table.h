// SPDX-License-Identifier: MIT
// The text report's table of nodes.
#ifndef DWM_REPORT_TABLE_H
#define DWM_REPORT_TABLE_H

#include "report/rows.h"

void report_print_table(const report_t *report, const report_summary_t *summary, const report_row_t *rows,
                        int count, FILE *out);

#endif
