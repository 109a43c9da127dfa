// SPDX-License-Identifier: MIT
#include "metrics.h"

#include <math.h>
#include <stddef.h>
#include <strings.h>

static double squared(const double *a, const double *b)
{
    double x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
    return x * x + y * y + z * z;
}

static double euclidean(const double *a, const double *b)
{
    return round(sqrt(squared(a, b)));
}

static double ceiling(const double *a, const double *b)
{
    return ceil(sqrt(squared(a, b)));
}

static double pseudo_euclidean(const double *a, const double *b)
{
    return ceil(sqrt(squared(a, b) / 10));
}

static double manhattan(const double *a, const double *b)
{
    return round(fabs(a[0] - b[0]) + fabs(a[1] - b[1]) + fabs(a[2] - b[2]));
}

static double maximum(const double *a, const double *b)
{
    return round(fmax(fabs(a[0] - b[0]), fmax(fabs(a[1] - b[1]), fabs(a[2] - b[2]))));
}

// From degrees.minutes. The published optima depend on this short pi.
static double radians(double angle)
{
    return 3.141592 * (trunc(angle) + 5 * (angle - trunc(angle)) / 3) / 180;
}

static double geographical(const double *a, const double *b)
{
    double q1 = cos(radians(a[1]) - radians(b[1]));
    double q2 = cos(radians(a[0]) - radians(b[0])), q3 = cos(radians(a[0]) + radians(b[0]));
    return trunc(6378.388 * acos(fmax(-1, fmin(1, ((1 + q1) * q2 - (1 - q1) * q3) / 2))) + 1);
}

// The time that a diffractometer's slowest motor needs. The first axis turns full circle.
static double motors(const double *a, const double *b, double x_speed, double y_speed, double z_speed)
{
    double x = fmin(fabs(a[0] - b[0]), fabs(fabs(a[0] - b[0]) - 360));
    return round(100 * fmax(x / x_speed, fmax(fabs(a[1] - b[1]) / y_speed, fabs(a[2] - b[2]) / z_speed)));
}

static double xray1(const double *a, const double *b)
{
    return motors(a, b, 1, 1, 1);
}

static double xray2(const double *a, const double *b)
{
    return motors(a, b, 1.25, 1.5, 1.15);
}

const metric_t *metric_named(const char *name)
{
    static const metric_t metrics[] = {
        {"EXPLICIT", 0, NULL},    {"EUC_2D", 2, euclidean}, {"EUC_3D", 3, euclidean},
        {"CEIL_2D", 2, ceiling},  {"MAN_2D", 2, manhattan}, {"MAN_3D", 3, manhattan},
        {"MAX_2D", 2, maximum},   {"MAX_3D", 3, maximum},   {"ATT", 2, pseudo_euclidean},
        {"GEO", 2, geographical}, {"XRAY1", 3, xray1},      {"XRAY2", 3, xray2},
    };
    for (size_t i = 0; i < sizeof metrics / sizeof *metrics; i++)
        if (strcasecmp(name, metrics[i].name) == 0)
            return &metrics[i];
    return NULL;
}
