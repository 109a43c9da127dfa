// SPDX-License-Identifier: GPL-2.0-or-later
#include "wire/job_nodes.h"

#include <stdio.h>
#include <stdlib.h>

#include "unit.h"

static void assert_same_figure(double got, double wanted, double margin)
{
    if (isnan(wanted))
        assert_true(isnan(got));
    else
        assert_near(got, wanted, margin);
}

// Returns the length of the text.
static size_t assert_survives(const wire_job_nodes_t *sent)
{
    char *text = wire_job_nodes_encode(sent);
    wire_job_nodes_t got;
    assert_true(wire_job_nodes_decode(text, sent->job, &got));
    assert_int_equal(got.count, sent->count);
    assert_int_equal(got.has_fixed_layout, sent->has_fixed_layout);
    for (uint32_t i = 0; i < sent->count; i++) {
        const wire_job_node_t *a = &got.nodes[i], *b = &sent->nodes[i];
        assert_string_equal(a->name, b->name);
        assert_same_figure(a->speed, b->speed, 1e-4);
        assert_same_figure(a->load, b->load, 1e-2);
        assert_true(a->cpus == b->cpus && a->gpus == b->gpus && a->threads == b->threads &&
                    a->step_cpus == b->step_cpus && a->load_cpus == b->load_cpus &&
                    a->other_cpus == b->other_cpus && a->owner == b->owner);
    }
    size_t length = strlen(text);
    wire_job_nodes_free(&got);
    free(text);
    return length;
}

static wire_job_node_t unlike[] = {
    {0.24, 0, 2, 0, 1, 0, 2, 0, WIRE_NO_OWNER, "n08"},
    {NAN, NAN, 2, 0, 1, 0, 2, 0, WIRE_NO_OWNER, "n09"},
    {1000, 300.25, 512, 8, 2, 36, 512, 1296, WIRE_OWNER_BUSY, "n10"},
    {0.001, 1, 1, 0, 1, 0, 1, 0, WIRE_OWNER_AWAY, "n99"},
    {1, 0, UINT32_MAX, 0, 1, 0, 1, 0, WIRE_NO_OWNER, "n100"},
    {1, 0, 1, 0, 1, 0, 1, 0, WIRE_NO_OWNER, "n1"},
    {1, 0, 1, 0, 1, 0, 1, 0, WIRE_NO_OWNER, "GPU-A=b"},
    {1, 0, 1, 0, 1, 0, 1, 0, WIRE_NO_OWNER,
     "a-name-of-the-greatest-length-that-a-host-may-have-on-linux-0001"},
    {1, 0, 1, 0, 1, 0, 1, 0, WIRE_NO_OWNER,
     "a-name-of-the-greatest-length-that-a-host-may-have-on-linux-0007"},
};
static const wire_job_nodes_t UNLIKE = {7, sizeof unlike / sizeof *unlike, true, unlike};

static void names_and_figures_survive(void **state)
{
    assert_survives(&UNLIKE);
}

static wire_job_nodes_t many(uint32_t count, uint32_t stride, bool differ)
{
    wire_job_nodes_t nodes = {.job = 1, .count = count, .nodes = calloc(count, sizeof *nodes.nodes)};
    for (uint32_t i = 0; i < count; i++) {
        nodes.nodes[i] = (wire_job_node_t){.speed = differ ? 1 + i % 977 / 500.0 : 1,
                                           .load = differ ? i % 7 * 1.3 : 0,
                                           .cpus = 128,
                                           .load_cpus = 128};
        snprintf(nodes.nodes[i].name, WIRE_JOB_NODE_MAX_NAME, "compute-%06u", i * stride);
    }
    return nodes;
}

static void ten_thousand_nodes_fit_though_scattered_and_all_unlike(void **state)
{
    wire_job_nodes_t alike = many(10000, 1, false), scattered = many(10000, 3, true);
    assert_in_range(assert_survives(&alike), 10000, 10100);
    assert_survives(&scattered);
    wire_job_nodes_free(&alike);
    wire_job_nodes_free(&scattered);
}

static void what_no_environment_could_hold_is_not_written(void **state)
{
    wire_job_nodes_t nodes = many(30000, 3, true);
    assert_null(wire_job_nodes_encode(&nodes));
    wire_job_nodes_free(&nodes);
}

static void another_jobs_text_and_malformed_text_are_refused(void **state)
{
    wire_job_nodes_t got;
    assert_true(wire_job_nodes_decode("1,7,0,2,=0n1,;", 7, &got));
    wire_job_nodes_free(&got);
    const char *bad[] = {NULL,
                         "1,8,0,2,=0n1,;",
                         "2,7,0,2,=0n1,;",
                         "1,7,0,3,=0n1,;",
                         "1,7,0,1,=0n1,;",
                         "1,7,0,0;",
                         "1,7,0,4000000000,=0n1;",
                         "1,7,0,1,;",
                         "1,7,0,1,=5n1;",
                         "1,7,0,1,A=0n1;",
                         "1,7,0,1,Azzzzzzzz=0n1;",
                         "1,7,0,1,I9=0n1;",
                         "1,7,0,1,=0n\033;",
                         "1,7,0,1,=0n1;x"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        assert_false(wire_job_nodes_decode(bad[i], 7, &got));
        assert_null(got.nodes);
    }
    char *text = wire_job_nodes_encode(&UNLIKE);
    for (size_t length = strlen(text); length-- > 0;) {
        text[length] = '\0';
        assert_false(wire_job_nodes_decode(text, 7, &got));
    }
    free(text);
}

static void a_node_is_found_by_name_wherever_the_search_begins(void **state)
{
    for (size_t likely = 0; likely < 20; likely++)
        assert_ptr_equal(wire_job_nodes_find(&UNLIKE, "n10", likely), &unlike[2]);
    assert_null(wire_job_nodes_find(&UNLIKE, "n2", 0));
}

static void usable_speed_falls_once_tasks_and_load_outnumber_the_cpus(void **state)
{
    wire_job_node_t node = {.speed = 2, .load = 2, .load_cpus = 4, .other_cpus = 1};
    assert_near(wire_job_node_usable(&node, 1), 2, 1e-9);
    assert_near(wire_job_node_usable(&node, 2), 1.6, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_and_figures_survive),
        cmocka_unit_test(ten_thousand_nodes_fit_though_scattered_and_all_unlike),
        cmocka_unit_test(what_no_environment_could_hold_is_not_written),
        cmocka_unit_test(another_jobs_text_and_malformed_text_are_refused),
        cmocka_unit_test(a_node_is_found_by_name_wherever_the_search_begins),
        cmocka_unit_test(usable_speed_falls_once_tasks_and_load_outnumber_the_cpus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
