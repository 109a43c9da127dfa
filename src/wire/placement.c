// SPDX-License-Identifier: MIT
// The text is fields with '|' between: version, job, policy, profile, reference in millionths (0 if unknown),
// two counts, 1 if it is fragile, the note, --dwm-comm and the two forecasts; then four fields for each
// group.
#include "wire/placement.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/printable.h"

enum {
    FORMAT_VERSION = 2
};

static char *put_text(char *end, const char *text)
{
    for (*end++ = '|'; *text; text++)
        *end++ = *text == '|' ? '?' : *text;
    *end = '\0';
    return end;
}

static char *put_number(char *end, uint32_t number)
{
    return end + sprintf(end, "|%u", number);
}

static char *put_forecast(char *end, const wire_forecast_t *forecast)
{
    end = put_number(put_number(end, forecast->compute), forecast->communicate);
    return put_text(put_number(end, forecast->count), forecast->nodes);
}

// A number takes at most 11 characters, against 4 bytes in the record.
_Static_assert(sizeof(wire_placement_t) + 8 * (14 + 2 * WIRE_PLACEMENT_MAX_GROUPS) < WIRE_PLACEMENT_MAX_TEXT,
               "the longest record fits");

void wire_placement_encode(const wire_placement_t *placement, char text[WIRE_PLACEMENT_MAX_TEXT])
{
    char *end = put_number(text + sprintf(text, "%d", FORMAT_VERSION), placement->job);
    end = put_text(put_text(end, placement->policy), placement->profile);
    end = put_number(end, placement->reference > 0 ? llround(fmin(placement->reference, 4e3) * 1e6) : 0);
    end = put_number(put_number(end, placement->chosen_count), placement->candidate_count);
    end = put_text(put_number(end, placement->is_fragile), placement->note);
    end = put_number(put_number(end, placement->comm_permille), placement->message_bytes);
    end = put_forecast(put_forecast(end, &placement->forecast), &placement->runner_up);
    for (uint32_t i = 0; i < placement->group_count && i < WIRE_PLACEMENT_MAX_GROUPS; i++) {
        const wire_placement_group_t *group = &placement->groups[i];
        end = put_number(put_number(end, group->chosen), group->count);
        end = put_text(put_text(end, group->nodes), group->reason);
    }
    wire_make_printable(text);
}

static bool get_text(char **rest, char *text, size_t size)
{
    const char *field = strsep(rest, "|");
    return field && (size_t)snprintf(text, size, "%s", field) < size;
}

static bool get_number(char **rest, uint32_t *number)
{
    char *end;
    const char *field = strsep(rest, "|");
    if (!field || !isdigit((unsigned char)*field))
        return false;
    unsigned long long value = strtoull(field, &end, 10);
    *number = value;
    return !*end && value <= UINT32_MAX;
}

static bool get_group(char **rest, wire_placement_group_t *group)
{
    uint32_t chosen = 0;
    bool valid = get_number(rest, &chosen) && get_number(rest, &group->count) &&
                 get_text(rest, group->nodes, sizeof group->nodes) &&
                 get_text(rest, group->reason, sizeof group->reason);
    group->chosen = chosen;
    return valid;
}

static bool get_forecast(char **rest, wire_forecast_t *forecast)
{
    return get_number(rest, &forecast->compute) && get_number(rest, &forecast->communicate) &&
           get_number(rest, &forecast->count) && get_text(rest, forecast->nodes, sizeof forecast->nodes);
}

bool wire_placement_decode(const char *text, wire_placement_t *placement)
{
    char copy[WIRE_PLACEMENT_MAX_TEXT], *rest = copy;
    if (!text || (size_t)snprintf(copy, sizeof copy, "%s", text) >= sizeof copy)
        return false;
    *placement = (wire_placement_t){0};
    uint32_t version, reference = 0, is_fragile = 0;
    bool valid =
        get_number(&rest, &version) && version == FORMAT_VERSION && get_number(&rest, &placement->job) &&
        get_text(&rest, placement->policy, sizeof placement->policy) &&
        get_text(&rest, placement->profile, sizeof placement->profile) && get_number(&rest, &reference) &&
        get_number(&rest, &placement->chosen_count) && get_number(&rest, &placement->candidate_count) &&
        get_number(&rest, &is_fragile) && get_text(&rest, placement->note, sizeof placement->note) &&
        get_number(&rest, &placement->comm_permille) && get_number(&rest, &placement->message_bytes) &&
        get_forecast(&rest, &placement->forecast) && get_forecast(&rest, &placement->runner_up);
    placement->is_fragile = is_fragile;
    placement->reference = reference ? reference / 1e6 : NAN;
    while (valid && rest && placement->group_count < WIRE_PLACEMENT_MAX_GROUPS)
        valid = get_group(&rest, &placement->groups[placement->group_count++]);
    return valid && !rest;
}
