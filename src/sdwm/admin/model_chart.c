// SPDX-License-Identifier: GPL-2.0-or-later
// The chart of sdwm model: latency against load, as SVG.
#include <math.h>

#include "sdwm/admin/model.h"

enum {
    WIDTH = 720,
    HEIGHT = 440,
    LEFT = 80,
    RIGHT = WIDTH - 30,
    TOP = 64,
    BOTTOM = HEIGHT - 56,
    CURVE_STEPS = 100,
};
#define MODEL_COLOUR "#1f5fa8"
#define SIMULATED_COLOUR "#c8501e"

typedef struct {
    const model_result_t *result;
    FILE *out;
    double top_rate, top_s;
} chart_t;

static double x_of(const chart_t *chart, double rate)
{
    return LEFT + (RIGHT - LEFT) * rate / chart->top_rate;
}

static double y_of(const chart_t *chart, double time_s)
{
    return BOTTOM - (BOTTOM - TOP) * fmin(time_s / chart->top_s, 1);
}

// A step of 1, 2 or 5 that gives at most seven ticks.
static double tick_step(double top)
{
    double step = pow(10, floor(log10(top / 7)));
    return step * (top <= 14 * step ? 2 : top <= 35 * step ? 5 : 10);
}

static void draw_line(FILE *out, double x1, double y1, double x2, double y2, const char *colour)
{
    fprintf(out, "<line x1='%.1f' y1='%.1f' x2='%.1f' y2='%.1f' stroke='%s'/>\n", x1, y1, x2, y2, colour);
}

static void draw_text(FILE *out, double x, double y, const char *anchor, const char *colour, const char *text)
{
    fprintf(out, "<text x='%.1f' y='%.1f' text-anchor='%s' fill='%s'>%s</text>\n", x, y, anchor, colour,
            text);
}

static void draw_axes(const chart_t *chart)
{
    char text[MODEL_TEXT_BYTES];
    double step_s = tick_step(chart->top_s), step_rate = tick_step(chart->top_rate);
    for (int i = 0; i * step_s <= chart->top_s; i++) {
        double y = y_of(chart, i * step_s);
        draw_line(chart->out, LEFT, y, RIGHT, y, i ? "#e2e2e2" : "#444");
        draw_text(chart->out, LEFT - 8, y + 4, "end", "#444", i ? model_time_text(i * step_s, text) : "0");
    }
    for (int i = 0; i * step_rate <= chart->top_rate; i++) {
        double x = x_of(chart, i * step_rate);
        snprintf(text, sizeof text, "%.10g", i * step_rate);
        draw_line(chart->out, x, BOTTOM, x, BOTTOM + 5, "#444");
        draw_text(chart->out, x, BOTTOM + 20, "middle", "#444", text);
    }
    draw_text(chart->out, (LEFT + RIGHT) / 2.0, HEIGHT - 14, "middle", "#444",
              "Load: messages a second from each node");
    double x = x_of(chart, chart->result->figures.saturation_rate);
    draw_line(chart->out, x, TOP - 4, x, BOTTOM, "#888");
    draw_text(chart->out, x, TOP - 10, "middle", "#444", "saturation");
}

static void draw_curve(const chart_t *chart)
{
    const model_result_t *result = chart->result;
    fputs("<polyline fill='none' stroke='" MODEL_COLOUR "' stroke-width='2' points='", chart->out);
    double last_rate = 0, last_s = 0;
    for (int i = 0; i < CURVE_STEPS && last_s < chart->top_s; i++) {
        // The steps shorten where the curve is steep.
        double rate = result->figures.saturation_rate * (1 - pow(1 - (double)i / CURVE_STEPS, 2));
        double time_s = net_model_latency_s(result->model, rate);
        if (time_s > chart->top_s)
            rate = last_rate + (rate - last_rate) * (chart->top_s - last_s) / (time_s - last_s);
        fprintf(chart->out, "%.1f,%.1f ", x_of(chart, rate), y_of(chart, time_s));
        last_rate = rate;
        last_s = time_s;
    }
    fputs("'/>\n", chart->out);
    draw_text(chart->out, LEFT, TOP - 14, "start", MODEL_COLOUR, "Line: the model");
}

static void draw_samples(const chart_t *chart)
{
    const model_result_t *result = chart->result;
    for (const model_point_t *point = result->points; point < result->points + result->point_count; point++) {
        const net_sample_t *sample = &point->sample;
        double x = x_of(chart, point->rate);
        if (sample->is_saturated)
            continue;
        draw_line(chart->out, x, y_of(chart, fmax(0, sample->latency_s - sample->margin_s)), x,
                  y_of(chart, sample->latency_s + sample->margin_s), SIMULATED_COLOUR);
        fprintf(chart->out, "<circle cx='%.1f' cy='%.1f' r='3.5' fill='" SIMULATED_COLOUR "'/>\n", x,
                y_of(chart, sample->latency_s));
    }
    draw_text(chart->out, LEFT + 130, TOP - 14, "start", SIMULATED_COLOUR,
              "Dots: simulated, with 95% intervals");
}

void model_draw(const model_result_t *result, FILE *out)
{
    chart_t chart = {result, out, 1.05 * result->figures.saturation_rate,
                     net_model_latency_s(result->model, 0.92 * result->figures.saturation_rate)};
    for (const model_point_t *point = result->points; point < result->points + result->point_count; point++)
        chart.top_s = fmax(chart.top_s,
                           fmax(point->latency_s, point->sample.is_saturated ? 0 : point->sample.latency_s));
    chart.top_s *= 1.2;
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
            "font-family='sans-serif' font-size='13'>\n"
            "<rect width='%d' height='%d' fill='white'/>\n"
            "<text x='%d' y='26' font-size='16'>Mean latency of %.0f-byte messages among %u nodes</text>\n",
            WIDTH, HEIGHT, WIDTH, HEIGHT, WIDTH, HEIGHT, LEFT, model_message_bytes(result),
            result->net.nodes);
    draw_axes(&chart);
    draw_curve(&chart);
    if (result->options->simulate)
        draw_samples(&chart);
    fputs("</svg>\n", out);
}
