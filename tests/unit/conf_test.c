// SPDX-License-Identifier: GPL-2.0-or-later
#include "scratch.h"

#include "conf/conf.h"
#include "conf/site.h"
#include "conf/sources.h"

static conf_t conf;
static char complaints[8192];

static void complain(const char *message)
{
    size_t length = strlen(complaints);
    snprintf(complaints + length, sizeof complaints - length, "%s\n", message);
}

static void load_file(const char *path)
{
    conf_free(&conf);
    *complaints = '\0';
    conf_init(&conf, complain);
    conf_read_file(&conf, path);
    conf_index(&conf);
}

static void load(const char *text)
{
    scratch_write("dwm.conf", text);
    load_file("dwm.conf");
}

static void a_missing_file_gives_the_defaults(void **state)
{
    load_file("dwm.conf");
    assert_string_equal(complaints, "");
    assert_int_equal(conf.port, 6821);
    assert_int_equal(conf.report_interval_s, 5);
    assert_int_equal(conf.benchmark_interval_s, 86400);
    assert_false(conf.inject_always);
    assert_true(isnan(conf.reference_speed) && isnan(conf_node_value(&conf, "n1", CONF_SPEED)));
    assert_int_equal(conf_partition_policy(&conf, "main"), PLACE_BALANCED);
}

static void every_setting_is_read(void **state)
{
    load("DefaultPolicy=off Inject=always\nPort=7 ReportInterval=2 BenchmarkInterval=60\nReferenceSpeed=2.5\n"
         "BenchmarkProgram=\"/opt/my bench\\#2\"\nPartitionName=a,b DefaultPolicy=fast\n");
    assert_string_equal(complaints, "");
    assert_true(conf.inject_always);
    assert_int_equal(conf.port, 7);
    assert_int_equal(conf.report_interval_s, 2);
    assert_int_equal(conf.benchmark_interval_s, 60);
    assert_near(conf.reference_speed, 2.5, 0);
    assert_string_equal(conf.benchmark_program, "/opt/my bench#2");
    assert_int_equal(conf_partition_policy(&conf, "b"), PLACE_FAST);
    assert_int_equal(conf_partition_policy(&conf, "c"), PLACE_OFF);
}

static void shared_nodes_and_caps_are_read(void **state)
{
    load("NodeName=DEFAULT Shared=YES\nNodeName=n1 Speed=2\nNodeName=n2 Shared=no\nBrokerMemory=8 "
         "BrokerConnections=4\n");
    assert_string_equal(complaints, "");
    assert_true(conf_node_is_shared(&conf, "n1") && conf_node_is_shared(&conf, "n3"));
    assert_false(conf_node_is_shared(&conf, "n2"));
    assert_int_equal(conf.broker_memory_mib, 8);
    assert_int_equal(conf.broker_connections, 4);
}

static void a_file_means_the_same_however_it_was_saved(void **state)
{
    const char *forms[] = {
        "# site\nInject=always\nNodeName=n[1-2] Speed=1.5\n",
        "\xef\xbb\xbfInject=always\r\nNodeName=n[1-2] \\\r\n Speed=1.5\r\n",
        "# site\rInject=always\rNodeName=n[1-2] Speed=1.5\r",
        "\n \n\tINJECT = Always # all\n\nnodename=\"n1, n2\"\tspeed= 1.50",
        "Inject=always\n\xef\xbb\xbfNodeName=n[1-2] Speed=1.5 \\",
        "Inject=always\xc2\xa0\nNodeName=n[1-2]\xc2\xa0Speed=1.5\n",
    };
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        load(forms[i]);
        assert_string_equal(complaints, "");
        assert_true(conf.inject_always);
        assert_int_equal(conf.nodes.count, 2);
        assert_near(conf_node_value(&conf, "n2", CONF_SPEED), 1.5, 0);
    }
}

