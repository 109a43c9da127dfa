// SPDX-License-Identifier: MIT
// TSPLIB's functions for the distance between two points.
#ifndef METRICS_H
#define METRICS_H

typedef struct {
    const char *name; // an EDGE_WEIGHT_TYPE
    int axes;
    // A whole number. Points have three coordinates, of which the third may be 0.
    double (*distance)(const double *a, const double *b);
} metric_t;

// Returns NULL for an unknown name. "EXPLICIT" has no axes and no function.
const metric_t *metric_named(const char *name);

#endif
