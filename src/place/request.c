// SPDX-License-Identifier: GPL-2.0-or-later
#include "place/request.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_PERMILLE = 100000,
    MAX_RUNTIME_S = 3650 * 86400,
    DEFAULT_MESSAGE_BYTES = 64 << 10,
    MAX_MESSAGE_BYTES = 1 << 30,
};

const char *place_policy_name(place_policy_t policy)
{
    static const char *const names[PLACE_POLICY_COUNT] = {"fast", "even", "thrifty", "balanced", "off"};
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
    return "fast, balanced, even, thrifty or off";
}

static const char *set_profile(place_request_t *request, const char *value)
{
    for (wire_profile_t profile = 0; profile < WIRE_PROFILE_COUNT; profile++) {
        if (!strcasecmp(value, wire_profile_name(profile))) {
            request->measure = PLACE_BY_CPU;
            request->profile = profile;
            return NULL;
        }
    }
    if (strcasecmp(value, PLACE_GPU_PROFILE) != 0)
        return "mixed, int, float, memory or gpu";
    request->measure = PLACE_BY_GPU;
    request->profile = WIRE_PROFILE_MIXED;
    return NULL;
}

static const char *set_min_speed(place_request_t *request, const char *value)
{
    char *end;
    double permille = round(10 * strtod(value, &end));
    bool is_number = end > value && end == value + strspn(value, "0123456789.") && !end[*end == '%'];
    // "0.8" is more likely a share than a percentage, so it is not taken for either.
    if (!is_number || (permille > 0 && permille < 10) || permille > MAX_PERMILLE)
        return "a percentage of the reference speed from 1 to 10000, such as 80, or 0 for none";
    request->min_speed_permille = permille;
    return NULL;
}

// Reads the forms of --time. Slurm's own parser overflows, and this text reaches slurmctld from users.
static bool parse_time(const char *text, uint64_t *seconds)
{
    static const struct {
        const char *separators;
        uint32_t unit_s[4];
    } FORMS[] = {{"", {60}},
                 {":", {60, 1}},
                 {"::", {3600, 60, 1}},
                 {"-", {86400, 3600}},
                 {"-:", {86400, 3600, 60}},
                 {"-::", {86400, 3600, 60, 1}}};
    uint64_t numbers[4] = {0};
    char separators[5] = "", *end;
    for (int i = 0; i < 4; i++) {
        numbers[i] = strtoull(text, &end, 10);
        if (!isdigit((unsigned char)*text) || numbers[i] > MAX_RUNTIME_S)
            return false;
        if (!(separators[i] = *end))
            break;
        text = end + 1;
    }
    for (size_t form = 0; form < sizeof FORMS / sizeof *FORMS; form++) {
        if (strcmp(separators, FORMS[form].separators) != 0)
            continue;
        *seconds = 0;
        for (int i = 0; i < 4; i++)
            *seconds += numbers[i] * FORMS[form].unit_s[i];
        return true;
    }
    return false;
}

static const char *set_runtime(place_request_t *request, const char *value)
{
    uint64_t seconds;
    if (!parse_time(value, &seconds) || seconds > MAX_RUNTIME_S)
        return "a time as --time takes it, such as 90, 1:30:00 or 2-12, of at most 3650 days";
    request->runtime_s = seconds;
    return NULL;
}

bool place_parse_bytes(const char *text, uint32_t *bytes)
{
    static const char UNITS[] = "KMG";
    char *end;
    double number = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(UNITS, toupper((unsigned char)*end)) : NULL;
    number = unit ? ldexp(number, 10 * (unit - UNITS + 1)) : number;
    end += unit != NULL;
    bool is_ended = !*end || !strcmp(end, "B") || (unit && !strcmp(end, "iB"));
    if (!isdigit((unsigned char)*text) || !is_ended || number < 1 || number > MAX_MESSAGE_BYTES)
        return false;
    *bytes = number;
    return true;
}