static void later_lines_outrank_earlier_ones(void **state)
{
    load("NodeName=n[01-03] Speed=1\nNodeName=n02 Speed=2\nNodeName=n03\n");
    assert_near(conf_node_value(&conf, "n01", CONF_SPEED), 1, 0);
    assert_near(conf_node_value(&conf, "n02", CONF_SPEED), 2, 0);
    assert_near(conf_node_value(&conf, "n03", CONF_SPEED), 1, 0);
    assert_true(isnan(conf_node_value(&conf, "n1", CONF_SPEED)));
}

static void default_in_any_case_fills_what_a_line_leaves_out(void **state)
{
    load("NodeName=default Speed=3\nNodeName=n1\nPartitionName=Default DefaultPolicy=off\nPartitionName=a\n");
    assert_near(conf_node_value(&conf, "n1", CONF_SPEED), 3, 0);
    assert_near(conf_node_value(&conf, "n2", CONF_SPEED), 3, 0);
    assert_int_equal(conf_partition_policy(&conf, "a"), PLACE_OFF);
    assert_int_equal(conf_partition_policy(&conf, NULL), PLACE_OFF);
}

static void a_default_holds_for_the_lines_up_to_the_next(void **state)
{
    load("NodeName=DEFAULT Speed=1\nNodeName=n[1-2]\nNodeName=n3 Speed=5\nNodeName=DEFAULT Speed=2\n"
         "NodeName=n[3-4]\nPartitionName=DEFAULT DefaultPolicy=off\nPartitionName=a\n"
         "PartitionName=DEFAULT DefaultPolicy=even\nPartitionName=b\n");
    assert_near(conf_node_value(&conf, "n1", CONF_SPEED), 1, 0);
    assert_near(conf_node_value(&conf, "n3", CONF_SPEED), 5, 0);
    assert_near(conf_node_value(&conf, "n4", CONF_SPEED), 2, 0);
    assert_near(conf_node_value(&conf, "n5", CONF_SPEED), 2, 0);
    assert_int_equal(conf_partition_policy(&conf, "a"), PLACE_OFF);
    assert_int_equal(conf_partition_policy(&conf, "b"), PLACE_EVEN);
}

static void a_name_may_have_several_brackets(void **state)
{
    load("NodeName=r[1-2]n[1,3-4],gpu Speed=2\n");
    assert_string_equal(complaints, "");
    assert_int_equal(conf.nodes.count, 7);
    assert_near(conf_node_value(&conf, "r2n3", CONF_SPEED), 2, 0);
}

