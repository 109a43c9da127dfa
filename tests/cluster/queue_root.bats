# SPDX-License-Identifier: GPL-2.0-or-later
# The job's queue in the root: order, dependencies, nesting, output, losses and the report.
# shellcheck disable=SC2016 # scripts expand their own variables

load helpers
load run_job

setup_file() {
	cluster_up --dwm-conf 'NodeName=n1 Speed=1' --dwm-conf 'NodeName=n2 Speed=8' --node-conf 'n[1-2] CPUs=2' n1:max n2:max
	install_waits
}

@test "the longest chain goes first and to the fastest node, and a failure stops only what depends on it" {
	batch --dwm-report=r.json <<-'END'
		note() { sdwm submit -c2 "${@:2}" sh -c 'echo $0 $SLURMD_NODENAME >>order; meet met 2' "$1"; }
		gate=$(sdwm submit await '[ -e go ]')
		for name in lone1 lone2 lone3; do note $name --after $gate; done >/dev/null
		head=$(note head --after $gate)
		bad=$(sdwm submit --after $head sh -c 'echo why >&2; exit 3')
		good=$(sdwm submit --after $head echo fine)
		last=$(sdwm submit --after $(sdwm submit --after $good,$bad touch skipped) touch skipped)
		touch go
		sdwm wait $good >good
		sdwm wait $last 2>last || echo $? >>statuses
		sdwm wait 2>all || echo $? >>statuses
		sdwm submit -c3 true 2>refused || echo $? >>statuses
		sdwm submit --after 99 true 2>>refused || echo $? >>statuses
		sdwm exec -t 10 touch skipped 2>>refused || echo $? >>statuses
	END
	assert_equal "$(head -2 order | sort | xargs)" 'head n2 lone1 n1'
	assert_equal "$(<good)" fine
	assert_equal "$(xargs <statuses)" '1 3 255 255 255'
	assert_contains "$(<last)" 'command 9: not run, since command 6 failed: touch skipped'
	assert_contains "$(<all)" $'why\nsdwm: command 6: exit status 3 on n'
	assert_contains "$(<refused)" 'it needs 3 CPUs'
	assert_contains "$(<refused)" 'there is no command 99'
	assert_contains "$(<refused)" 'it may take 10:00'
	[ ! -e skipped ]
	assert_equal "$(jq -cs 'map(select(.failed == 1) | [.nodes[].items] | add)' r*.json)" '[7]'
}

@test "commands that fill the job may submit and wait for more, but not for themselves" {
	cat >tree <<-'END'
		#!/bin/sh -e
		[ "$1" -gt 0 ] || exec sdwm exec -c2 echo leaf
		sdwm submit -c2 ./tree $(($1 - 1)) >/dev/null
		sdwm submit -c2 ./tree $(($1 - 1)) >/dev/null
		sdwm wait
		echo "$1" >>levels
	END
	chmod +x tree
	batch --dwm-report=none <<-'END'
		sdwm submit sdwm wait 1
		sdwm wait 2>circle || true
		sdwm submit sh -c 'sdwm submit --after 2 true; sdwm wait'
		sdwm wait 2>>circle || true
		sdwm exec -c2 ./tree 3 >leaves
	END
	assert_contains "$(<circle)" 'command 1 cannot wait for itself'
	assert_contains "$(<circle)" 'command 2 cannot wait for command 3, which comes after it'
	assert_equal "$(grep -c leaf leaves) $(wc -l <levels) $(tail -1 levels)" '8 7 3'
}

@test "commands that wait for each other get an error" {
	batch --dwm-report=none <<-'END'
		gate=$(sdwm submit await '[ -e go ]')
		sdwm submit --after $gate sdwm wait 3
		sdwm submit --after $gate sdwm wait 2
		touch go
		timeout 40 sdwm wait || echo $? >status
	END
	assert_equal "$(<status)" 2
	assert_contains "$(<err)" 'the commands wait for each other'
}

