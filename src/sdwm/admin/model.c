// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm model: what a network would do under uniform traffic.
#include "sdwm/admin/model.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "conf/links.h"
#include "conf/site.h"
#include "conf/topology.h"
#include "report/report.h"
#include "sdwm/admin/admin.h"

// Enough for a margin of about 2% at half load, and for each node's queue to settle.
enum {
    USUAL_MESSAGES = 20000,
    MESSAGES_PER_NODE = 40,
};

static void complain(const char *message)
{
    report_print_line("sdwm: ", message, stderr);
}

static bool succeeds(const char *action, const char *error)
{
    if (error)
        fprintf(stderr, "sdwm: cannot %s: %s\n", action, error);
    return !error;
}

// Named files need no Slurm.
static bool read_site(const model_options_t *options, model_result_t *result)
{
    char path[PATH_MAX];
    conf_t conf;
    if (!options->topology) {
        slurm_init(NULL);
        site_file_path("topology.conf", path);
    }
    if (options->topology || options->conf) {
        conf_init(&conf, complain);
        if (options->conf && access(options->conf, R_OK) != 0)
            conf_mistake(&conf, options->conf, 0, "%s", strerror(errno));
        else if (options->conf)
            conf_read_file(&conf, options->conf);
        conf_index(&conf);
    } else {
        conf_load(&conf, complain);
    }
    conf_topology_t source = {options->topology ? options->topology : path, options->top, options->link};
    bool is_read = conf_read_topology(&conf, &source, &result->net) && !conf.mistakes;
    if (!is_read)
        fputs("sdwm: cannot make a prediction until the mistakes above are corrected\n", stderr);
    result->links_are_assumed = !conf_states_link_speeds(&conf);
    conf_free(&conf);
    return is_read;
}

static bool predict(const model_options_t *options, model_result_t *result)
{
    const char *error = NULL;
    result->model = net_model_create(&result->net, options->run.traffic, &error);
    if (!succeeds("model the network", error))
        return false;
    result->figures = net_model_figures(result->model);
    double limit = result->figures.saturation_rate;
    for (size_t i = 0; i < options->load_count; i++) {
        double rate = options->loads_are_rates ? options->loads[i] : options->loads[i] / 100 * limit;
        double latency_s = rate < limit ? net_model_latency_s(result->model, rate) : INFINITY;
        if (isinf(latency_s)) {
            fprintf(
                stderr,
                "sdwm: a load of %.4g%% (%.4g messages a second from each node) is at or past saturation, "
                "where queues grow without end; ask for under 100%% (%.4g a second)\n",
                100 * rate / limit, rate, limit);
            return false;
        }
        result->points[result->point_count++] = (model_point_t){.rate = rate, .latency_s = latency_s};
    }
    return true;
}

static bool simulate(const model_options_t *options, model_result_t *result)
{
    net_run_t run = options->run;
    run.messages = run.messages ? run.messages : fmax(USUAL_MESSAGES, MESSAGES_PER_NODE * result->net.nodes);
    const char *error = NULL;
    for (size_t i = 0; options->simulate && !error && i < result->point_count; i++)
        error = net_simulate(&result->net, &run, result->points[i].rate, &result->points[i].sample);
    // A short run may not notice an overload of a few percent.
    if (options->find_saturation && !error)
        error = net_simulate_saturation(&result->net, &run, 1.25 * result->figures.wire_rate,
                                        &result->simulated_saturation_rate);
    return succeeds("simulate the network", error);
}

static bool save_chart(const model_result_t *result, const char *path)
{
    FILE *out = fopen(path, "we");
    if (out)
        model_draw(result, out);
    if (out && !(ferror(out) | fclose(out)))
        return true;
    char message[PATH_MAX + 128];
    snprintf(message, sizeof message, "cannot write %s: %s", path, strerror(errno));
    complain(message);
    return false;
}

int sdwm_model(int argc, char **argv)
{
    model_options_t options;
    int status = model_parse_options(argc, argv, &options);
    if (status >= 0)
        return status;
    model_result_t result = {.options = &options, .simulated_saturation_rate = NAN};
    bool done = options.shape.count ? succeeds("build the network", net_build(&result.net, &options.shape))
                                    : read_site(&options, &result);
    done = done && predict(&options, &result) && simulate(&options, &result);
    if (done)
        (options.json ? model_print_json : model_print_table)(&result);
    done = done && (!options.svg || save_chart(&result, options.svg));
    net_model_destroy(result.model);
    net_free(&result.net);
    return !done;
}