static void a_mistake_names_its_line_and_cause_and_changes_nothing(void **state)
{
    const char *cases[][2] = {
        {"Port=65536", "1 to 65535"},
        {"Port=-18446744073709551615", "1 to 65535"},
        {"ReportInterval=5s", "seconds"},
        {"ReferenceSpeed=1,5", "such as 1.5"},
        {"ReferenceSpeed=nan", "such as 1.5"},
        {"Shared=yes", "follow NodeName="},
        {"BrokerMemory=1G", "with no unit"},
        {"BrokerConnections=3", "from 4"},
        {"SampleMPI=never", "yes or no"},
        {"Inject=yes", "requested or always"},
        {"DefaultPolicy=quick", "fast"},
        {"BenchmarkProgram=bench", "absolute path"},
        {"BenchmarkProgram=\"/bench", "quote"},
        {"Speed=2", "NodeName="},
        {"Prot=1", "Prot"},
        {"Port 7", "Key=Value"},
        {"Include", "needs a file"},
        {"Include gone.conf", "gone.conf"},
        {"NodeName=", "hostlist"},
        {"NodeName=n[1-4 Speed=2", "hostlist"},
        {"NodeName=n1-4] Speed=2", "hostlist"},
        {"NodeName=\"n[1-2] Speed=2\"", "hostlist"},
        {"NodeName='n1' Speed=2", "hostlist"},
        {"NodeName=\u201cn1\u201d Speed=2", "hostlist"},
        {"NodeName=n[4-1] Speed=2", "hostlist"},
        {"NodeName=n[1-] Speed=2", "hostlist"},
        {"NodeName=n[1-99999] Speed=2", "hostlist"},
        {"NodeName=a[1-60000]b[1-60000] Speed=2", "500000"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char text[128];
        snprintf(text, sizeof text, "BenchmarkInterval=\\\r\n9\r\n%s\r\n", cases[i][0]);
        load(text);
        assert_contains(complaints, cases[i][1]);
        assert_contains(complaints, "dwm.conf:3: ");
        assert_int_equal(conf.mistakes, 1);
        assert_int_equal(conf.benchmark_interval_s, 9);
        assert_int_equal(conf.port, 6821);
        assert_int_equal(conf.nodes.count, 0);
    }
    load("NodeName=n1 Shared=exclusive\n");
    assert_contains(complaints, "yes or no");
    assert_true(isnan(conf_node_value(&conf, "n1", CONF_SHARED)));
}

static void a_missing_value_does_not_cost_the_next_setting(void **state)
{
    load("Port= Inject=always\nBenchmarkProgram= /opt/a=b\n");
    assert_string_equal(complaints, "dwm.conf:1: ignoring Port=: it needs a value\n");
    assert_true(conf.inject_always);
    assert_string_equal(conf.benchmark_program, "/opt/a=b");
}

static void complaints_are_few_and_cannot_drive_a_terminal(void **state)
{
    load("Port=\033c\x7f\xc2\x9b\xc3\xa9\n");
    assert_contains(complaints, "Port=?c???\xc3\xa9:");
    *complaints = '\0';
    for (unsigned line = 2; line < 100; line++)
        conf_mistake(&conf, "f", line, "bad");
    assert_contains(complaints, "f:20: bad");
    assert_null(strstr(complaints, "f:21:"));
}

static void include_is_relative_to_its_file_whatever_the_folder_is_called(void **state)
{
    scratch_write("etc[1]/dwm.conf", "include d/*.conf\nInclude none/*\nINCLUDE \"my port\"\n");
    scratch_write("etc[1]/d/a.conf", "ReportInterval=1\n");
    scratch_write("etc[1]/d/b.conf", "ReportInterval=2\nPort=x\n");
    scratch_write("etc[1]/my port", "Port=7\n");
    load_file("etc[1]/dwm.conf");
    assert_contains(complaints, "etc[1]/d/b.conf:2: ");
    assert_int_equal(conf.mistakes, 1);
    assert_int_equal(conf.report_interval_s, 2);
    assert_int_equal(conf.port, 7);
}

static void files_that_cannot_be_read_are_named(void **state)
{
    load("Include dwm.conf\nInclude dwm.conf\n");
    assert_contains(complaints, "loop");
    scratch_write_bytes("wide", "\xff\xfeP\0o\0", 6);
    load_file("wide");
    assert_contains(complaints, "save it as UTF-8");
    assert_int_equal(mkfifo("pipe", 0600), 0);
    load_file("pipe");
    assert_contains(complaints, "pipe: ignoring the file: it is not a plain file");
}

static bool is_n1(const char *name)
{
    return strcmp(name, "n1") == 0;
}

static void unknown_names_cost_one_complaint_a_line_and_keep_their_settings(void **state)
{
    load("NodeName=n1,default Speed=1\nNodeName=n[9-11],n1 Speed=2\nPartitionName=n1,p DefaultPolicy=off\n");
    conf_check_names(&conf, is_n1, is_n1);
    assert_contains(complaints, "dwm.conf:2: Slurm has no node n9, nor 2 more of the names on this line;");
    assert_contains(complaints, "dwm.conf:3: Slurm has no partition p;");
    assert_int_equal(conf.mistakes, 2);
    assert_near(conf_node_value(&conf, "n10", CONF_SPEED), 2, 0);
}

static bool is_noticed(const char *path, const char *text)
{
    conf_sources_t sources = {0};
    conf_sources_add(&sources, "etc[1]/dwm.conf");
    assert_false(conf_sources_changed(&sources));
    if (text)
        scratch_write(path, text);
    else
        assert_int_equal(remove(path), 0);
    bool changed = conf_sources_changed(&sources);
    conf_sources_free(&sources);
    return changed;
}

static void a_change_to_any_included_file_is_noticed(void **state)
{
    assert_true(is_noticed("etc[1]/dwm.conf", "Include d/*.conf\n"));
    assert_true(is_noticed("etc[1]/d/a.conf", "Include deep\n"));
    assert_true(is_noticed("etc[1]/d/deep", "Port=7\n"));
    assert_true(is_noticed("etc[1]/d/deep", "Port=70\n"));
    assert_false(is_noticed("etc[1]/d/notes", "Port=8\n"));
    assert_true(is_noticed("etc[1]/d/a.conf", NULL));
}

static void slurms_settings_give_the_munge_socket_and_the_spool_folder(void **state)
{
    char path[PATH_MAX];
    char *sockets[][2] = {{NULL, ""}, {"/m", "/m"}, {"ttl=5", ""}, {"ttl=5,socket=/m,cred_expire=9", "/m"}};
    for (size_t i = 0; i < sizeof sockets / sizeof *sockets; i++) {
        slurm_conf.authinfo = sockets[i][0];
        site_munge_socket(path);
        assert_string_equal(path, sockets[i][1]);
    }
    slurm_conf.slurmd_spooldir = "/spool/%n/%";
    site_spool_dir("n1", path);
    assert_string_equal(path, "/spool/n1/%");
}

static void authtype_tells_munge_from_tokens_also_under_slurm_jwt(void **state)
{
    struct {
        char *auth, *credential;
        bool munge, tokens;
    } cases[] = {{"auth/munge", "cred/munge", true, false}, {"auth/slurm", "cred/slurm", false, true},
                 {"slurm", "slurm", false, true},           {"auth/jwt", "cred/slurm", false, true},
                 {"auth/jwt", "cred/munge", true, false},   {"auth/none", "cred/none", false, false}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        slurm_conf.authtype = cases[i].auth;
        slurm_conf.cred_type = cases[i].credential;
        assert_int_equal(conf_site_uses_munge(), cases[i].munge);
        assert_int_equal(site_auth().uses_tokens, cases[i].tokens);
    }
}

static void only_our_line_of_plugstack_has_arguments(void **state)
{
    const char *plugin;
    assert_string_equal(site_plugstack_arguments((char[]){"optional\t/l/spank_dwm.so Port=7"}, &plugin),
                        "Port=7");
    assert_string_equal(plugin, "/l/spank_dwm.so");
    assert_null(site_plugstack_arguments((char[]){"optional /l/other.so Port=7"}, &plugin));
    assert_null(site_plugstack_arguments((char[]){"optional"}, &plugin));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_missing_file_gives_the_defaults),
        scratch_test(every_setting_is_read),
        scratch_test(shared_nodes_and_caps_are_read),
        scratch_test(a_file_means_the_same_however_it_was_saved),
        scratch_test(later_lines_outrank_earlier_ones),
        scratch_test(default_in_any_case_fills_what_a_line_leaves_out),
        scratch_test(a_default_holds_for_the_lines_up_to_the_next),
        scratch_test(a_name_may_have_several_brackets),
        scratch_test(a_mistake_names_its_line_and_cause_and_changes_nothing),
        scratch_test(a_missing_value_does_not_cost_the_next_setting),
        scratch_test(complaints_are_few_and_cannot_drive_a_terminal),
        scratch_test(include_is_relative_to_its_file_whatever_the_folder_is_called),
        scratch_test(files_that_cannot_be_read_are_named),
        scratch_test(unknown_names_cost_one_complaint_a_line_and_keep_their_settings),
        scratch_test(a_change_to_any_included_file_is_noticed),
        cmocka_unit_test(slurms_settings_give_the_munge_socket_and_the_spool_folder),
        cmocka_unit_test(authtype_tells_munge_from_tokens_also_under_slurm_jwt),
        cmocka_unit_test(only_our_line_of_plugstack_has_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
