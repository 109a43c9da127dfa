# SPDX-License-Identifier: GPL-2.0-or-later
# sdwm status, and the ways to a job's root.
# shellcheck disable=SC2016 # scripts expand their own variables

load helpers
load run_job

setup_file() {
	printf '#!/bin/sh\n[ "$SLURM_JOB_NAME" != sdwm-relay ] || echo "print Welcome"\n' |
		install /dev/stdin "$BATS_FILE_TMPDIR/prolog"
	name_cluster
	cluster_up --conf "TaskProlog=$STATE/etc/prolog" --etc "$BATS_FILE_TMPDIR/prolog" \
		--dwm-conf 'NodeName=DEFAULT Speed=1' --dwm-conf Inject=always --node-conf 'n[1-2] CPUs=2' n1:max n2:max
	install_waits
}

# start FLAG...: the script on standard input, which then stays until there is a file "end". Sets JOB.
start() {
	{ cat && echo 'touch ready; until [ -e end ]; do sleep 0.1; done'; } | submit --time=10 "$@"
	JOB=$(admin squeue --noheader --format=%A)
}

# status_is CONDITION [ARG...]: for jq.
status_is() {
	user sdwm status --json "${2:-$JOB}" >status.json && jq -e "$1" status.json >/dev/null
}

await_status() {
	wait_until 60 status_is "$@" || fail "$(cat status.json out err)"
}

steps() {
	admin squeue --noheader --steps --jobs="$JOB" --format=%j | grep -vx 'batch\|extern' | xargs
}

steps_are() {
	[ "$(steps)" = "$1" ]
}

@test "it shows a job's runs from the login node, also while a dispatcher is stopped, and after their end" {
	printf '#!/bin/sh\nexec python3 -c "import time; x = b\\"x\\" * (100 << 20); time.sleep(600)"\n' >large
	printf '#!/bin/sh\nseq 2000 >&2; printf "\\033]0;title\\007\\033[31mred \\377\\n" >&2; exit 3\n' >bad
	chmod +x large bad
	start --mem=1G --dwm-report=none <<-'END'
		sdwm run ::: true true ./bad || true
		sdwm run -j2 ::: ./large 'sleep 600' true true &
		echo $! >dispatcher
	END
	await_status '[.running[] | select(.peak_bytes > 100e6) | .command] == ["./large"] and (.running | length) == 2'
	assert_equal "$(jq -c '[.version, .job, .waiting, .done, .failed, (.running | map(.id) | sort)]' status.json)" \
		"[1,$JOB,2,2,1,[1,2]]"
	jq -e '.running | all(.run == 2 and .elapsed_s > 0 and (.node | test("^n[12]$")))' status.json
	assert_equal "$(jq -c '.failures[] | [.run, .id, .command, .exit_status, .stderr[-27:]]' status.json)" \
		'[1,3,"./bad",3,"\n2000\n\u001b]0;title\u0007\u001b[31mred ?\n"]'

	# The caller's variables describe another job, and JOBID is left out where there are none.
	output=$(user env SLURM_JOB_ID=999 SLURM_NTASKS=64 SLURM_MEM_PER_NODE=999999 SLURM_LABELIO=1 SRUN_CPUS_PER_TASK=9 \
		SQUEUE_PARTITION=none DWM_FLAGS=--dwm sdwm status "$JOB" 2>&1)
	assert_equal "${output%%$'\n'*}" "job $JOB: 2 done, 1 failed, 2 running, 2 waiting"
	assert_lacks "$output" dwm:
	assert_lacks "$output" Welcome
	output=$(user sdwm status)
	assert_contains "$output" '1:3  exit status 3 on n'
	assert_contains "$output" '| ?]0;title?red ?'

	run -1 other_user sdwm status "$JOB"
	assert_equal "$output" "sdwm: job $JOB is another user's"
	run -1 sandbox on --user bob n1 env SLURM_JOB_ID="$JOB" SLURM_CLUSTER_NAME=sandbox sdwm status
	assert_equal "$output" "sdwm: job $JOB is another user's"

	wait_until 60 test -e ready
	on n1 kill -STOP "$(<dispatcher)"
	await_status '.work[0].silent_s > 0 and (.running | length) == 2 and .done == 2'
	assert_contains "$(user sdwm status)" 'sdwm run may be stopped'
	on n1 kill -KILL "$(<dispatcher)"
	await_status '[.work[].state] == ["killed", "finished"] and .running == [] and .unfinished == 4 and .failed == 1'
	wait_until 60 steps_are sdwm
}

