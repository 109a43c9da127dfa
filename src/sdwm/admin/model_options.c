// SPDX-License-Identifier: GPL-2.0-or-later
// The options of sdwm model.
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "conf/links.h"
#include "conf/words.h"
#include "report/report.h"
#include "sdwm/admin/help.h"
#include "sdwm/admin/model.h"
#include "sdwm/sdwm.h"

enum {
    DEFAULT_MESSAGE_BYTES = 8192,
    DEFAULT_FLITS = 32,
    LEAST_MESSAGES = 1000,
};

typedef struct {
    model_options_t *options;
    uint32_t message_bytes, flit_bytes;
    bool has_tree, has_ports;
} parser_t;

// Each setter returns NULL, or what a valid value looks like.

static bool cut_count(const char **text, uint32_t *count, const char *ends)
{
    unsigned long number = 0;
    bool valid = conf_cut_whole(text, &number) && number <= UINT32_MAX &&
                 (*ends ? **text && strchr(ends, *(*text)++) : !**text);
    *count = number;
    return valid;
}

static net_clusters_t *add_clusters(model_options_t *options)
{
    if (options->shape.count == MODEL_MAX_KINDS)
        return NULL;
    net_clusters_t *added = &options->clusters[options->shape.count++];
    *added = (net_clusters_t){.count = 1, .link = {NAN, NAN}, .uplink = {NAN, NAN}, .speed = 1};
    return added;
}

static const char *set_tree(model_options_t *options, const char *value)
{
    net_clusters_t *tree = add_clusters(options);
    return tree && cut_count(&value, &options->shape.ports, ",") && cut_count(&value, &tree->levels, "")
               ? NULL
               : "the ports of a switch and the number of levels, such as 8,3";
}

static const char *set_cluster_key(net_clusters_t *clusters, const char *key, const char *value)
{
    if (value && (!strcasecmp(key, "LinkSpeed") || !strcasecmp(key, "UplinkSpeed")))
        return conf_parse_link_speed(
            value, &(strchr("Ll", *key) ? &clusters->link : &clusters->uplink)->bytes_per_s);
    if (value && (!strcasecmp(key, "LinkLatency") || !strcasecmp(key, "UplinkLatency")))
        return conf_parse_latency(value,
                                  &(strchr("Ll", *key) ? &clusters->link : &clusters->uplink)->latency_s);
    if (!value || strcasecmp(key, "Speed") != 0)
        return "keys among Speed=, LinkSpeed=, LinkLatency=, UplinkSpeed= and UplinkLatency=";
    char *end;
    clusters->speed = strtod(value, &end);
    return *end || !wire_score_is_valid(clusters->speed) ? "a Speed= from 0.001 to 1000" : NULL;
}

static const char *set_clusters(model_options_t *options, const char *value)
{
    net_clusters_t *clusters = add_clusters(options);
    char copy[256], *rest = copy;
    if (!clusters || (size_t)snprintf(copy, sizeof copy, "%s", value) >= sizeof copy)
        return "under 256 characters, and may be given at most 64 times";
    const char *size = strsep(&rest, ","), *valid = NULL;
    if (!cut_count(&size, &clusters->count, "xX") || !cut_count(&size, &clusters->levels, "") ||
        !clusters->count)
        return "a number of clusters and their levels, such as 4x3";
    for (char *setting; !valid && (setting = strsep(&rest, ","));) {
        const char *key = strsep(&setting, "=");
        valid = set_cluster_key(clusters, key, setting);
    }
    return valid;
}

static const char *set_loads(model_options_t *options, const char *value, bool are_rates)
{
    if (options->load_count && options->loads_are_rates != are_rates)
        return "to be used alone; give either --load or --rate";
    options->loads_are_rates = are_rates;
    for (char *end;; value = end + 1) {
        double load = strtod(value, &end);
        end += !are_rates && *end == '%';
        if (!(load >= 1e-6 && load < INFINITY) || (*end && *end != ',') ||
            options->load_count == MODEL_MAX_POINTS)
            return "at most 64 numbers above 0, with commas between";
        options->loads[options->load_count++] = load;
        if (!*end)
            return NULL;
    }
}

