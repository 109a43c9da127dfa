# SPDX-License-Identifier: GPL-2.0-or-later
# The brokers and workers that the runs of one job share.
# shellcheck disable=SC2016 # scripts expand their own variables

load helpers
load run_job

setup_file() {
	printf '#!/bin/sh\n[ -z "$MODULES" ] || echo "export MODULES=site:$MODULES"\n' | install /dev/stdin "$BATS_FILE_TMPDIR/prolog"
	name_cluster
	cluster_up --conf "TaskProlog=$STATE/etc/prolog" --etc "$BATS_FILE_TMPDIR/prolog" \
		--dwm-conf 'NodeName=DEFAULT Speed=1' --conf TaskPlugin=task/affinity --node-conf 'n[1-2] CPUs=2' n1:max n2:max
	install_waits
}

# The user's processes on a node, one to a line, with the fields of "ps -o".
processes() {
	on --root "$1" ps -u alice -o "$2" --no-headers || [ $? = 1 ]
}

nothing_remains() {
	[ -z "$(processes n1 args)$(processes n2 args)" ]
}

@test "later runs use the first one's step, and each has its own folder, environment, limits, log and status" {
	batch --dwm-report=none <<-'END'
		look='meet ../met.$WHO 4; echo $WHO ${ONLY_A-unset} ${PWD##*/} $(umask) $(ulimit -n) $(nice) $SLURM_STEP_ID; : {}'
		mkdir a b
		(cd a; umask 077; ulimit -n 300; WHO=a ONLY_A=1 nice -n 5 sdwm run --joblog log "$look" ::: 1 2 3 4)
		(cd b; umask 022; ulimit -n 400; WHO=b sdwm run --joblog log "$look; [ {} -gt 2 ]" ::: 1 2 3 4) || echo "status $?"
		sdwm run ::: true
		squeue --noheader --steps --format=%i | grep -v 'batch\|extern' >steps
	END
	assert_equal "$(cut -d' ' -f1-6 out | uniq -c | xargs)" "4 a 1 a 0077 300 5 4 b unset b 0022 400 0 1 status 2"
	assert_equal "$(cut -d. -f2 steps)" 0
	assert_equal "$(cut -f7 a/log b/log | sort | xargs)" "0 0 0 0 0 0 1 1 Exitval Exitval"
}

@test "what a prolog has made of the first run's variable does not reach a run that lacks it" {
	batch --dwm-report=none <<-'END'
		MODULES=first sdwm run ::: true
		sdwm run ::: 'echo ${MODULES-unset}'
	END
	assert_equal "$(<out)" unset
}

@test "each run has its own report" {
	batch --dwm-report=r.json <<-'END'
		sdwm run true ::: 1 2 3
		sdwm run true ::: 1 2 3 4 5
	END
	assert_equal "$(jq -c '[.run, ([.nodes[].items] | add)]' r*.json | sort | xargs)" "[1,3] [2,5]"
}

@test "runs at once share the slots, and never overbook one" {
	batch --dwm-report=none <<-'END'
		hold='mkdir busy.$PPID.$SLURMD_NODENAME; meet met.{} 1; await "[ -e met.a -a -e met.b -a -e met.c ]"; sleep 0.02;
			rmdir busy.$PPID.$SLURMD_NODENAME; echo $PPID.$SLURMD_NODENAME >>workers; echo {}'
		for who in a b c; do
			yes $who | head -n 30 | sdwm run -j1 "set -e; $hold" >$who &
			pids+=($!)
		done
		for pid in "${pids[@]}"; do wait $pid; done
		for who in d e f; do
			yes $who | head -n 30 | sdwm run "set -e; $hold" >$who &
			more+=($!)
		done
		for pid in "${more[@]}"; do wait $pid; done
	END
	assert_equal "$(cat a b c d e f | uniq -c | xargs)" "30 a 30 b 30 c 30 d 30 e 30 f"
	assert_equal "$(sort -u workers | wc -l)" 4
}

@test "a run that comes second does not wait for the end of a long list" {
	batch --dwm-report=none <<-'END'
		seq 100000 | sdwm run 'touch begun; [ -e second ] || sleep 0.1; : {}' & long=$!
		await '[ -e begun ]'
		timeout 30 sdwm run true ::: 1 2 3
		kill -0 $long
		kill $long
	END
}

