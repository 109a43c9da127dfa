// SPDX-License-Identifier: GPL-2.0-or-later
#include "conf/links.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *name;
    double size;
    bool has_case; // b is a bit, and B a byte
} unit_t;

// Returns NAN unless the text starts with a plain decimal number.
static double cut_number(const char **text)
{
    char *end;
    double number = strtod(*text, &end);
    bool is_plain = end > *text && end == *text + strspn(*text, "0123456789.");
    *text = end + strspn(end, " ");
    return is_plain ? number : NAN;
}

static double size_of(const char *text, const unit_t *units)
{
    while (units->name && (units->has_case ? strcmp : strcasecmp)(text, units->name) != 0)
        units++;
    return units->name ? units->size : NAN;
}

const char *conf_parse_link_speed(const char *text, double *bytes_per_s)
{
    static const char PREFIXES[] = "kKmMgGtT";
    static const unit_t UNITS[] = {{"bit/s", 0.125, false},
                                   {"bits/s", 0.125, false},
                                   {"bit", 0.125, false},
                                   {"bps", 0.125, true},
                                   {"b/s", 0.125, true},
                                   {"B/s", 1, true},
                                   {0}};
    double speed = cut_number(&text);
    const char *prefix = *text ? strchr(PREFIXES, *text) : NULL;
    // One who writes "gb/s" may have dropped the case of both letters.
    bool is_unclear = prefix && strchr("mgt", *prefix) && !strcmp(text + 1, "b/s");
    if (prefix) {
        bool is_binary = *++text == 'i';
        size_t power = (prefix - PREFIXES) / 2 + 1;
        speed *= pow(is_binary ? 1024 : 1000, power);
        text += is_binary;
    }
    speed *= size_of(text, UNITS);
    if (is_unclear || !(speed >= 125 && speed <= 1.25e14))
        return "a speed in bits or bytes a second, such as 100Gbit/s or 12.5GB/s, from 1kbit/s to 1000Tbit/s";
    *bytes_per_s = speed;
    return NULL;
}

const char *conf_parse_latency(const char *text, double *latency_s)
{
    static const unit_t UNITS[] = {{"ns", 1e-9, false},
                                   {"us", 1e-6, false},
                                   {"\xc2\xb5s", 1e-6, false},
                                   {"\xce\xbcs", 1e-6, false},
                                   {"ms", 1e-3, false},
                                   {"s", 1, false},
                                   {0}};
    double latency = cut_number(&text);
    latency *= latency == 0 && !*text ? 1 : size_of(text, UNITS);
    if (!(latency <= 10))
        return "a one-way time in ns, us, ms or s, such as 2us, of at most 10s";
    *latency_s = latency;
    return NULL;
}

net_link_t conf_link_or(net_link_t stated, net_link_t usual)
{
    return (net_link_t){isnan(stated.bytes_per_s) ? usual.bytes_per_s : stated.bytes_per_s,
                        isnan(stated.latency_s) ? usual.latency_s : stated.latency_s};
}

net_link_t conf_node_link(const conf_t *conf, const char *node, net_link_t usual)
{
    return conf_link_or((net_link_t){conf_node_value(conf, node, CONF_LINK_SPEED),
                                     conf_node_value(conf, node, CONF_LINK_LATENCY)},
                        usual);
}

net_link_t conf_switch_link(const conf_t *conf, const char *name, net_link_t usual)
{
    return conf_link_or((net_link_t){conf_switch_value(conf, name, CONF_LINK_SPEED),
                                     conf_switch_value(conf, name, CONF_LINK_LATENCY)},
                        usual);
}

static double fastest_link(const conf_table_t *table)
{
    double fastest = NAN;
    for (size_t i = 0; i < table->count; i++)
        fastest = fmax(fastest, fmax(table->entries[i].values[CONF_LINK_SPEED],
                                     table->entries[i].defaults[CONF_LINK_SPEED]));
    return fastest;
}

net_link_t conf_usual_switch_link(const conf_t *conf, net_link_t usual)
{
    return conf_link_or((net_link_t){fastest_link(&conf->nodes), NAN}, usual);
}

bool conf_states_link_speeds(const conf_t *conf)
{
    return !isnan(fastest_link(&conf->nodes)) || !isnan(fastest_link(&conf->switches));
}
