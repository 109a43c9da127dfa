# SPDX-License-Identifier: GPL-2.0-or-later
# The brokers' life in a step: when they start, what they report, and that nothing outlives them.
# shellcheck disable=SC2016,SC2154 # tasks expand their own variables; bats sets stderr

load helpers
load neighbour

setup_file() {
	cluster_up --dwm-conf 'NodeName=n1 Speed=0.5' --dwm-conf 'NodeName=n2 Speed=2' n1:40 n2:40
	cc -o squares "$BATS_TEST_DIRNAME/programs/squares.c" -I"$PREFIX/include" -L"$PREFIX/lib" -ldwm \
		-Wl,-rpath,"$PREFIX/lib"
	echo 'touch "started.$SLURM_JOB_ID.$SLURMD_NODENAME"; sleep 600 & sleep 600' | sed p >endless.txt
	wait_for_speeds
}

teardown() {
	show_logs_on_failure
	remove_neighbour
	cancel_all_jobs
	rm -f started.*
}

# The owner of each broker on each node, as the step's own tasks see it.
brokers() {
	user srun -N2 "$@" sh -c '
		[ "$SLURM_LOCALID" = 0 ] || exit 0
		[ -z "$DWM_BROKER" ] || timeout 10 sh -c "until pgrep -r D,R,S -x dwm-broker >/dev/null; do :; done"
		echo "$SLURMD_NODENAME:$(pgrep -r D,R,S -x dwm-broker | xargs -r ps -o user= -p)"' | sort | xargs
}

# What a step could leave on a host: the user's processes and files, brokers' sockets, and shared memory.
leftovers() {
	local host
	for host in ctl n1 n2; do
		on --root "$host" sh -c '
			ps -o pid=,args= -u alice
			grep -h @dwm- /proc/net/unix
			awk -v uid="$(id -u alice)" "\$8 == uid" /proc/net/tcp*
			find /dev/shm /tmp -mindepth 1 -user alice
			tail -n +2 /proc/sysvipc/shm' || echo "cannot look at $host"
	done
}

is_clean() {
	[ -z "$(leftovers)" ]
}

assert_nothing_remains() {
	wait_until 30 queue_is_empty
	wait_until 30 is_clean || fail "$(leftovers)"
	assert_no_node_drained
}

both_commands_started() {
	[ "$(find . -name 'started.*' | wc -l)" = 2 ]
}

# Starts a step that would never end, and sets SRUN.
start_endless_step() {
	spawn in srun --dwm -N2 "$@" sdwm run endless.txt 2>"$BATS_TEST_TMPDIR/err"
	SRUN=$!
	wait_until 30 both_commands_started
}

assert_step_fails_saying() {
	local status=0
	wait "$SRUN" || status=$?
	((status != 0)) || fail "srun exited 0"
	assert_contains "$(<"$BATS_TEST_TMPDIR/err")" "$1"
}

@test "--dwm starts one broker on each node, as the user" {
	assert_equal "$(brokers --dwm --ntasks-per-node=1)" "n1:alice n2:alice"
	assert_equal "$(brokers --dwm --ntasks-per-node=2)" "n1:alice n2:alice"
}

@test "a step without --dwm, or with --dwm=off, has no broker and no report" {
	assert_equal "$(brokers 2>&1 | without_chatter -)" "n1: n2:"
	assert_equal "$(brokers --dwm=off --dwm-report=off.json 2>&1 | without_chatter -)" "n1: n2:"
	[ ! -e off.json ]
}

@test "steps inherit an #SBATCH --dwm line, and can opt out" {
	cat >job.sh <<-'END'
		#!/bin/sh
		#SBATCH --dwm -N2
		echo "batch:$DWM_SPEED"
		srun sh -c 'echo "inherited:$DWM_SPEED"' | sort
		srun --dwm=off sh -c 'echo "off:$DWM_SPEED"'
	END
	user sbatch --wait --output=job.out --error=job.err job.sh
	assert_equal "$(xargs <job.out)" "batch: inherited:0.5 inherited:2 off: off:"
	assert_equal "$(grep -c '^dwm: job' job.err)" 1
}

