# SPDX-License-Identifier: GPL-2.0-or-later
# The installed copy of contrib/examples/pipeline, and the end of a batch script that has used the queue.
# shellcheck disable=SC2016 # scripts expand their own variables

load helpers
load run_job

setup_file() {
	cluster_up n1:max n2:max
	install_waits
	cp -r "$PREFIX/share/sdwm/pipeline" .
	# It notes what each call of sdwm exec asks for.
	mkdir spy
	printf '#!/bin/sh\n[ "$1" != exec ] || echo "$*" >>calls\nexec %q "$@"\n' "$PREFIX/bin/sdwm" >spy/sdwm
	chmod +x spy/sdwm
	# They run in the job. A file that is made again has a new time.
	cat >pipeline/test.bash <<-'END'
		trap 'touch ended' EXIT
		mkdir samples
		for number in {1..200}; do echo "to be or not to be $number" >samples/$number.txt; done
		echo 7 | tee samples/7.txt >samples/150.txt
		list_results() { find words sorted counts -type f -printf '%p %T@\n' | sort; }
		run_twice() {
			"$@" >first.log 2>&1 || echo $? >first.status
			list_results >first
			echo mended | tee samples/7.txt >samples/150.txt
			"$@"
			list_results >second
		}
	END
}

assert_only_the_mended_were_redone() {
	wait_until 400 test -e ended
	assert_job_succeeds
	[ -s first.status ] || fail "the first run has passed for a success"
	[ "$(wc -l <first)" = 594 ] || fail "the first run made $(wc -l <first) files" "$(tail -n 40 first.log)"
	assert_equal "$(comm -3 first second | awk '{ print $1 }' | LC_ALL=C sort | xargs)" \
		'counts/150 counts/7 sorted/150 sorted/7 words/150 words/7'
	assert_equal "$(cat counts/{7,150,200} | xargs)" '1 mended 1 mended 2 be 1 not 1 or 2 to'
}

# job_ends FLAG...: submits the script on standard input, and sets `ending` to its state and exit code.
job_ends() {
	{ printf '#!/bin/bash\nPATH=%q:$PATH\n' "$WORK/bin" && cat; } >job.sh
	job=$(user sbatch --parsable --time=5 -N2 --output=out "$@" job.sh)
	wait_until 90 has_ended
}

has_ended() {
	ending=$(admin scontrol show job "$job" | grep -oP '\b(JobState|ExitCode)=\K\S+' | xargs)
	[[ $ending =~ ^(COMPLETED|FAILED|CANCELLED) ]]
}

@test "make runs 200 samples with each rule's needs, and a second run redoes only the two that failed" {
	submit --time=7 <<-'END'
		. ../pipeline/test.bash
		PATH=../spy:$PATH
		run_twice make -s -j50 -k -f ../pipeline/Makefile
	END
	assert_only_the_mended_were_redone
	assert_equal "$(sed -E 's/ -- .* -c (\w+) .*/ \1/' calls | sort | uniq -c | xargs)" \
		'202 exec -c 1 grep 200 exec -c 1 uniq 200 exec -c 2 --mem=200M sort'
}

@test "make keeps \$(shell) and a recursive make beside itself, and spreads the recipes" {
	cat >Makefile <<-'END'
		include ../pipeline/dwm.mk
		parsed := $(shell echo "$${DWM_ORIGIN:-here}")
		top: private HERE = yes
		top:
		<tab>echo $(parsed) "$${DWM_ORIGIN:-here}" >places
		<tab>$(MAKE) a b
		a b: private CPUS = 2
		a b:
		<tab>meet both 2 && echo "$$SLURMD_NODENAME $$SLURM_CPUS_PER_TASK$$DWM_WATCHDOG $(shell echo "it's")" >$@
	END
	sed -i 's/^<tab>/\t/' Makefile
	batch <<<'make -s -j2'
	assert_equal "$(<places)" 'here here'
	assert_equal "$(sort a b)" $'n1 2 it\'s\nn2 2 it\'s'
	assert_lacks "$(<err)" jobserver
}

# Each of Snakemake's jobs costs a Python interpreter, and 600 of them take minutes. So three samples, with the two
# that fail, are a job at each stage, and the others travel in one group for each stage. CI=true makes Snakemake look
# for ended jobs every second, and not every ten.
@test "Snakemake runs 200 samples with each rule's needs, and a second run redoes only the two that failed" {
	cat >Snakefile <<-'END'
		include: "../pipeline/Snakefile"
		# As with --groups, a job's own Snakemake is not told of them. It would pause for a second after each member.
		for name in ["words", "sort", "count"] if workflow.mode == 0 else []:
		    workflow.get_rule(name).group = lambda w, name=name: None if w.sample in ("1", "7", "150") else name
	END
	submit --time=7 --mem=2G <<-'END'
		. ../pipeline/test.bash
		export PATH=$PWD/../spy:$PATH CI=true HOME=$PWD
		run_twice snakemake all --quiet --profile ../pipeline/profile --scheduler=greedy --cores=2 \
			--group-components words=200 sort=200 count=200
	END
	assert_only_the_mended_were_redone
	assert_equal "$(sed -nE 's/ \S*snakejob\.(words|sort|count)\.[0-9]+\.sh$/ \1/p' calls | sort | uniq -c | xargs)" \
		'3 exec -c 1 --mem 300 count 5 exec -c 1 --mem 300 words 3 exec -c 2 --mem 400 sort'
}