@test "it answers while a run is blocked on its output" {
	start --dwm-report=none <<-'END'
		sdwm run -j1 ::: true 'head -c 1000000 /dev/zero' true | sleep 600 &
	END
	await_status '.work[0].silent_s > 0 and .done + .running_count + .waiting == 3'
}

@test "it says that a job is pending, has run nothing, has ended or is unknown, and starts no brokers" {
	start --hold --dwm-report=r.json <<-'END'
		sdwm status >inside
	END
	run -1 user sdwm status "$JOB"
	assert_equal "$output" "sdwm: job $JOB is pending (JobHeldUser)"
	run -1 user sdwm status
	assert_equal "$output" 'sdwm: you have no running job'
	user scontrol release "$JOB"
	wait_until 60 test -e ready
	assert_equal "$(<inside)" "job $JOB has no commands to show
  runs that start as \"srun sdwm run\" or with DWM_LOCAL=1 are not shown
  if it runs \"sdwm join JOBID\", see \"sdwm status JOBID\""
	assert_equal "$(user sdwm status "$JOB" 2>&1)" "$(<inside)"
	status_is '[.waiting, .done, .failed, .running] == [0, 0, 0, []]'
	wait_until 60 steps_are ''
	touch end
	assert_job_succeeds
	assert_equal "$(echo r*.json) $(jq -c '[.launcher, any(.nodes[]; .other_work)]' r.json)" 'r.json ["script",false]'
	run -1 user sdwm status "$JOB"
	assert_equal "$output" "sdwm: job $JOB has ended (COMPLETED)"
	run -1 user sdwm status 4242
	assert_contains "$output" 'Slurm knows no job 4242'
	run -1 user sdwm status $'1,2\e'
	assert_contains "$output" '"1,2?" is not a job id'
	run -2 user sdwm status 1 2
}

@test "each task of an array has its own status" {
	array=$(user sbatch --parsable --array=1-2 --output=/dev/null --wrap \
		'seq $SLURM_ARRAY_TASK_ID | sdwm run true; touch ran.$SLURM_ARRAY_TASK_ID; sleep 600')
	wait_until 60 test -e ran.1 -a -e ran.2
	status_is '.done == 1' "${array}_1"
	status_is '.done == 2' "${array}_2"
	run -1 user sdwm status
	assert_contains "$output" 'you have 2 running jobs; name one of them:'
	assert_contains "$output" " ${array}_1"
}

@test "a root on the login node is reached by tasks, by commands, and from another job" {
	cat >script <<-'END'
		set -e
		sdwm run true ::: 1 2 3
		srun --dwm=off -N2 -n2 sh -c 'sdwm status --json | jq -c {done}' >tasks
		sdwm run ::: 'until sdwm status --json | tee command | grep -q until; do :; done'
		srun --dwm=off --overlap -N1 -n1 -w n2 env -u SLURM_CLUSTER_NAME sdwm status --json >shell
		sbatch --quiet --wait --output=other --wrap "sdwm status --json $SLURM_JOB_ID"
	END
	user salloc --quiet -N2 -n2 --dwm-report=none bash script
	assert_equal "$(jq .done tasks command shell other | xargs)" '3 3 3 4 4'
}

