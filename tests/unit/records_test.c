// SPDX-License-Identifier: MIT
// Hostlists, placements, statuses and heartbeats.
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "wire/auth.h"
#include "wire/heartbeat.h"
#include "wire/placement.h"

// These two stand in for munge and auth/slurm, which the cluster tests use: every credential holds the body
// signed last.
static wire_writer_t signed_body;

char *wire_auth_make(const wire_auth_t *auth, const char *purpose, const wire_writer_t *body,
                     const char **error)
{
    wire_writer_free(&signed_body);
    wire_put_raw(&signed_body, body->data, body->size);
    return strdup("credential");
}

bool wire_auth_check(const wire_auth_t *auth, const char *purpose, const char *credential, uid_t *signer,
                     wire_writer_t *body, const char **error)
{
    wire_put_raw(body, signed_body.data, signed_body.size);
    *signer = 7;
    return true;
}

static const wire_auth_t MUNGE, TOKENS = {.uses_tokens = true};

static void names_fold_into_ranges_that_keep_their_padding(void **state)
{
    const char *cases[][2] = {
        {"", ""},
        {"n1", "n1"},
        {"n1 n2 n3 n7 gpu1", "n[1-3,7],gpu1"},
        {"n9 n10 n011", "n[9-10,011]"},
        {"n08 n9 n099 n100", "n[08,9,099-100]"},
        {"n n1 login r1n1 r1n2 r2n3", "n,n1,login,r1n[1-2],r2n3"},
        {"1 2", "[1-2]"},
        {"n99999999999999999998 n99999999999999999999", "n99999999999[999999998-999999999]"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char names[64], *rest;
        wire_hostlist_t list = {0};
        snprintf(names, sizeof names, "%s", cases[i][0]);
        for (char *name = strtok_r(names, " ", &rest); name; name = strtok_r(NULL, " ", &rest))
            wire_hostlist_add(&list, name);
        assert_string_equal(wire_hostlist_finish(&list), cases[i][1]);
    }
}

static void a_list_that_overflows_closes_its_bracket_and_ends_in_dots(void **state)
{
    static char names[100][160];
    for (int width = 1; width < 140; width++) {
        wire_hostlist_t list = {0};
        for (int i = 0; i < 100; i++) {
            snprintf(names[i], sizeof names[i], "%*s%d", width, "n", 2 * i);
            wire_hostlist_add(&list, names[i]);
        }
        const char *text = wire_hostlist_finish(&list);
        assert_in_range(strlen(text), 3, sizeof list.text - 1);
        assert_string_equal(text + strlen(text) - 3, "...");
        assert_int_equal(!strchr(text, '['), !strchr(text, ']'));
    }
}

static void the_largest_placement_round_trips(void **state)
{
    wire_placement_t in = {.job = UINT32_MAX, .reference = NAN, .group_count = WIRE_PLACEMENT_MAX_GROUPS + 1},
                     out;
    memset(in.note, 'x', sizeof in.note - 1);
    for (wire_placement_group_t *group = in.groups; group < in.groups + WIRE_PLACEMENT_MAX_GROUPS; group++) {
        *group = (wire_placement_group_t){.chosen = true, .count = UINT32_MAX};
        memset(group->nodes, 'n', sizeof group->nodes - 1);
        memset(group->reason, 'r', sizeof group->reason - 1);
    }
    char text[WIRE_PLACEMENT_MAX_TEXT];
    wire_placement_encode(&in, text);
    assert_true(wire_placement_decode(text, &out));
    assert_true(isnan(out.reference));
    assert_int_equal(out.group_count, WIRE_PLACEMENT_MAX_GROUPS);
    assert_string_equal(out.note, in.note);
    assert_string_equal(out.groups[WIRE_PLACEMENT_MAX_GROUPS - 1].reason, in.groups[0].reason);
}

static void a_placement_is_one_printable_line(void **state)
{
    char text[WIRE_PLACEMENT_MAX_TEXT];
    wire_placement_encode(&(wire_placement_t){.note = "\x7f\xc2\x9b\xc3\xa9\xc3"}, text);
    assert_string_equal(text, "2|0|||0|0|0|0|???\xc3\xa9?|0|0|0|0|0||0|0|0|");
}

static void a_malformed_placement_is_refused(void **state)
{
    wire_placement_t out;
    assert_true(wire_placement_decode("2|4|fast||0|1|2|0||0|0|0|0|0||0|0|0||1|1|n1|why", &out));
    const char *texts[] = {"",
                           "2|4|fast||0|1|2|0||0|0|0|0|0||0|0|0||1|1|n1",
                           "2|4294967296|fast||0|1|2|0||0|0|0|0|0||0|0|0|",
                           "2|-18446744073709551615|fast||0|1|2|0||0|0|0|0|0||0|0|0|",
                           "2||fast||0|1|2|0||0|0|0|0|0||0|0|0|",
                           "2|4|a-policy-that-is-too-long||0|1|2|0||0|0|0|0|0||0|0|0|"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        assert_false(wire_placement_decode(texts[i], &out));
}

static wire_status_t sample_status(void)
{
    return (wire_status_t){.speed = {2, 3, 4, 5},
                           .past_speed = 2.2,
                           .load = 3,
                           .cpus = 4,
                           .heartbeat_s = 10,
                           .slurm_version = 99,
                           .source = WIRE_SOURCE_BENCHMARK};
}

static wire_status_t sent(wire_status_t status, uint8_t scale)
{
    wire_writer_t writer = {0};
    wire_put_status(&writer, &status);
    writer.data[0] = scale;
    wire_reader_t reader = wire_reader(writer.data, writer.size);
    status = wire_get_status(&reader);
    assert_true(!reader.failed && reader.left == 0);
    wire_writer_free(&writer);
    return status;
}

static void absurd_figures_and_other_scales_arrive_as_unknown(void **state)
{
    wire_status_t in = sample_status(), out = sent(in, WIRE_SCALE_VERSION);
    assert_memory_equal(&in, &out, offsetof(wire_status_t, owner) + sizeof in.owner);
    in.slow_kernels = 1;
    assert_int_equal(sent(in, WIRE_SCALE_VERSION).slow_kernels, 1);
    out = sent(in, WIRE_SCALE_VERSION + 1);
    assert_false(wire_status_is_degraded(&out));
    assert_true(isnan(out.speed[0]) && isnan(out.past_speed) && out.load == 3);
    in = (wire_status_t){.speed = {INFINITY, -1, 0, 1}, .load = -1, .heartbeat_s = UINT16_MAX, .source = 200};
    out = sent(in, WIRE_SCALE_VERSION);
    assert_true(isnan(out.speed[0]) && isnan(out.speed[1]) && isnan(out.speed[2]) && isnan(out.load));
    assert_int_equal(out.cpus, 1);
    assert_string_equal(wire_source_name(out.source), "failed");
    assert_false(wire_status_is_fresh(&out, 3600));
}

static void a_status_tells_usable_speed_freshness_and_decline(void **state)
{
    wire_status_t status = sample_status();
    assert_near(wire_status_usable(&status, WIRE_PROFILE_MIXED, 1), 2, 0);
    assert_near(wire_status_usable(&status, WIRE_PROFILE_FLOAT, 4), 4 * 4 / 7.0, 1e-9);
    assert_true(wire_status_is_fresh(&status, 30));
    assert_false(wire_status_is_fresh(&status, 40));
    assert_false(wire_status_is_degraded(&status));
    status.past_speed = 3;
    assert_true(wire_status_is_degraded(&status));
    wire_status_state_speed(&status, 1);
    status.load = NAN;
    assert_false(wire_status_is_degraded(&status));
    assert_near(wire_status_usable(&status, WIRE_PROFILE_MEMORY, 4), 1, 0);
}

static void a_node_without_a_status_file_is_unknown(void **state)
{
    wire_status_t status = sample_status();
    assert_false(wire_status_read("no such node", &status));
    assert_true(isnan(status.speed[0]) && isnan(status.load));
}

static void a_report_is_refused_if_cut_extended_or_changed(void **state)
{
    wire_heartbeat_t out, in = {.type = WIRE_REPORT,
                                .token = 5,
                                .node = "n1",
                                .key = {1},
                                .counter = 6,
                                .status = sample_status()};
    wire_writer_t writer = {0};
    wire_heartbeat_encode(&in, &writer);
    assert_true(wire_heartbeat_decode(writer.data, writer.size, &out));
    assert_true(out.token == 5 && out.counter == 6 && out.status.load == 3);
    assert_string_equal(out.node, "n1");
    assert_true(wire_heartbeat_is_authentic(writer.data, writer.size, in.key));
    assert_false(wire_heartbeat_is_authentic(writer.data, writer.size, out.key));
    for (size_t i = 0; i < writer.size; i++) {
        assert_false(wire_heartbeat_decode(writer.data, i, &out));
        assert_false(wire_heartbeat_is_authentic(writer.data, i, in.key));
        writer.data[i] ^= 1;
        assert_false(wire_heartbeat_is_authentic(writer.data, writer.size, in.key));
        writer.data[i] ^= 1;
    }
    wire_put_u8(&writer, 0);
    assert_false(wire_heartbeat_decode(writer.data, writer.size, &out));
    wire_writer_free(&writer);
}

static void another_version_is_refused_but_named(void **state)
{
    wire_heartbeat_t out;
    wire_writer_t writer = {0};
    wire_heartbeat_encode(&(wire_heartbeat_t){.type = WIRE_CHALLENGE}, &writer);
    assert_true(wire_heartbeat_decode(writer.data, writer.size, &out));
    writer.data[4] = 9;
    assert_false(wire_heartbeat_decode(writer.data, writer.size, &out));
    assert_int_equal(out.version, 9);
    wire_writer_free(&writer);
}

static void a_hello_hands_over_the_key_only_for_its_own_node_and_cookie(void **state)
{
    wire_heartbeat_t out, in = {.type = WIRE_HELLO, .node = "n1", .key = {4}, .counter = 6};
    const char *error;
    unsigned signer;
    char *credential = wire_heartbeat_sign(&in, &(wire_heartbeat_t){.cookie = {3}}, &MUNGE, NULL, &error);
    in.credential = credential;
    wire_writer_t writer = {0};
    wire_heartbeat_encode(&in, &writer);
    assert_true(wire_heartbeat_decode(writer.data, writer.size, &out));
    assert_int_equal(out.key[0], 0);
    assert_true(wire_heartbeat_verify(&out, &MUNGE, NULL, &signer, &error));
    assert_true(out.key[0] == 4 && out.counter == 6 && signer == 7);
    out.node = "n2";
    assert_false(wire_heartbeat_verify(&out, &MUNGE, NULL, &signer, &error));
    out.node = "n1";
    out.cookie[0]++;
    assert_false(wire_heartbeat_verify(&out, &MUNGE, NULL, &signer, &error));
    assert_contains(error, "another node or challenge");
    wire_writer_free(&writer);
    wire_writer_free(&signed_body);
    free(credential);
}

// Returns the hello that the agent makes of a challenge with this pair's public key.
static wire_heartbeat_t answer_challenge(const wire_key_pair_t *challenger, const wire_key_pair_t *agent)
{
    wire_heartbeat_t challenge = {.type = WIRE_CHALLENGE}, hello = {.node = "n1", .key = {4}};
    memcpy(challenge.public_key, challenger->public_key, WIRE_KEY_BYTES);
    wire_writer_t writer = {0};
    wire_heartbeat_encode(&challenge, &writer);
    assert_true(wire_heartbeat_decode(writer.data, writer.size, &challenge));
    const char *error;
    char *credential = wire_heartbeat_sign(&hello, &challenge, &TOKENS, agent, &error);
    assert_non_null(credential);
    free(credential);
    wire_writer_free(&writer);
    return hello;
}

static void a_token_settles_a_key_that_it_does_not_show(void **state)
{
    wire_key_pair_t controller = wire_key_pair_create(), agent = wire_key_pair_create();
    wire_heartbeat_t sent = answer_challenge(&controller, &agent), received = {.node = "n1"};
    const char *error;
    unsigned signer;
    assert_true(wire_heartbeat_verify(&received, &TOKENS, &controller, &signer, &error));
    assert_memory_equal(received.key, sent.key, WIRE_KEY_BYTES);
    assert_null(memmem(signed_body.data, signed_body.size, sent.key, WIRE_KEY_BYTES));
    wire_writer_free(&signed_body);
}

static void a_challenge_with_another_public_key_or_none_settles_no_key(void **state)
{
    wire_key_pair_t controller = wire_key_pair_create(), agent = wire_key_pair_create(),
                    other = wire_key_pair_create();
    wire_heartbeat_t sent = answer_challenge(&other, &agent), received = {.node = "n1"};
    const char *error;
    unsigned signer;
    assert_true(wire_heartbeat_verify(&received, &TOKENS, &controller, &signer, &error));
    assert_memory_not_equal(received.key, sent.key, WIRE_KEY_BYTES);
    assert_null(wire_heartbeat_sign(&sent, &(wire_heartbeat_t){0}, &TOKENS, &agent, &error));
    assert_contains(error, "AuthType");
    wire_writer_free(&signed_body);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_fold_into_ranges_that_keep_their_padding),
        cmocka_unit_test(a_list_that_overflows_closes_its_bracket_and_ends_in_dots),
        cmocka_unit_test(the_largest_placement_round_trips),
        cmocka_unit_test(a_placement_is_one_printable_line),
        cmocka_unit_test(a_malformed_placement_is_refused),
        cmocka_unit_test(absurd_figures_and_other_scales_arrive_as_unknown),
        cmocka_unit_test(a_status_tells_usable_speed_freshness_and_decline),
        cmocka_unit_test(a_node_without_a_status_file_is_unknown),
        cmocka_unit_test(a_report_is_refused_if_cut_extended_or_changed),
        cmocka_unit_test(another_version_is_refused_but_named),
        cmocka_unit_test(a_hello_hands_over_the_key_only_for_its_own_node_and_cookie),
        cmocka_unit_test(a_token_settles_a_key_that_it_does_not_show),
        cmocka_unit_test(a_challenge_with_another_public_key_or_none_settles_no_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