static const char *set_comm(place_request_t *request, const char *value)
{
    char *end;
    double percent = strtod(value, &end);
    bool is_number = end > value && end == value + strspn(value, "0123456789.");
    uint32_t bytes = DEFAULT_MESSAGE_BYTES;
    end += *end == '%';
    if (!is_number || (percent > 0 && percent < 1) || percent > 100 ||
        (*end && (*end != ',' || !place_parse_bytes(end + 1, &bytes))))
        return "PCT[,BYTES]: the percentage of time spent communicating, from 1 to 100 or 0 for none, and a "
               "message size from 1 to 1G, such as 40,64K";
    request->comm_permille = round(10 * percent);
    request->message_bytes = request->comm_permille ? bytes : 0;
    return NULL;
}

const char *place_request_set(place_request_t *request, const char *flag, const char *value)
{
    value = value ? value : "";
    if (!strcmp(flag, "dwm"))
        return set_policy(request, value);
    if (!strcmp(flag, "dwm-profile"))
        return set_profile(request, value);
    if (!strcmp(flag, "dwm-min-speed"))
        return set_min_speed(request, value);
    if (!strcmp(flag, "dwm-runtime"))
        return set_runtime(request, value);
    if (!strcmp(flag, "dwm-comm"))
        return set_comm(request, value);
    return "a flag that DWM knows";
}

const char *place_check_report(const char *value)
{
    if (!value || !*value || strlen(value) >= PLACE_REPORT_MAX_NAME || value[strlen(value) - 1] == '/')
        return "a file name of under 1024 bytes, or none";
    for (const char *next = value; (next = strchr(next, '%')); next++) {
        next += 1 + strspn(next + 1, "0123456789");
        if (!*next || !strchr("jJsAax%", *next))
            return "a file name in which % starts only %j, %J, %s, %A, %a, %x or %%";
    }
    return NULL;
}

bool place_read_flags(const char *text, place_request_t *request, place_flag_f *take, void *argument,
                      char mistake[PLACE_REQUEST_MAX_TEXT])
{
    static const char BLANKS[] = " \t\r\n";
    char copy[PLACE_FLAGS_MAX_TEXT], *rest;
    *request = (place_request_t){0};
    snprintf(mistake, PLACE_REQUEST_MAX_TEXT, "it must have from 1 to %d bytes", PLACE_FLAGS_MAX_TEXT - 1);
    if ((size_t)snprintf(copy, sizeof copy, "%s", text) >= sizeof copy || !copy[strspn(copy, BLANKS)])
        return false;
    for (char *value = strtok_r(copy, BLANKS, &rest); value; value = strtok_r(NULL, BLANKS, &rest)) {
        const char *word = strsep(&value, "="), *valid = "the form --FLAG=VALUE";
        if (strncmp(word, "--", 2) == 0)
            valid = strcmp(word, "--dwm-report") ? place_request_set(request, word + 2, value)
                                                 : place_check_report(value);
        if (valid) {
            snprintf(mistake, PLACE_REQUEST_MAX_TEXT, "%.32s needs %s", word, valid);
            return false;
        }
        if (take)
            take(word + 2, value ? value : "", argument);
    }
    return true;
}

double place_request_floor(const place_request_t *request, double allowed_s)
{
    // Users read speeds in whole percent, so a node shown at 80% meets a floor of 80.
    double stated = request->min_speed_permille ? (request->min_speed_permille - 4.99) / 1000 : 0;
    return fmax(stated, request->runtime_s / fmax(allowed_s, 1));
}

void place_request_encode(const place_request_t *request, char text[PLACE_REQUEST_MAX_TEXT])
{
    const char *profile =
        request->measure == PLACE_BY_GPU ? PLACE_GPU_PROFILE : wire_profile_name(request->profile);
    bool is_stated = request->measure != PLACE_BY_REQUEST;
    text +=
        sprintf(text, "dwm=%s%s%s/dwm-min-speed=%u.%u/dwm-runtime=0:%u", place_policy_name(request->policy),
                is_stated ? "/dwm-profile=" : "", is_stated ? profile : "", request->min_speed_permille / 10,
                request->min_speed_permille % 10, request->runtime_s);
    if (request->comm_permille)
        sprintf(text, "/dwm-comm=%u.%u,%u", request->comm_permille / 10, request->comm_permille % 10,
                request->message_bytes);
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
