# Shared=yes: what the kernel is told, and what it then gives a job and an owner on one real core.
# check: alone
# shellcheck disable=SC2016 # the nodes expand their own variables

load helpers

SPIN='while :; do :; done'
# A job that tries all that a user can to get its priority back.
GREEDY='renice -n 0 -p $$; chrt --other --pid 0 $$; chrt --fifo --pid 1 $$; ulimit -e 40; echo $$ >job.pid; '$SPIN

setup_file() {
	local all
	all=$(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
	export CORE=${all%%[,-]*}
	taskset -pc "$CORE" $BASHPID >/dev/null
	# The jobs must start in DWM's own cgroup. tests/vm/owners.bats has them in Slurm's.
	unset DWM_SANDBOX_CGROUPS
	cluster_up --dwm-conf 'NodeName=n[1-2] Speed=1' --dwm-conf 'NodeName=n1 Speed=2 Shared=yes' n1:max n2:max
	taskset -pc "$all" $BASHPID >/dev/null
	export CPU=/sys/fs/cgroup
	[ -e $CPU/cgroup.controllers ] || CPU+=/cpu
}

setup() {
	wait_until 30 figure_is n1 'owner | tojson' '. == "away"'
}

teardown() {
	show_logs_on_failure
	[ -z "${owner:-}" ] || kill "$owner"
	cancel_all_jobs
	rm -f ./*.pid
}

# move PID GROUP: within n1's CPU hierarchy.
move() {
	on --root n1 sh -ec 'cd "$0"; for name in $(echo "$2" | tr / " "); do
		[ ! -e cgroup.controllers ] || echo +cpu >cgroup.subtree_control
		mkdir -p "$name"; cd "$name"; done; echo "$1" >cgroup.procs' "$CPU" "$@"
}

start_owner() {
	spawn on n1 taskset -c "$CORE" sh -c "echo \$\$ >owner.pid; $SPIN"
	owner=$!
	wait_until 30 test -s owner.pid
	[ -z "${1:-}" ] || move "$(<owner.pid)" "$1"
}

start_job() {
	user sbatch --quiet -w n1 --output=/dev/null "$@" --wrap "setsid -w bash -c '$GREEDY'"
	wait_until 30 test -s job.pid
}

# As Slurm's own cgroup plugins do.
move_job_to_slurms_group() {
	group=slurm/uid_1/job_1/step_batch
	[ "$CPU" != /sys/fs/cgroup ] || group=system.slice/slurmstepd.scope/job_1/step_batch/user
	move "$(<job.pid)" $group/task_0
}

# The job's CPU time in percent of the owner's, while the owner gets two seconds.
jobs_percent() {
	on n1 bash -c 'ran() { read -r ns _ <"/proc/$(<"$1.pid")/schedstat"; echo "$ns"; }
		job=$(ran job) owner=$(ran owner)
		until (($(ran owner) - owner > 2000000000)); do sleep 0.5; done
		echo $((100 * ($(ran job) - job) / ($(ran owner) - owner)))'
}

assert_job_yields() {
	wait_until 30 figure_is n1 'owner | tojson' '. == "busy"'
	percent=$(jobs_percent)
	((percent < 10)) || fail "the job got $percent% of what the owner did"
}

# is_throttled GROUP: seen from outside, since a command on the node would be an owner's.
is_throttled() {
	grep -qs '^[0-9]' "/proc/$(<"$STATE/hosts/n1.pid")/root$CPU/$1"/cpu.{max,cfs_quota_us}
}

is_free() {
	! is_throttled "$1"
}

@test "every job on a shared node has the lowest priorities, whatever node it claims to be on" {
	show='echo $(nice) $(chrt -p $$ | grep -o "SCHED_[A-Z]*") $(ionice) $(cat /proc/self/oom_score_adj)'
	assert_equal "$(SLURMD_NODENAME=n2 user srun --dwm=off -w n1 sh -c "$show")" '19 SCHED_IDLE idle 1000'
	assert_contains "$(user srun -w n2 sh -c "$show")" '0 SCHED_OTHER'
	assert_lacks "$(on n1 sh -c 'cat /proc/$(pgrep -ox slurmd)/cgroup')" dwm-jobs
}

@test "a job that starts in the owner's cgroup yields, and cannot undo that" {
	start_job
	assert_contains "$(on n1 chrt -p "$(<job.pid)")" SCHED_IDLE
	start_owner
	assert_job_yields
	assert_lacks "$(on n1 sh -c 'cat /proc/$(pgrep -nx slurmstepd)/cgroup')" dwm-jobs
}

@test "a task epilog is put behind the owner too" {
	printf '#!/bin/sh\nuntil chrt -p $$ | grep -q IDLE && grep -q dwm-jobs /proc/$$/cgroup; do sleep 0.1; done; touch caught\n' >epilog
	chmod +x epilog
	user timeout 20 srun -w n1 --task-epilog="$WORK/epilog" true
	[ -e caught ]
}

@test "a job yields to an owner in another slice" {
	start_job --dwm
	start_owner user.slice/user-1000.slice
	assert_job_yields
}

@test "a job in Slurm's own cgroup is throttled for as long as the owner works" {
	start_job
	move_job_to_slurms_group
	# The commands above ran outside Slurm, so on a slow node they were a busy owner.
	wait_until 30 is_free "$group"
	start_owner user.slice/user-1000.slice
	assert_job_yields
	is_throttled "$group"
	kill "$owner"
	owner=
	wait_until 30 is_free "$group"
}

@test "placement avoids a node while its owner is busy" {
	wait_until 30 is_placed n1 --dwm
	start_owner
	wait_until 30 figure_is n1 'owner | tojson' '. == "busy"'
	is_placed n2 --dwm
	cancel_all_jobs
	assert_contains "$(user srun --dwm true 2>&1)" 'n1 (its owner is busy)'
	assert_contains "$(user sdwm nodes)" 'its owner is busy'
}

@test "the throttle is lifted when the agent freezes or is killed, and set again when it is back" {
	start_job
	move_job_to_slurms_group
	start_owner
	wait_until 30 is_throttled "$group"
	mapfile -t agents < <(on n1 pgrep -x dwm-agent | tac)
	on --root n1 kill -STOP "${agents[@]}"
	wait_until 30 is_free "$group"
	on --root n1 kill -CONT "${agents[@]}"
	wait_until 30 is_throttled "$group"
	on --root n1 kill -KILL "${agents[@]}"
	# Sooner than the 10 s of silence after which dwm-lift acts anyway.
	wait_until 8 is_free "$group"
	wait_until 8 is_free dwm-jobs
	sandbox restart n1
	wait_until 30 is_throttled "$group"
}

@test "a new agent lifts what was left, also once the node is no longer shared" {
	start_job
	start_owner
	wait_until 30 is_throttled dwm-jobs
	mapfile -t ours < <(on n1 pgrep -x 'dwm-(agent|lift)' | tac)
	# So that none of them sees another die.
	on --root n1 kill -STOP "${ours[@]}"
	on --root n1 kill -KILL "${ours[@]}"
	is_throttled dwm-jobs
	echo 'NodeName=n1 Shared=no' >>"$STATE/etc/dwm.conf"
	sandbox restart n1
	wait_until 30 is_free dwm-jobs
	assert_no_node_drained
}
