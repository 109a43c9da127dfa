// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include "place/request.h"

static void a_bare_flag_means_fast_in_each_form_that_slurm_passes(void **state)
{
    const char *forms[] = {NULL, "", "(null)", "FAST"};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        place_request_t request = {.policy = PLACE_OFF};
        assert_null(place_request_set(&request, "dwm", forms[i]));
        assert_int_equal(request.policy, PLACE_FAST);
    }
}

static void a_bad_flag_says_what_is_valid(void **state)
{
    place_request_t request = {.policy = PLACE_OFF};
    assert_contains(place_request_set(&request, "dwm", "fas"), "fast");
    assert_contains(place_request_set(&request, "dwm-colour", "red"), "flag");
    assert_int_equal(request.policy, PLACE_OFF);
}

static void every_policy_round_trips(void **state)
{
    for (place_policy_t policy = 0; policy < PLACE_POLICY_COUNT; policy++) {
        char text[PLACE_REQUEST_MAX_TEXT];
        place_request_t request = {.policy = PLACE_POLICY_COUNT};
        place_request_encode(&(place_request_t){.policy = policy}, text);
        assert_true(place_request_decode(text, &request));
        assert_int_equal(request.policy, policy);
    }
}

static void a_run_time_reads_as_slurms_times_do(void **state)
{
    const struct {
        const char *text;
        uint32_t seconds;
    } times[] = {{"90", 5400},     {"1:30", 90},     {"1:30:00", 5400},
                 {"2-12", 216000}, {"1-0:1", 86460}, {"1-1:1:1", 90061}};
    for (size_t i = 0; i < sizeof times / sizeof *times; i++) {
        char text[PLACE_REQUEST_MAX_TEXT];
        place_request_t request = {.measure = PLACE_BY_CPU,
                                   .profile = WIRE_PROFILE_FLOAT,
                                   .min_speed_permille = 805},
                        copy;
        assert_null(place_request_set(&request, "dwm-runtime", times[i].text));
        assert_int_equal(request.runtime_s, times[i].seconds);
        place_request_encode(&request, text);
        assert_true(place_request_decode(text, &copy));
        assert_memory_equal(&copy, &request, sizeof copy);
    }
}

static void odd_numbers_are_refused(void **state)
{
    const char *values[] = {
        "",      "-5",   " 5", "nan", "inf",     "1e2",   "0x10",      "0.8",
        "5,5",   "80%%", "1h", "1:",  "1:1:1:1", "1-1-1", "1-1:1:1:1", "99999999999999999999",
        "3651-0"};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        place_request_t request = {0};
        assert_contains(place_request_set(&request, "dwm-min-speed", values[i]), "percentage");
        assert_contains(place_request_set(&request, "dwm-runtime", values[i]), "time");
    }
}

static void bad_text_leaves_the_request_alone(void **state)
{
    char endless[PLACE_REQUEST_MAX_TEXT + 1] = "";
    memset(endless, 'x', sizeof endless - 1);
    const char *texts[] = {"", "=", "dwm=fast/", "dwm=fast/x=1", "dwm=fast=1", endless, NULL};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        place_request_t request = {.policy = PLACE_OFF};
        assert_false(place_request_decode(texts[i], &request));
        assert_int_equal(request.policy, PLACE_OFF);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bare_flag_means_fast_in_each_form_that_slurm_passes),
        cmocka_unit_test(a_bad_flag_says_what_is_valid),
        cmocka_unit_test(every_policy_round_trips),
        cmocka_unit_test(a_run_time_reads_as_slurms_times_do),
        cmocka_unit_test(odd_numbers_are_refused),
        cmocka_unit_test(bad_text_leaves_the_request_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
