// SPDX-License-Identifier: GPL-2.0-or-later
// The settings of earlier releases keep their meaning.
#include "unit.h"

#include "conf/conf.h"

static void complain(const char *message)
{
    fail_msg("%s", message);
}

static void every_setting_of_b7012e8_is_read(void **state)
{
    conf_t conf;
    conf_init(&conf, complain);
    // The file states some defaults, which would pass unread.
    char others[] = "DefaultPolicy=even Inject=always Port=7000 ReportInterval=9 BenchmarkInterval=9";
    conf_read_line(&conf, others, "others", 1);
    conf_read_file(&conf, RELEASES "/b7012e8/dwm.conf");
    conf_index(&conf);

    assert_int_equal(conf_partition_policy(&conf, "main"), PLACE_FAST);
    assert_int_equal(conf_partition_policy(&conf, "debug"), PLACE_OFF);
    assert_false(conf.inject_always);
    assert_int_equal(conf.port, 6821);
    assert_int_equal(conf.report_interval_s, 5);
    assert_int_equal(conf.benchmark_interval_s, 86400);
    assert_string_equal(conf.benchmark_program, "/usr/local/sbin/site-bench");
    assert_near(conf.reference_speed, 1, 0);
    assert_near(conf.reference_gpu_speed, 1, 0);
    assert_near(conf_node_value(&conf, "old16", CONF_SPEED), 0.5, 0);
    assert_near(conf_node_value(&conf, "gpu1", CONF_GPU_SPEED), 2, 0);
    assert_true(conf_node_is_shared(&conf, "desk40"));
    assert_false(conf_node_is_shared(&conf, "old1"));
    assert_near(conf_node_value(&conf, "other", CONF_LINK_SPEED), 1.25e9, 1);
    assert_near(conf_node_value(&conf, "other", CONF_LINK_LATENCY), 1e-6, 1e-12);
    assert_near(conf_switch_value(&conf, "annex", CONF_LINK_SPEED), 1.25e8, 1);
    assert_near(conf_switch_value(&conf, "annex", CONF_LINK_LATENCY), 2e-3, 1e-12);
    assert_int_equal(conf.broker_memory_mib, 256);
    assert_int_equal(conf.broker_connections, 128);
    conf_free(&conf);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_setting_of_b7012e8_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
