// SPDX-License-Identifier: MIT
// Draws advice from a report's figures. It says nothing that they do not support.
#ifndef DWM_REPORT_ADVICE_H
#define DWM_REPORT_ADVICE_H

#include "report/verdict.h"

enum {
    REPORT_MAX_ADVICE = 8
};

// The lines hold nodes' names and a command as they came, so print them as users' text.
typedef struct {
    int count;
    char lines[REPORT_MAX_ADVICE][640];
    report_verdict_t verdict; // it has the last word
} report_advice_t;

// Returns false if memory ran out.
bool report_advise(const report_t *report, report_advice_t *advice);
// Writes the last lines of the text report.
void report_print_advice(const report_advice_t *advice, FILE *out);

#endif