@test "steps inherit salloc's flags, and keep each other's reports" {
	user salloc --dwm-report=kept.json -N2 sh -c 'srun true && srun true'
	assert_equal "$(jq .step kept*.json | sort | xargs)" "0 1"
}

@test "each task gets its node's speed, also with --export=NONE" {
	run -0 --separate-stderr user srun --dwm -N2 -n4 --export=NONE /bin/sh -c 'echo "$SLURMD_NODENAME=$DWM_SPEED"'
	assert_equal "$(sort <<<"$output" | xargs)" "n1=0.5 n1=0.5 n2=2 n2=2"
}

@test "a program that never calls libdwm gets a report, on standard error" {
	run -0 --separate-stderr user srun --dwm -N2 echo hello
	assert_equal "$output" $'hello\nhello'
	assert_contains "$stderr" 'placed by "fast" on 2 of 2 nodes; step 0'
	assert_equal "$(awk '$2 ~ /^n[12]$/ { print $2, $3, $4 }' <<<"$stderr" | sort | xargs)" "n1 1 25% n2 1 100%"
}

@test "the report can be saved as JSON or text, or silenced" {
	local job
	job=$(user srun --dwm-report=r-%j.%s.json -N2 printenv SLURM_JOB_ID | uniq)
	assert_equal "$(jq -c '[.job, .step, .policy, .wireup, (.nodes[] | [.name, .tasks, .speed, .items])]' "r-$job.0.json")" \
		"[$job,0,\"fast\",\"none\",[\"n1\",1,0.5,null],[\"n2\",1,2,null]]"
	run -0 user srun --dwm-report=r.txt -N2 true
	assert_equal "$(<r.txt)" "$output"
	assert_equal "$(user srun --dwm-report=none -N2 true 2>&1 | without_chatter -)" ""
}

@test "brokers meet through PMIx where there is one, and else through the root" {
	assert_equal "$(user srun --dwm-report=pmix.json --mpi=pmix -N2 -n4 ./squares 1000)" 332833500
	assert_equal "$(jq -c '[.wireup, .items]' pmix.json)" '["pmix",1000]'
	assert_equal "$(user srun --dwm-report=none.json --mpi=none -N2 -n4 ./squares 1000)" 332833500
	assert_equal "$(jq -c '[.wireup, .items]' none.json)" '["root",1000]'
	assert_nothing_remains
}

@test "one step can run several libdwm programs in turn" {
	run -0 --separate-stderr user srun --dwm -N2 -n3 sh -c './squares 0 && ./squares 4 && ./squares 100000'
	assert_equal "$(xargs <<<"$output")" "0 14 333328333350000"
}

@test "a rank that never calls dwm_init fails the program instead of hanging it" {
	run ! user srun --dwm --mpi=pmix -N2 sh -c '[ "$SLURM_PROCID" = 1 ] || exec ./squares 10'
	assert_contains "$output" "rank 1 on n2 ended before the program had finished"
	assert_nothing_remains
}

@test "ranks that disagree about a loop are told so" {
	run ! user srun --dwm -N2 sh -c './squares "1$SLURM_PROCID"'
	assert_contains "$output" "ranks disagree"
}

@test "a failing program keeps its exit status, and leaves nothing" {
	run -7 user srun --dwm -N2 sh -c 'exit 7'
	assert_contains "$output" "dwm: job "
	assert_nothing_remains
}

@test "brokers survive a signal that the program survives" {
	spawn in srun --dwm -N2 sh -c 'trap "exec ./squares 4" USR1; ./squares 0 >/dev/null
		touch "started.$SLURM_PROCID"; while :; do sleep 0.1; done' >signalled.out
	local srun=$!
	wait_until 30 both_commands_started
	on n1 sh -c 'kill -USR1 $(ps -o pid= -C dwm-broker)'
	user scancel --signal=USR1 --user=alice
	wait "$srun"
	assert_equal "$(<signalled.out)" 14
}

