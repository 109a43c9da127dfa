# SPDX-License-Identifier: GPL-2.0-or-later
# From the agents' own measurements to the nodes that a job gets. Nothing here tells DWM a speed.
# check: alone
# shellcheck disable=SC2016,SC2154 # the nodes expand their own variables; bats sets stderr

load helpers

setup_file() {
	cluster_up --dwm-conf ReportInterval=2 n1:10 n2:10 n3:20 n4:40
	wait_for_speeds
}

teardown() {
	show_logs_on_failure
	((${#owners[@]} == 0)) || kill "${owners[@]}"
	cancel_all_jobs
}

start_owner() {
	spawn on "$1" sh -c 'while :; do :; done'
	owners+=($!)
}

agents_on() {
	on --root "$1" ps -o pid= -C dwm-agent | xargs
}

# set_quota NODE PERCENT
set_quota() (
	# shellcheck disable=SC2034 # for cgroup.bash
	name=$DWM_SANDBOX
	# shellcheck source=contrib/lib/cgroup.bash
	. "$TOP/contrib/lib/cgroup.bash"
	cgroup_detect
	cgroup_limit "$@"
)

# has_agents NODE COUNT: a benchmark is one more while it runs.
has_agents() {
	[ "$(agents_on "$1" | wc -w)" = "$2" ]
}

@test "the speeds are in the ratio of the quotas" {
	user sdwm nodes --json | jq -e '
		[.nodes, [1, 1, 2, 4]] | transpose | map(.[0].speed / .[1]) | (add / length) as $unit
		| all(. / $unit - 1 | fabs < 0.15)' || fail "$(user sdwm nodes)"
	run user sdwm nodes
	[[ ${lines[4]} =~ ^n4\ +[0-9.]+\ +100%\ +0\.0\ +100%\  ]]
}

@test "sdwm bench on a node gives what its agent reports" {
	measured=$(on n4 sdwm bench --json | jq .speed)
	figure_is n4 speed "$measured / . | . > 0.7 and . < 1.4" || fail "$measured" "$(user sdwm nodes)"
}

@test "jobs get the fastest nodes, and the report names those passed over" {
	wait_until 40 figure_is n4 load '. == 0'
	run --separate-stderr user srun --dwm -N1 hostname
	assert_equal "$output" n4
	assert_contains "$stderr" 'placed by "fast" on 1 of 4 nodes'
	assert_contains "$stderr" 'passed over: n3 (speed '
	assert_equal "$(placed --dwm -N2)" 'n[3-4]'
}

@test "a job's own processes are not load" {
	user sbatch --quiet -w n4 --output=/dev/null --wrap 'for i in 1 2 3; do (while :; do :; done) & done; wait'
	# Once n3 shows a load that began later, n4 has had as many looks.
	start_owner n3
	wait_until 40 figure_is n3 load '. > 0.8'
	start_owner n3
	wait_until 40 figure_is n3 load '. > 1.7'
	assert_equal "$(figure n4 load)" 0
}

@test "three busy loops outside Slurm send a job to the next node, and the report says why" {
	wait_until 40 figure_is n3 load '. == 0'
	for _ in 1 2 3; do start_owner n4; done
	wait_until 40 figure_is n4 load '. > 2.6 and . < 3.4'
	run --separate-stderr user srun --dwm -N1 hostname
	assert_equal "$output" n3
	[[ $stderr =~ n4\ \([23]\.[0-9]\ CPUs\ of\ local\ load\ leave\ 2[0-9]%\) ]] || fail "$stderr"
	kill "${owners[@]}"
	owners=()
	wait_until 40 is_placed n4 --dwm -N1
}

@test "the agent ends with slurmd, and a new slurmd starts one that remembers the speed" {
	sandbox stop n1
	wait_until 40 has_agents n1 0
	sed -i -E '2,$s/mixed=[^ ]+/mixed=0.0625/' "$STATE/spool/n1/dwm-benchmarks.n1"
	sandbox start n1
	wait_until 40 figure_is n1 speed '. == 0.0625'
	# One watches the node, and the other restarts that one.
	wait_until 40 has_agents n1 2
}

@test "an idle node is measured again, without root, and flagged when it has become slower" {
	assert_equal "$(figure n4 degraded)" false
	speed=$(figure n4 speed)
	echo 'BenchmarkInterval=1' >>"$STATE/etc/dwm.conf"
	wait_until 40 on n4 pgrep -u nobody -x dwm-agent
	set_quota n4 15
	wait_until 40 figure_is n4 degraded .
	figure_is n4 speed ". < 0.8 * $speed"
	assert_contains "$(user sdwm nodes)" 'degraded: it used to score'
}

@test "with the agents stopped, jobs start as under stock Slurm, and the report says so" {
	for node in n1 n2 n3 n4; do
		read -r supervisor _ < <(agents_on $node)
		on --root $node kill -KILL "$supervisor"
		wait_until 40 has_agents $node 0
	done
	user srun --dwm -N4 true
	for node in n1 n2 n3 n4; do
		wait_until 30 figure_is $node speed '. == null'
	done
	run --separate-stderr user srun --dwm -N1 hostname
	assert_equal "$output" n1
	assert_contains "$stderr" 'no node has a fresh report'
	assert_contains "$(user sdwm nodes)" 'its reports have stopped'
	assert_no_node_drained
}