@test "the example of submit --after fails its job for a bad sample, and does the others" {
	mkdir -m 777 samples
	echo 'b a b' >'samples/good one.txt'
	echo 7 >samples/bad.txt
	job_ends -n4 <../pipeline/submit.sh
	assert_equal "$ending" 'FAILED 3:0'
	assert_equal "$(cat counts/* | xargs)" '1 a 2 b'
}

@test "a script that leaves commands queued fails its job, says why, and holds back afterok" {
	job=$(user sbatch --parsable --hold -N2 --output=out --wrap 'sdwm submit sleep 1000 && sdwm submit --after 1 true')
	next=$(user sbatch --parsable --dependency="afterok:$job" --wrap 'touch never')
	user scontrol release "$job"
	wait_until 90 has_ended
	assert_equal "$ending" 'FAILED 255:0'
	assert_contains "$(<out)" 'the script has ended with 2 commands still queued or running; end it with sdwm wait'
	is_held_back() { [ "$(admin squeue --noheader --jobs="$next" --format=%r)" = DependencyNeverSatisfied ]; }
	wait_until 90 is_held_back
	assert_no_node_drained
}

@test "a failure that no wait has seen fails the job, and one that the script has seen does not" {
	job_ends <<-'END'
		sdwm submit sh -c 'echo its output; exit 4'
		await '[ "$(sdwm status --json | jq .failed)" = 1 ]'
	END
	assert_equal "$ending" 'FAILED 1:0'
	assert_contains "$(<out)" '1 submitted command did not succeed, and the script has not waited for it'
	assert_contains "$(<out)" 'its output'
	job_ends <<<'sdwm submit --mem lots true; sdwm submit -c 999 true; true'
	assert_equal "$ending" 'FAILED 2:0'
	job_ends <<-'END'
		sdwm submit false
		sdwm wait || true
		sdwm exec false || true
	END
	assert_equal "$ending" 'COMPLETED 0:0'
}

@test "a script that fails keeps its own status, and is told of its commands even if it has closed its output" {
	job_ends <<<'exec >/dev/null 2>&1; sdwm submit sleep 1000; exit 9'
	assert_equal "$ending" 'FAILED 9:0'
	assert_contains "$(<out)" '1 command still queued or running'
}

@test "after the root is killed, wait, --after and the script's end are errors" {
	job_ends <<-'END'
		id=$(sdwm submit sleep 1000)
		root=$(pgrep -nf '^dwm-broker root')
		kill -KILL "$root"
		await "! grep -qs '^State:.[^Z]' /proc/$root/status"
		sdwm wait
		echo $? >statuses
		sdwm submit --after "$id" true
		echo $? >>statuses
		srun --overlap -N1 -n1 -r1 sh -c 'sdwm exec true; sdwm wait'
		echo $? >>statuses
		echo end of the script
	END
	assert_equal "$(xargs <statuses)" '255 255 255'
	assert_equal "$ending" 'FAILED 255:0'
	assert_contains "$(sed -n '/^end of the script/,$p' out)" 'submitted commands were lost'
}

@test "the root's end does not fail a job whose script has all its results" {
	job_ends <<-'END'
		set -e
		sdwm submit echo result
		sdwm wait
		sdwm status
		root=$(pgrep -nf '^dwm-broker root')
		kill -KILL "$root"
		await "! grep -qs '^State:.[^Z]' /proc/$root/status"
	END
	assert_equal "$ending" 'COMPLETED 0:0'
	assert_lacks "$(<out)" 'were lost'
}

# As slurmstepd would for a job of the same number in another cluster that shares the host.
@test "word of a script's end counts only if that script has ended" {
	job_ends <<-'END'
		set -e
		sdwm submit await '[ -e go ]'
		python3 -c 'import socket, sys
		caller = socket.socket(socket.AF_UNIX)
		caller.connect("\0" + sys.argv[1])
		caller.send(bytes(4))
		caller.recv(1)' "dwm-watchdog.$UID.$SLURM_JOB_ID.0"
		touch go
		sdwm wait
	END
	assert_equal "$ending" 'COMPLETED 0:0'
}

# The last task has the array's own number.
@test "a task of an array that leaves a command fails alone" {
	array=$(user sbatch --parsable --array=0-1 --time=5 --output=out.%a --wrap \
		'if [ "$SLURM_ARRAY_TASK_ID" = 1 ]; then sdwm submit sleep 1000; else sdwm submit true && sdwm wait; fi')
	job=${array}_1
	wait_until 90 has_ended
	assert_equal "$ending" 'FAILED 255:0'
	job=${array}_0
	wait_until 90 has_ended
	assert_equal "$ending" 'COMPLETED 0:0'
}