@test "the recipes of make -j run at once" {
	printf 'all: 1 2 3 4\n1 2 3 4:\n\t@sdwm run ::: "meet met 4; echo $@"\n' >Makefile
	batch --dwm-report=none <<<'make -j4'
	assert_equal "$(sort out | xargs)" "1 2 3 4"
}

@test "a killed run's commands end, and the other runs go on" {
	batch --dwm-report=none <<-'END'
		sdwm run 'exec flock held.{} sh -c "meet met 3; sleep 999"' ::: 1 2 & victim=$!
		sdwm run ::: 'meet met 3; await "[ -e killed ]"; echo whole' & other=$!
		meet met 4
		kill -KILL $victim
		await 'flock -n held.1 true && flock -n held.2 true'
		touch killed
		wait $other
		sdwm run 'meet again 4; : {}' ::: 1 2 3 4
	END
	assert_equal "$(<out)" whole
}

@test "the script's own srun does not wait for them, and neither does a command's" {
	batch --dwm-report=none <<-'END'
		timeout 40 sdwm run 'srun --exclusive -N1 -n1 sh -c "meet met 4; echo {}"' ::: 1 2 3 4
		timeout 40 srun --exclusive echo 5
	END
	assert_equal "$(sort out | xargs)" "1 2 3 4 5 5 5 5"
}

@test "what a command leaves in the background lives until the job ends" {
	batch --dwm-report=none <<-'END'
		sdwm run 'meet met 4; seq 5 > >(await "[ -e go ]"; echo noise; cat >file.{}); sleep 999 &' ::: 1 2 3 4
		sdwm run --timeout 1 ::: 'sleep 999' || true
		touch go
		await '[ $(cat file.* 2>/dev/null | wc -l) = 20 ]'
	END
	wait_until 30 nothing_remains
}

@test "a later command's timeout spares it, even if it is orphaned meanwhile, and the wait for it is told but not reported" {
	batch --dwm-report=r.json -N1 -n1 <<-'END'
		sdwm run ::: '(await "[ -e begun ]"; (await "[ -e go ]"; touch late) &) &' 2>first
		sdwm run --timeout 2 ::: 'touch begun; sleep 999' || touch begun go
		await '[ -e late ]'
	END
	assert_contains "$(<first)" 'still run in the background'
	jq -e '.elapsed_s < .work_s + 5' r.json
}

@test "a run waits a moment for what is left in the background, since its end may be the job's" {
	batch --dwm-report=none <<<"sdwm run 'seq 5 2>/dev/null > >(sleep 1; cat >file.{})' ::: 1 2 3 4"
	assert_equal "$(cat file.* | wc -l)" 20
}

# How often the brokers and workers of both nodes have been woken.
wakeups() {
	local node
	for node in n1 n2; do
		on --root $node sh -c 'for pid in $(pgrep -x "sdwm|dwm-broker"); do grep ctxt /proc/$pid/status; done'
	done | awk '{ sum += $2 } END { print NR, sum }'
}

sleep_through() {
	local before
	before=$(wakeups) && sleep "$1" && [ "$(wakeups)" = "$before" ] && [ "${before% *}" -gt 0 ]
}

@test "idle brokers and workers are never woken, and end with the job, even if one is stopped" {
	submit <<<'sdwm run true ::: 1 2 3 4; touch idle; await "[ -e go ]"'
	wait_until 30 test -e idle
	wait_until 20 sleep_through 4
	on n2 pkill -STOP -x dwm-broker
	touch go
	assert_job_succeeds
	wait_until 30 nothing_remains
	assert_no_node_drained
}