@test "Ctrl-C leaves nothing" {
	start_endless_step --disable-status
	assert_contains "$(leftovers)" dwm-broker
	kill -INT "$SRUN"
	assert_step_fails_saying "the work is incomplete"
	assert_nothing_remains
}

@test "scancel leaves nothing" {
	start_endless_step --mpi=pmix
	user scancel --user=alice
	assert_step_fails_saying "the work is incomplete"
	assert_nothing_remains
}

@test "a killed srun leaves nothing" {
	start_endless_step
	user sh -c 'kill -KILL $(ps -o ppid= -C dwm-broker)'
	wait "$SRUN" || true
	assert_nothing_remains
}

@test "the loss of rank 0's broker fails the step, and leaves nothing" {
	start_endless_step --no-kill
	on n1 sh -c 'kill -KILL $(ps -o pid= -C dwm-broker)'
	assert_step_fails_saying "2 of the commands undone"
	assert_nothing_remains
}

@test "a step whose tasks exit 0 but whose work is not whole fails, and other plugins still clean up" {
	add_neighbour
	run -1 user srun --dwm -N2 sh -c '[ "$SLURM_PROCID" = 1 ] || ./squares 10; true'
	assert_contains "$output" "rank 1 on n2 ended before the program had finished"
	assert_contains "$output" "the neighbour has cleaned up"
}

has_no_broker() {
	has_no_process "$1" --runstates D,R,S --exact dwm-broker
}

# Under srun --wait-for-children, slurmstepd tells of the task's end only once the broker has gone.
@test "a broker leaves when its task has ended, without word from slurmstepd" {
	spawn in srun --dwm -w n1 sh -c 'echo $PPID >started.stepd; until [ -e started.stop ]; do sleep 0.1; done'
	local srun=$! left=true
	wait_until 30 test -s started.stepd
	wait_until 30 on n1 pgrep --runstates D,R,S --exact dwm-broker
	on --root n1 sh -c 'kill -STOP $(cat started.stepd)'
	touch started.stop
	wait_until 30 has_no_broker n1 || left=false
	on --root n1 sh -c 'kill -CONT $(cat started.stepd)'
	wait "$srun"
	$left
}

@test "Inject=always gives brokers to a step without flags, but not to --dwm=off" {
	echo Inject=always >>"$STATE/etc/dwm.conf"
	local plain off
	plain=$(brokers) off=$(brokers --dwm=off)
	sed -i /^Inject=/d "$STATE/etc/dwm.conf"
	assert_equal "$plain" "n1:alice n2:alice"
	assert_equal "$off" "n1: n2:"
}

@test "a report file that cannot be written does not hold srun" {
	user mkfifo stuck
	run -0 user timeout -s KILL 40 srun --dwm-report=stuck true
	assert_contains "$output" 'cannot write the report to stuck'
}

@test "jobs that run at once and name one report file each keep theirs" {
	user sbatch --quiet --array=1-4 --output=/dev/null --dwm-report=array.json \
		--wrap='srun sh -c "touch began.\$SLURM_JOB_ID; until [ \$(ls began.* | wc -l) = 4 ]; do sleep 0.1; done"'
	wait_until 40 queue_is_empty
	assert_equal "$(jq .job array*.json | sort -u | wc -l)" 4
}

@test "so do an array's tasks that run one after another, which are named as squeue names them" {
	local job
	job=$(user sbatch --parsable --array=1-3%1 --job-name=a/b --output=/dev/null --dwm-report=turns.txt \
		--wrap='srun true; srun --dwm-report=%x-%A_%a.json true')
	wait_until 60 queue_is_empty
	assert_equal "$(awk '$2 == "job" { print $3 }' turns*.txt | sort | xargs)" "${job}_1 ${job}_2 ${job}_3"
	assert_equal "$(jq -r .id "a_b-${job}_2.json")" "${job}_2"
}
