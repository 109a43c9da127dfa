// SPDX-License-Identifier: GPL-2.0-or-later
// When a broker takes the task that started it for ended.
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "broker/starter.h"

static char root[] = "/tmp/dwm-starter-XXXXXX";

// Folders end in a slash.
static const char *const TREE[] = {"proc/",
                                   "proc/self/",
                                   "proc/self/cgroup",
                                   "sys/",
                                   "sys/fs/",
                                   "sys/fs/cgroup/",
                                   "sys/fs/cgroup/cgroup.procs",
                                   "sys/fs/cgroup/task_0/",
                                   "sys/fs/cgroup/task_0/cgroup.procs"};
static const size_t TREE_SIZE = sizeof TREE / sizeof *TREE;

static void put(const char *path, const char *text)
{
    FILE *out = fopen(path, "we");
    assert_non_null(out);
    fputs(text, out);
    fclose(out);
}

static bool has_children(const char *cgroups, const char *others)
{
    char processes[64];
    snprintf(processes, sizeof processes, "%d\n%s", getpid(), others);
    put("proc/self/cgroup", cgroups);
    put("sys/fs/cgroup/cgroup.procs", processes);
    put("sys/fs/cgroup/task_0/cgroup.procs", processes);
    return starter_has_children(root);
}

static void others_in_the_tasks_cgroup_are_its_children(void **state)
{
    assert_true(has_children("0::/task_0\n", "4194305\n"));
    assert_false(has_children("0::/task_0\n", ""));
}

static void the_profiler_is_no_child(void **state)
{
    int ends[2];
    char own[16], others[16];
    assert_int_equal(pipe(ends), 0);
    prctl(PR_GET_NAME, own);
    prctl(PR_SET_NAME, "dwm-profiler");
    pid_t profiler = fork();
    if (profiler == 0) {
        close(ends[1]);
        _exit(read(ends[0], own, 1) != 0);
    }
    prctl(PR_SET_NAME, own);
    snprintf(others, sizeof others, "%d\n", profiler);
    bool waits = has_children("0::/task_0\n", others);
    close(ends[0]);
    close(ends[1]);
    waitpid(profiler, NULL, 0);
    assert_false(waits);
}

static void others_in_any_other_cgroup_are_not(void **state)
{
    assert_false(has_children("0::/\n", "4194305\n"));
    assert_false(has_children("2:cpuacct:/task_0\n0::/\n", "4194305\n"));
}

static void a_cgroup_that_cannot_be_read_holds_nothing_up(void **state)
{
    assert_false(has_children("0::/hidden/task_0\n", "4194305\n"));
}

int main(void)
{
    if (!mkdtemp(root) || chdir(root) != 0)
        return 1;
    for (size_t i = 0; i < TREE_SIZE; i++)
        if (TREE[i][strlen(TREE[i]) - 1] == '/')
            mkdir(TREE[i], S_IRWXU);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(others_in_the_tasks_cgroup_are_its_children),
        cmocka_unit_test(the_profiler_is_no_child),
        cmocka_unit_test(others_in_any_other_cgroup_are_not),
        cmocka_unit_test(a_cgroup_that_cannot_be_read_holds_nothing_up),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    for (size_t i = TREE_SIZE; i-- > 0;)
        remove(TREE[i]);
    remove(root);
    return failed;
}
