# SPDX-License-Identifier: GPL-2.0-or-later
# sdwm run with -c, --mem and -t, on two nodes of three CPUs. tests/farm has the rules, under seeded work.
# shellcheck disable=SC2016,SC2154 # scripts expand their own variables; bats sets stderr

load helpers
load run_job

setup_file() {
	cluster_up --node-conf 'n[1-2] CPUs=3 RealMemory=3000' --dwm-conf 'NodeName=n[1-2] Speed=1' n1:max n2:max
	install_waits
	# hold CPUS: fails if its node now has more than three booked.
	cat >bin/hold <<-'END'
		#!/bin/sh
		[ "$SLURM_CPUS_PER_TASK" = "$1" ] || exit 9
		for i in $(seq "$1"); do mine="$mine cpu.$SLURMD_NODENAME.$$.$i"; done
		touch $mine; sleep 0.05
		[ "$(flock lock sh -c 'ls cpu.$SLURMD_NODENAME.*' | wc -l)" -le 3 ] || exit 8
		flock lock rm $mine
	END
	chmod +x bin/hold
}

# job FLAG...: the script on standard input.
job() {
	rm -f "done"
	{ printf '#!/bin/bash\nset -e\nPATH=%q:$PATH\n' "$WORK/bin" && cat && echo 'touch done'; } >job.sh
	user sbatch --quiet --time=5 --output=out --error=err "$@" job.sh
	assert_job_succeeds
}

@test "-j splits a task's CPUs" {
	job -c3 <<-'END'
		sdwm run -j3 'meet all 3; echo $SLURM_CPUS_PER_TASK; : {}' ::: a b c
		sdwm run 'echo $SLURM_CPUS_PER_TASK; : {}' ::: a
	END
	assert_equal "$(xargs <out)" "1 1 1 3"
}

@test "-c1 uses all CPUs of whole nodes, and without it the report says that they lay idle" {
	job -N2 --exclusive --dwm <<-'END'
		sdwm run 'sleep 0.1; : {}' ::: {1..6} 2>plain
		sdwm run -c1 'meet all 6; : {}' ::: {1..6} 2>needs
	END
	assert_contains "$(<plain)" "dwm: 4 of 6 CPUs were idle, since each task runs one command at a time; sdwm run -c1 runs 6 at once"
	run -1 grep "of ideal" plain
	run -1 grep "CPUs were idle" needs
}

@test "needs from columns, of two runs at once, overbook no node" {
	{ printf 'name;threads;mem\r\n' && for i in {1..12}; do printf 's%s;%s;%sM\r\n' "$i" $((1 + i % 3)) $((100 * i)); done; } >list.csv
	job -N2 --exclusive --mem=2000 <<-'END'
		sdwm run -c1 'hold 1; : {}' ::: {1..20} &
		sdwm run --csv --header : -c {threads} --mem={mem} 'hold {threads} && echo {name}' :::: list.csv
		wait $!
	END
	assert_equal "$(sort -V out | xargs)" "$(echo s{1..12})"
}

@test "a large command starts while another run's small ones keep coming" {
	job -c3 <<-'END'
		yes | head -n 100000 | sdwm run --halt now,fail=1 -c1 'touch small; sleep 0.05; ! test -e large; r=$?; : {}; exit $r' 2>small.err &
		await 'test -e small'
		sdwm run -c3 'touch {}' ::: large
		! wait $!
	END
	assert_contains "$(<small.err)" "the condition of --halt is met"
}

@test "what fits no node or has a bad value is refused before anything starts" {
	printf '%s\n' 1 2 4 >large.txt
	printf '%s\n' 1 two >bad.txt
	job -N2 --exclusive --mem=2000 <<-'END'
		refuse() { sdwm run "$@" || echo $?; }
		refuse --mem=3G touch ::: ran
		refuse --gpus=0.5 touch ::: ran
		refuse -c {} 'touch ran' :::: large.txt
		refuse -c {} 'touch ran' :::: bad.txt
		refuse -t touch ::: ran
	END
	assert_equal "$(xargs <out)" "255 255 255 255 255"
	[ ! -e ran ]
	assert_contains "$(<err)" "no command can start: it needs 1 CPU and 3 GiB, and there are at most 2000 MiB on one node"
	assert_contains "$(<err)" "and there is no GPU"
	assert_contains "$(<err)" "large.txt:3: the command cannot start: it needs 4 CPUs, and there are at most 3 on one node"
	assert_contains "$(<err)" 'bad.txt:2: -c {} gives "two", which is not a whole number of CPUs'
	assert_contains "$(<err)" "GNU parallel's -t is -v here"
}

@test "a command that would pass the time limit is not started, and a longer job resumes it" {
	printf '%s\n' a,0:50 b,10 c,0:50 >list.csv
	echo "sdwm run --joblog log --resume --csv -t {2} echo {1} :::: list.csv || echo \$?; sdwm run -t 10 echo ::: d || echo \$?" >script
	job <script
	assert_equal "$(xargs <out)" "a c 255 255"
	assert_contains "$(<err)" "list.csv:2: the command cannot start: it may take 10:00, and the job has"
	assert_contains "$(<err)" "stopped, since no other command can start: it may take 10:00"
	job --time=30 <script
	assert_equal "$(xargs <out)" "b d"
}

@test "a command whose worker is killed runs again, and one that outlasts its -t fails" {
	job -c2 <<-'END'
		sdwm run -c1 'if mkdir once 2>/dev/null; then kill -9 $PPID; sleep 60; fi; echo {}' ::: a
		sdwm run -c1 -t 0:01 sleep ::: 60 || echo $?
	END
	assert_equal "$(xargs <out)" "a 1"
	assert_contains "$(<err)" "timed out after 1 s"
}

@test "commands that wait in sdwm exec lend their CPUs, with and without needs" {
	job -c2 <<-'END'
		sdwm run 'sdwm exec -c2 echo {}' ::: a b
		sdwm run -c1 'sdwm exec -c2 echo {}' ::: c d e
		sdwm run -c {} 'sdwm exec -c2 echo {}' ::: 1 2
	END
	assert_equal "$(sort out | xargs)" "1 2 a b c d e"
}

@test "what a command has left behind does not lend the CPU of the next" {
	job -c1 <<-'END'
		sdwm run ::: '(await "test -e second"; touch asking; sdwm exec touch nested) >/dev/null 2>&1 &' \
			'touch second; await "test -e asking"; sleep 1; test ! -e nested'
		await 'test -e nested'
	END
}

# The short ones make the run send commands ahead. The sleep gives those the time to be handed back.
@test "a command still lends its CPU when those behind it have been handed back" {
	{ seq -f 'true %g' 60 && echo 'sdwm exec -c2 echo both' && seq -f 'true %g' 60; } >list
	job -n2 -N1 <<-'END'
		sdwm exec -c1 sh -c 'touch holds; await "test -e free"' &
		await 'test -e holds'
		(await 'grep -q "^60[[:space:]]" log 2>/dev/null'; sleep 2; touch free) &
		sdwm run --joblog log list
		wait
	END
	assert_equal "$(<out)" both
}
