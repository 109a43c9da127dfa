// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/input/paths.h"

#include <limits.h>
#include <string.h>

#include "sdwm/client/common.h"

static bool is_step_up(const char *step)
{
    return step[0] == '.' && step[1] == '.' && (step[2] == '/' || !step[2]);
}

// Of those that end after `start`.
static size_t count_steps_up(const char *path, size_t start)
{
    size_t count = 0;
    for (const char *at = path; *(at += strspn(at, "/")); at += strcspn(at, "/"))
        count += is_step_up(at) && (size_t)(at + 2 - path) > start;
    return count;
}

static bool has_long_step(const char *path)
{
    for (const char *at = path; *(at += strspn(at, "/")); at += strcspn(at, "/"))
        if (strcspn(at, "/") > NAME_MAX - strlen(".seq"))
            return true;
    return false;
}

const char *paths_fill(const template_t *template, const values_t *values, uint64_t number,
                       wire_writer_t *out)
{
    out->size = 0;
    template_fill(template, values, number, PATH_MAX, out);
    const char *path = sdwm_text(out), *shape = template_shape(template);
    size_t lead_bytes = template_lead_bytes(template, values);
    if (out->size >= PATH_MAX - NAME_MAX || has_long_step(path))
        return "is too long for a file's name";
    if (!*path || (*path == '/' && *shape != '/' && lead_bytes == 0))
        return "has lost its first part, since an argument is empty";
    if (count_steps_up(path, lead_bytes) > count_steps_up(shape, 0))
        return "leads out of its folder, since an argument has \"..\"; {/} gives only the last name";
    return NULL;
}

static void follow(const char *path, wire_writer_t *out)
{
    for (const char *at = path; *(at += strspn(at, "/")); at += strcspn(at, "/")) {
        size_t size = strcspn(at, "/");
        if (is_step_up(at)) {
            while (out->size > 0 && out->data[--out->size] != '/')
                continue;
        } else if (size > 1 || *at != '.') {
            wire_put_u8(out, '/');
            wire_put_raw(out, at, size);
        }
    }
}

void paths_simplify(const char *folder, const char *path, wire_writer_t *out)
{
    out->size = 0;
    if (*path != '/')
        follow(folder, out);
    follow(path, out);
}
