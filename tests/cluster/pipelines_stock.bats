# SPDX-License-Identifier: GPL-2.0-or-later
# The end of a batch script, and of salloc, on a cluster without DWM's plugins.
# shellcheck disable=SC2016 # scripts expand their own variables

load helpers

# There the watchdog races slurmstepd. This epilog lets it win, however busy the machine is.
setup_file() {
	name_cluster
	cat >"$BATS_FILE_TMPDIR/epilog" <<-'END'
		#!/bin/sh
		timeout 60 sh -c 'while pgrep -x dwm-watchdog >/dev/null; do sleep 0.1; done'
		exit 0
	END
	chmod 755 "$BATS_FILE_TMPDIR/epilog"
	cluster_up --stock --etc "$BATS_FILE_TMPDIR/epilog" --conf "TaskEpilog=$STATE/etc/epilog" n1:max
	chmod 755 "$STATE/etc/epilog"
}

@test "a script that leaves a command running fails its job" {
	run -255 user timeout 120 sbatch --quiet --wait --output=out --wrap 'sdwm submit sleep 1000'
	assert_contains "$(<out)" 'the script has ended with 1 command still queued or running'
	assert_no_node_drained
}

@test "the root's end does not stop a script that has all its results" {
	cat >job.sh <<-'END'
		#!/bin/sh -e
		sdwm submit echo result
		sdwm wait
		sdwm status
		root=$(pgrep -nf '^dwm-broker root')
		kill -KILL "$root"
		while grep -qs '^State:.[^Z]' "/proc/$root/status"; do sleep 0.05; done
	END
	run -0 user timeout 120 sbatch --quiet --wait --output=settled job.sh
	assert_lacks "$(<settled)" 'were lost'
}

# Without the plugin, sdwm must run on the job's first node.
@test "salloc's end prints the output that no wait has taken, and says what was left" {
	on n1 sh -c 'salloc --quiet sh -c "$0" >session 2>&1' \
		'sdwm wait $(sdwm submit --after $(sdwm submit echo kept) true); sdwm submit sleep 600'
	wait_until 60 grep -q 'the job has ended with 1 submitted command unfinished or failed' session || fail "$(<session)"
	grep -qx kept session
}