@test "they come back for the next run if a node's broker, the root, a worker or their step is killed" {
	submit --dwm-report=none <<-'END'
		for round in 0 1 2 3 4; do
			sdwm run "meet met.$round 4 && : {}" ::: 1 2 3 4
			touch idle.$round
			await "[ -e go.$round ]"
		done
	END
	local round=0 blow
	for blow in 'on n2 pkill -KILL -x dwm-broker' 'on n1 pkill -KILL -o -x dwm-broker' 'on n2 pkill -KILL -n -x sdwm' \
		cancel_steps; do
		wait_until 60 test -e idle.$round || fail "$(<err)"
		$blow
		wait_until 30 has_no_process n1 -x 'sdwm|dwm-broker'
		touch go.$((round++))
	done
	touch go.4
	assert_job_succeeds
}

cancel_steps() {
	user squeue --noheader --steps --format=%i | grep -v 'batch\|extern' | xargs "$SANDBOX" in scancel
}

@test "a run whose srun is killed says so, and keeps its report" {
	submit <<<"sdwm run 'meet met 4; touch busy; sleep 999; : {}' ::: 1 2 3 4 || echo \$?"
	wait_until 30 test -e busy
	on n1 pkill -KILL -o -x srun
	assert_job_succeeds
	assert_equal "$(<out)" 255
	assert_contains "$(<err)" '4 of the commands undone'
	assert_contains "$(<err)" 'placed by'
}

@test "a stopped worker is killed, with a word, and its command runs elsewhere" {
	DWM_SILENCE_TIMEOUT=3 batch <<<"timeout 60 sdwm run 'if mkdir once; then kill -STOP \$PPID; fi 2>/dev/null; echo {}' ::: 1 2 3 4 5 6"
	assert_equal "$(sort out | xargs)" "1 2 3 4 5 6"
	assert_contains "$(<err)" 'has been stopped for'
}

@test "what Slurm says of the workers reaches the run that is open, though another has started them" {
	batch --dwm-report=none <<-'END'
		sdwm run ::: true
		(await "grep -q 'srun: error:' /proc/$(pgrep -o -x srun)/fd/2"; touch said) &
		sdwm run ::: 'if mkdir once; then kill -KILL $(ps -o ppid= $PPID) $PPID; fi 2>/dev/null; await "[ -e said ]"' 2>second
	END
	assert_contains "$(<second)" 'srun: error:'
}

@test "a node's broker is a child of slurmstepd, and may run on all of its step's CPUs" {
	batch --dwm-report=none <<-'END'
		cat >look <<-'LOOK'
			cpus() { sed -n 's/^Cpus_allowed_list:\t//p' /proc/$1/status; }
			broker=$(pgrep -n -x dwm-broker)
			[ $SLURMD_NODENAME = n1 ] || echo $(cpus self) $(cpus $broker) $(ps -o comm= $(ps -o ppid= $broker))
		LOOK
		sdwm run 'meet met 4; bash look; : {}' ::: 1 2 3 4
	END
	assert_equal "$(sort out | xargs)" "0 0-1 slurmstepd 1 0-1 slurmstepd"
}

@test "commands, their environment and their output cross the network encrypted" {
	submit --dwm-report=none <<-'END'
		sdwm run true ::: 1; touch idle; await '[ -e go ]'
		WORD=secret-variable sdwm run 'meet met 4; echo secret-output-$((6 * 7)) {}' ::: 1 2 3 4
	END
	wait_until 30 test -e idle
	spawn on --root n2 sh -c 'exec strace -yy -s 100000 -e trace=%network,read,readv -o calls -p "$(pgrep -x dwm-broker)" 2>tracing'
	wait_until 30 grep -qs attached tracing
	touch go
	assert_job_succeeds
	for secret in secret-variable 'echo secret-output' secret-output-42; do
		assert_contains "$(grep '<UNIX' calls)" "$secret"
		assert_lacks "$(grep '<TCP' calls || echo "$secret")" "$secret"
	done
}

@test "the note about --no-kill comes once, and only for a long run of a job that lacks it" {
	local script='
		sdwm run true ::: 1 2 3 4
		echo short >&2
		for run in 1 2; do seq 4000 | sdwm run --halt now,success=120 "sleep 0.1; : {}" || true; done'
	batch --dwm-report=none <<<"$script"
	assert_equal "$(grep -o '^short\|with --no-kill on sbatch' err | xargs)" "short with --no-kill on sbatch"
	batch --dwm-report=none --no-kill <<<"$script"
	assert_lacks "$(<err)" no-kill
}