@test "a watch uses one step, follows the terminal's size, and ends with Ctrl-C or with the job" {
	start --dwm-report=none <<-'END'
		until [ -e go ]; do sleep 0.1; done
		sdwm run "echo a long line of errors for a narrow terminal {} >&2; false" ::: $(seq 40) || true
	END
	wait_until 60 bash -c "'$SANDBOX' in squeue --noheader --states=running | grep -q ."
	spawn in sh -c 'exec sdwm status --watch --json >log 2>said'
	local watcher=$!
	wait_until 60 test -s log
	first=$(admin squeue --noheader --steps --format='%i %j' | grep relay)
	user srun --dwm=off --jobid="$JOB" --immediate=60 -N2 -n4 --exact true
	touch go
	wait_until 60 grep -q '"failed":40' log
	assert_equal "$(admin squeue --noheader --steps --format='%i %j' | grep relay)" "$first"

	user python3 "$TOP/tests/cluster/programs/terminal.py" "job $JOB: 0 done, 40 failed" sdwm status --watch
	wait_until 60 test -e ready
	touch end
	wait "$watcher"
	assert_contains "$(<said)" "job $JOB has ended"
	assert_equal "$(jq -sc '[first.failed, last.failed]' log)" '[0,40]'
}

@test "a relay ends when its srun is killed outright, but not while its caller is stopped" {
	start --dwm-report=none <<<'sdwm run true ::: 1'
	wait_until 60 test -e ready
	cat >watch <<-'END'
		DWM_SILENCE_TIMEOUT=1 sdwm status --watch >"$1" &
		until [ -s "$1" ]; do sleep 0.1; done
		kill -STOP $!
		# srun has a child in its group, which would cancel the step.
		[ "$1" = stopped ] || kill -KILL -- "-$(ps -o sid= -p "$(pgrep -nx srun)" | xargs)" $!
		echo $! >"$1.pid"
		wait
	END
	spawn in bash watch stopped
	wait_until 60 test -s stopped.pid
	first=$(admin squeue --noheader --steps --format='%i %j')
	user bash watch killed
	wait_until 60 steps_are 'sdwm sdwm-relay'
	assert_equal "$(admin squeue --noheader --steps --format='%i %j')" "$first"
	user bash -c 'kill -KILL "$(<stopped.pid)"'
	wait_until 60 steps_are sdwm
	wait_until 60 has_no_process ctl -f sdwm-relay
}

@test "it shows the queue, and the report keeps the peaks of both kinds of work" {
	printf '#!/bin/sh\nexec python3 -c "x = b\\"x\\" * ($1 << 20)"\n' | install /dev/stdin large
	start --mem=1G --dwm-report=r.json <<-'END'
		sdwm run ./large ::: 40 120
		bad=$(sdwm submit sh -c 'echo broken >&2; exit 4')
		sdwm submit --after "$bad" echo never
		sdwm submit ./large 80
		sdwm wait || true
		sdwm submit --after "$(sdwm submit sleep 600)" true
	END
	await_status '[.done, .failed, .skipped, .waiting, .running[].command] == [3, 1, 1, 1, "sleep 600"]'
	assert_equal "$(jq -c '.failures[] | [.run, .id, .exit_status, .stderr]' status.json)" '[null,1,4,"broken\n"]'
	assert_equal "$(jq -c '[.largest[:3][].command]' status.json)" '["./large 120","./large 80","./large 40"]'
	assert_contains "$(user sdwm status "$JOB")" '2  not run, since command 1 failed: echo never'
	assert_contains "$(<err)" 'MiB, by command 2: ./large 120'
	jq -e '.memory.largest[0] | .command == "./large 120" and .peak_bytes > 120e6' r.json
	jq -e '.memory.largest[0] | .command == "./large 80" and .peak_bytes > 80e6' r.*.json
}

@test "a run on another node than the root's shares the job's brokers" {
	batch --dwm-report=none <<-'END'
		sdwm run true ::: 1
		srun --dwm=off -N1 -n1 -w n2 env -u SLURM_STEP_ID sdwm run true ::: 1 2
		sdwm status --json | jq .done
	END
	assert_equal "$(<out)" 3
}

@test "tasks that call at once on several nodes start one set of brokers" {
	batch --dwm-report=none <<-'END'
		srun --dwm=off sh -c 'sdwm exec meet met 4; sdwm status --json | jq ".done + .running_count"; meet shown 4'
	END
	assert_equal "$(xargs <out)" '4 4 4 4'
}