@test "memory that a waiting command keeps fails only a child that can never have its own" {
	cat >parent <<-'END'
		#!/bin/sh
		touch began
		await '[ -e go ]'
		sdwm submit --mem 300 echo child && sdwm wait && sdwm exec --mem 900 true
	END
	chmod +x parent
	batch -N1 -n2 --mem=1000 --dwm-report=none <<-'END'
		sdwm submit --mem 600 ./parent
		await '[ -e began ]'
		sdwm submit --mem 500 -o bystander echo ran
		touch go
		sdwm wait >printed || echo $? >status
	END
	assert_equal "$(cat printed bystander status | xargs)" '3 child ran 1'
	assert_contains "$(<err)" 'commands that wait for others hold the memory or GPUs that it needs'
}

@test "output comes in one piece or in files, and readers that stall or die lose none and hold nobody up" {
	batch --dwm-report=none <<-'END'
		for name in a b; do sdwm submit sh -c "echo $name; meet met 2; yes $name | head -n 3000000"; done
		sdwm submit -o 'log.%i' sh -c 'echo out; echo err >&2'
		mkfifo stalled
		exec 7<>stalled
		sdwm exec sh -c 'touch began; head -c 100000000 /dev/zero && touch overran' >stalled &
		flooder=$!
		sdwm wait 1 2 >stalled &
		await '[ -e began ]'
		sdwm wait 3
		sdwm exec true
		kill -KILL $! $flooder
		wait || true
		await 'sdwm wait >>pieces; [ $(wc -l <pieces) -ge 6000002 ]'
	END
	[ ! -e overran ]
	assert_equal "$(uniq -c pieces | sort -k2 | xargs)" '3000001 a 3000001 b'
	assert_equal "$(xargs <log.3)" 'out err'
}

@test "cancel returns once the command has gone, and what comes after it does not run" {
	batch --dwm <<-'END'
		id=$(sdwm submit flock lock sh -c 'touch began; sleep 600')
		sdwm submit --after $id touch skipped
		await '[ -e began ]'
		sdwm cancel $id
		flock -n lock true
		sdwm wait || echo $? >status
	END
	assert_equal "$(<status)" 2
	assert_contains "$(<err)" 'not run, since command 1 was cancelled'
	assert_contains "$(<err)" 'dwm: 1 command was skipped, and 1 cancelled'
	assert_equal "$(grep -c '^sdwm: commands:' err)" 1
	[ ! -e skipped ]
}

@test "a lost worker's command runs again and counts once, unless its output has passed" {
	cat >victim <<-'END'
		#!/bin/sh
		exec 9>"lock.$1"
		flock -n 9 || touch twice
		[ "$1" = quiet ] || echo "$1"
		if mkdir "tried.$1" 2>/dev/null; then
			await "[ $1 != loud ] || [ -s loud ]"
			kill -KILL $PPID
			sleep 600
		fi
		[ "$1" != quiet ] || cat
	END
	chmod +x victim
	batch --dwm-report=none <<-'END'
		sdwm submit ./victim submitted
		sdwm wait >submitted
		echo input | sdwm exec ./victim quiet >quiet
		sdwm exec ./victim loud >loud || echo $? >>statuses
		sdwm submit sh -c 'kill -KILL $PPID; sleep 600'
		sdwm wait || echo $? >>statuses
		sdwm wait $(sdwm submit sh -c "sdwm wait $(sdwm submit echo taken) >taken; exec ./victim taker") || echo $? >>statuses
		sdwm run echo ::: later >later
	END
	[ ! -e twice ]
	assert_equal "$(cat submitted quiet loud taken later statuses | xargs)" 'submitted input loud taken later 255 1 255'
	assert_contains "$(<err)" 'the command is not repeated, since it had written some of its output'
	assert_contains "$(<err)" '3 workers died while they ran it'
}

