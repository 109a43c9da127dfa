// SPDX-License-Identifier: GPL-2.0-or-later
// cmocka with the headers that it needs first, and two assertions that it lacks.
#ifndef DWM_TESTS_UNIT_H
#define DWM_TESTS_UNIT_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static inline void check_near(double got, double wanted, double margin, const char *file, int line)
{
    if (!(fabs(got - wanted) <= margin))
        fail_msg("%s:%d: %g is not within %g of %g", file, line, got, margin, wanted);
}

static inline void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (!text || !strstr(text, part))
        fail_msg("%s:%d: \"%s\" lacks \"%s\"", file, line, text ? text : "(null)", part);
}

#define assert_near(got, wanted, margin) check_near(got, wanted, margin, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)

#endif
