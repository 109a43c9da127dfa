// SPDX-License-Identifier: GPL-2.0-or-later
#include "place/request.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

const char *place_policy_name(place_policy_t policy)
{
    static const char *const names[PLACE_POLICY_COUNT] = {"fast", "off"};
    return names[policy];
}

static const char *set_policy(place_request_t *request, const char *value)
{
    // Slurm passes a bare --dwm on in each of these forms.
    if (!*value || !strcmp(value, "(null)"))
        value = "fast";
    for (place_policy_t policy = 0; policy < PLACE_POLICY_COUNT; policy++) {
        if (!strcasecmp(value, place_policy_name(policy))) {
            request->policy = policy;
            return NULL;
        }
    }
    return "fast or off";
}

const char *place_request_set(place_request_t *request, const char *flag, const char *value)
{
    value = value ? value : "";
    if (!strcmp(flag, "dwm"))
        return set_policy(request, value);
    return "a flag that DWM knows";
}

void place_request_encode(const place_request_t *request, char text[PLACE_REQUEST_MAX_TEXT])
{
    sprintf(text, "dwm=%s", place_policy_name(request->policy));
}

bool place_request_decode(const char *text, place_request_t *request)
{
    char copy[PLACE_REQUEST_MAX_TEXT], *rest = copy;
    size_t length = text ? strnlen(text, sizeof copy) : sizeof copy;
    if (length == sizeof copy)
        return false;
    memcpy(copy, text, length + 1);
    place_request_t decoded = {0};
    for (char *value; (value = strsep(&rest, "/"));) {
        const char *flag = strsep(&value, "=");
        if (place_request_set(&decoded, flag, value))
            return false;
    }
    *request = decoded;
    return true;
}