@test "the queue outlasts a node's broker, and avoids a node that lacks a command's folder" {
	submit --no-kill --dwm-report=none <<-'END'
		(cd "$(mktemp -d)" && sdwm exec printenv SLURMD_NODENAME) >local
		id=$(sdwm submit sh -c 'echo $SLURMD_NODENAME; [ $SLURMD_NODENAME = n1 ] || { touch began; sleep 600; }')
		sdwm wait >moved
		sdwm wait $id
		sdwm exec printenv SLURMD_NODENAME >>moved
		sdwm run 'printenv SLURMD_NODENAME #' ::: 1 2 3 >>moved
	END
	wait_until 60 test -e began
	on n2 kill -KILL "$(on n2 pgrep -nx dwm-broker)"
	assert_job_succeeds
	assert_equal "$(cat local moved | xargs)" 'n1 n1 n1 n1 n1 n1'
}

@test "output that no wait has taken outlasts scancel, and a job fails if it has nowhere to go" {
	submit --dwm-report=none <<-'END'
		sdwm wait $(sdwm submit --after $(sdwm submit echo kept) true)
		sdwm submit sleep 600
		exec sh -c ': >began; exec sleep 600'
	END
	wait_until 60 test -e began
	cancel_all_jobs
	wait_until 60 grep -qx kept out
	assert_lacks "$(<err)" 'end it with sdwm wait'
	run -255 submit --wait --dwm-report=none <<-'END'
		exec > >(cat)
		sdwm wait $(sdwm submit --after $(sdwm submit echo lost) true)
	END
	assert_contains "$(<err)" 'cannot print the output that no wait has taken'
}

@test "under salloc, the report and the output that no wait has taken come at the end" {
	user sh -c 'salloc --quiet -N2 sdwm exec false 2>report' || true
	wait_until 60 grep -q '^dwm: 1 of 1 command' report
	user sh -c 'salloc --quiet -N2 --dwm-report=none sh -c "$0" | cat >printed' \
		'sdwm wait $(sdwm submit --after $(sdwm submit echo kept) true)'
	assert_equal "$(<printed)" kept
}

@test "salloc fails, and says why, if its commands are left undone" {
	run -255 user salloc --quiet --dwm-report=none sh -c 'sdwm submit sleep 600; sdwm submit --after 1 true'
	assert_contains "$output" 'the job has ended with 2 submitted commands unfinished or failed; call sdwm wait'
	run -9 user salloc --quiet --dwm-report=none sh -c 'sdwm submit sleep 600; exit 9'
	run -0 user salloc --quiet --dwm-report=none sh -c 'sdwm submit false; sdwm wait; true'
	assert_lacks "$output" 'call sdwm wait'
}

@test "in salloc's log file, nothing overwrites the output that no wait has taken" {
	user sh -c '{ salloc --quiet --dwm-report=none sh -c "$0"; echo "status $?"; } >log 2>&1' \
		'sdwm wait $(sdwm submit --after $(sdwm submit echo kept) true); sdwm submit sleep 600'
	[[ $(<log) == *$'\nkept\n'*'1 submitted command unfinished'*$'\nstatus 255' ]] || fail "$(<log)"
}

@test "a run inside a submitted command may submit and wait, even if that fills the job" {
	batch -N1 -n2 --dwm-report=none <<-'END'
		sdwm submit -c2 sdwm run -j2 'sdwm submit -c2 echo {} >/dev/null; sdwm wait' ::: 1 2 3 4 >/dev/null
		sdwm wait >printed
	END
	assert_equal "$(sort printed | xargs)" '1 2 3 4'
}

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

@test "an idle queue wakes nobody, and many calls of exec have one report" {
	submit <<-'END'
		for i in 1 2 3; do sdwm exec true; done
		sdwm exec false || touch idle
		until [ -e go ]; do sleep 0.1; done
	END
	wait_until 60 test -e idle
	wait_until 40 sleep_through 2
	assert_equal "$(without_chatter err)" ''
	touch go
	assert_job_succeeds
	assert_equal "$(grep -c '^dwm: 1 of 4 commands failed' err)" 1
}

@test "a report that no wait has taken is saved in the script's folder" {
	batch --dwm-report=last.json <<<'sdwm exec false || true'
	assert_equal "$(jq .failed last.json)" 1
}
