# SPDX-License-Identifier: GPL-2.0-or-later
# Load counts by its weight and its affinity. The cluster has two cores.
# check: alone
# shellcheck disable=SC2016 # the nodes expand their own variables

load helpers

setup_file() {
	local all
	all=$(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
	read -r FIRST SECOND _ < <(python3 -c 'import os
cores = {open(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read(): cpu for cpu in os.sched_getaffinity(0)}
print(*cores.values())')
	export FIRST SECOND
	[ -n "$SECOND" ] || skip 'needs two cores'
	taskset -pc "$FIRST,$SECOND" $BASHPID >/dev/null
	# With Slurm's cgroups, jobs and owners are in different groups, where nice does not count.
	unset DWM_SANDBOX_CGROUPS
	cluster_up --dwm-conf ReportInterval=1 --dwm-conf 'NodeName=n[1-3] Speed=1' --dwm-conf 'NodeName=n1 Shared=yes' \
		--node-conf 'n1 CPUs=2' n1:max n2:max n3:20
	taskset -pc "$all" $BASHPID >/dev/null
}

teardown() {
	show_logs_on_failure
	owners_leave
	cancel_all_jobs
}

# owner_comes NODE CPUS [COMMAND...]
owner_comes() {
	spawn on "$1" taskset -c "$2" "${@:3}" sh -c 'while :; do :; done'
	owners+=($!)
}

owners_leave() {
	((${#owners[@]} == 0)) || kill "${owners[@]}"
	owners=()
}

has_load() {
	figure_is "$1" load ". != null and (. - $2 | fabs) < 0.25"
}

owner_is() {
	[ "$(figure n1 owner)" = "$1" ]
}

@test "niced and idle threads are next to no load beside an ordinary one" {
	owner_comes n2 "$FIRST,$SECOND" nice -n 19
	owner_comes n2 "$FIRST,$SECOND" chrt --idle 0
	owner_comes n2 "$FIRST,$SECOND"
	wait_until 30 has_load n2 1
	kill "${owners[2]}"
	unset 'owners[2]'
	wait_until 30 has_load n2 0
}

@test "a niced thread takes half of a quota that it can draw on from another CPU" {
	owner_comes n3 "$SECOND" nice -n 19
	owner_comes n3 "$SECOND" nice -n 19
	wait_until 30 has_load n3 1
	wait_until 30 figure_is n3 usable '. > 0.44 and . < 0.56'
}

@test "two niced loops on one CPU of two are no busy owner and kill no command, but a real owner is" {
	owner_comes n1 "$SECOND" nice -n 19
	owner_comes n1 "$SECOND" nice -n 19
	wait_until 30 has_load n1 1
	wait_until 30 owner_is away
	wait_until 30 figure_is n1 usable '. > 0.9'
	# The other node runs out of work at once, so it would take over a command that counted as stuck.
	for _ in 1 2 3 4; do
		echo 'echo >>"began.$SLURMD_NODENAME"; [ "$SLURMD_NODENAME" != n1 ] || sleep 3; echo >>"ended.$SLURMD_NODENAME"'
	done | sed 's/^/until [ $SLURMD_NODENAME = n1 -o -e began.n1 ]; do sleep 0.1; done; /' >commands
	user salloc --quiet -w n1,n2 sdwm run commands
	assert_equal "$(cat began.* | wc -l) $(wc -l <ended.n1)" "4 $(wc -l <began.n1)"
	owner_comes n1 "$FIRST"
	wait_until 30 owner_is busy
}
