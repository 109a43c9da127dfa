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
        cmocka_unit_test(bad_text_leaves_the_request_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