static const char *set(parser_t *parser, int option, const char *value)
{
    model_options_t *options = parser->options;
    uint32_t number = 0;
    switch (option) {
    case 't':
        parser->has_tree = true;
        return set_tree(options, value);
    case 'p':
        parser->has_ports = true;
        return cut_count(&value, &options->shape.ports, "") ? NULL : "the ports of a switch, such as 8";
    case 'c':
        return set_clusters(options, value);
    case 'b':
    case 'B':
        return conf_parse_link_speed(value,
                                     &(option == 'b' ? &options->link : &options->shape.global)->bytes_per_s);
    case 'd':
    case 'D':
        return conf_parse_latency(value,
                                  &(option == 'd' ? &options->link : &options->shape.global)->latency_s);
    case 'm':
    case 'f':
        return place_parse_bytes(value, option == 'm' ? &parser->message_bytes : &parser->flit_bytes)
                   ? NULL
                   : "a size in bytes from 1 to 1G, such as 256 or 64K";
    case 'l':
    case 'r':
        return set_loads(options, value, option == 'r');
    case 'n':
        return cut_count(&value, &options->run.messages, "") && options->run.messages >= LEAST_MESSAGES &&
                       options->run.messages <= 5000000
                   ? NULL
                   : "a number from 1000 to 5000000";
    case 'e':
        if (!cut_count(&value, &number, ""))
            return "a whole number";
        options->run.seed = number;
        return NULL;
    }
    options->topology = option == 'T' ? value : options->topology;
    options->conf = option == 'C' ? value : options->conf;
    options->top = option == 'W' ? value : options->top;
    options->svg = option == 'v' ? value : options->svg;
    options->json |= option == 'j';
    options->simulate |= option == 's';
    options->find_saturation |= option == 'S';
    return NULL;
}

static const char *find_conflict(const parser_t *parser)
{
    const model_options_t *options = parser->options;
    bool has_clusters = options->shape.count > (size_t)parser->has_tree;
    if (parser->has_tree && (has_clusters || parser->has_ports))
        return "--tree describes the whole network; for several trees, use --ports and --cluster";
    if (has_clusters != parser->has_ports)
        return "--ports and --cluster need each other";
    if (options->shape.count && (options->topology || options->conf || options->top))
        return "--topology, --conf and --switch do not go with --tree or --cluster";
    if (!has_clusters &&
        !(isnan(options->shape.global.bytes_per_s) && isnan(options->shape.global.latency_s)))
        return "--global-speed and --global-latency need --cluster";
    if (parser->flit_bytes && parser->message_bytes % parser->flit_bytes)
        return "--message, which is 8K by default, must be a whole number of flits";
    return NULL;
}

static void fill_defaults(const parser_t *parser)
{
    model_options_t *options = parser->options;
    uint32_t flits = parser->flit_bytes ? parser->message_bytes / parser->flit_bytes : DEFAULT_FLITS;
    options->run.traffic = (net_traffic_t){flits, (double)parser->message_bytes / flits};
    options->shape.global = conf_link_or(options->shape.global, options->link);
    options->shape.clusters = options->clusters;
    for (net_clusters_t *each = options->clusters; each < options->clusters + options->shape.count; each++) {
        each->link = conf_link_or(each->link, options->link);
        each->uplink = conf_link_or(each->uplink, options->shape.global);
    }
    if (!options->load_count)
        set_loads(options, "10,20,30,40,50,60,70,80,90", false);
}

int model_parse_options(int argc, char **argv, model_options_t *options)
{
    static const struct option OPTIONS[] = {{"tree", 1, NULL, 't'},         {"ports", 1, NULL, 'p'},
                                            {"cluster", 1, NULL, 'c'},      {"topology", 1, NULL, 'T'},
                                            {"conf", 1, NULL, 'C'},         {"switch", 1, NULL, 'W'},
                                            {"link-speed", 1, NULL, 'b'},   {"link-latency", 1, NULL, 'd'},
                                            {"global-speed", 1, NULL, 'B'}, {"global-latency", 1, NULL, 'D'},
                                            {"message", 1, NULL, 'm'},      {"flit", 1, NULL, 'f'},
                                            {"load", 1, NULL, 'l'},         {"rate", 1, NULL, 'r'},
                                            {"json", 0, NULL, 'j'},         {"svg", 1, NULL, 'v'},
                                            {"simulate", 0, NULL, 's'},     {"find-saturation", 0, NULL, 'S'},
                                            {"messages", 1, NULL, 'n'},     {"seed", 1, NULL, 'e'},
                                            {"help", 0, NULL, 'h'},         {0}};
    *options = (model_options_t){.shape.global = {NAN, NAN}, .link = CONF_USUAL_LINK, .run.seed = 1};
    parser_t parser = {.options = options, .message_bytes = DEFAULT_MESSAGE_BYTES};
    int option, index = 0;
    while ((option = getopt_long(argc, argv, "h", OPTIONS, &index)) != -1 && option != 'h' && option != '?') {
        const char *valid = set(&parser, option, optarg ? optarg : "");
        if (valid) {
            fprintf(stderr, "sdwm: --%s ", OPTIONS[index].name);
            report_put_text(optarg, stderr);
            fprintf(stderr, ": it needs %s\n", valid);
            return SDWM_EXIT_USAGE;
        }
    }
    if (option != -1 || !sdwm_has_operands(argc, argv, 0))
        return sdwm_print_help(MODEL_HELP, option == 'h');
    report_print_line("sdwm: ", find_conflict(&parser), stderr);
    if (find_conflict(&parser))
        return SDWM_EXIT_USAGE;
    fill_defaults(&parser);
    return -1;
}
