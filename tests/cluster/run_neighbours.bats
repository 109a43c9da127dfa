# SPDX-License-Identifier: GPL-2.0-or-later
# What one run of a job does to the next, or to another that is open.
# shellcheck disable=SC2016 # scripts expand their own variables

load helpers
load run_job

setup_file() {
	cluster_up --dwm-conf 'NodeName=DEFAULT Speed=1' --conf SchedulerParameters=batch_sched_delay=0 \
		--node-conf 'n[1-2] CPUs=2' n1:max n2:max
	install_waits
}

@test "a run starts nothing while the commands of a killed one still run, in a job and without Slurm" {
	batch --dwm-report=none <<-'END'
		for where in 'env' 'env -u SLURM_JOB_ID'; do
			rm -f up
			$where sdwm run -j2 ::: 'trap "" TERM; exec flock held sh -c "touch up; sleep 999"' &
			await '[ -e up ]'
			kill -KILL $!
			wait $! || true
			$where sdwm run ::: 'flock -n held echo alone'
		done
	END
	assert_equal "$(xargs <out)" 'alone alone'
}

@test "a run with an endless list gets slots from a blocked run, whose output stays whole" {
	batch --dwm-report=none <<-'END'
		sdwm run -k 'meet met 5; seq {} 3000000' ::: 1 2 3 4 5 6 >numbers & writer=$!
		await '[ -e met ] && [ $(wc -l <met) = 4 ]'
		kill -STOP $writer
		meet met 5
		yes | (ulimit -f 200000; timeout 60 sdwm run --halt now,success=1 true)
		kill -CONT $writer
		wait $writer
		for first in 1 2 3 4 5 6; do seq $first 3000000; done | cmp - numbers
		rm numbers
	END
}

# look NAME WORKER: prints the name, its own limit on CPU time, and the different ones of the worker and the
# node's brokers. Those that have been replaced end in their own time; n1 also has the root.
write_look() {
	cat >look <<-'END'
		meet "met.$1" 4
		[ $SLURMD_NODENAME = n1 ] && brokers=2 || brokers=1
		await "[ \$(pgrep -cx dwm-broker) -le $brokers ]"
		echo $1 $(ulimit -St) $(for pid in $(pgrep -x dwm-broker) $2; do prlimit -p $pid -t -o SOFT --noheadings; done | sort -u)
	END
}

@test "the first run's soft limit holds for its commands alone" {
	write_look
	local script='(ulimit -St 500; sdwm run "sh look first \$PPID" ::: 1 2 3 4); sdwm run "sh look second \$PPID" ::: 1 2 3 4'
	batch --dwm-report=none <<<"$script"
	assert_equal "$(uniq out | xargs)" 'first 500 unlimited second unlimited unlimited'
	rm met.*
	user salloc --quiet --dwm-report=none -N2 -n4 bash -c "PATH=$WORK/bin:\$PATH; $script" >out
	assert_equal "$(uniq out | xargs)" 'first 500 unlimited second unlimited unlimited'
}

@test "the first run's hard limit does not bind a run that lacks it" {
	write_look
	batch --dwm-report=none <<-'END'
		(ulimit -t 500; sdwm run true ::: 1; sdwm run true ::: 2)
		squeue --noheader --steps --format=%i | grep -v 'batch\|extern' | cut -d. -f2
		sdwm run 'sh look second $PPID' ::: 1 2 3 4
	END
	assert_equal "$(uniq out | xargs)" '0 second unlimited unlimited'
}

@test "a timeout spares what an earlier command's leftover starts in a new session, and kills its own such process" {
	batch --dwm-report=none -N1 -n1 <<-'END'
		echo 'setsid sh -c "await \"[ -e go ]\"; touch late" &' >daemon
		sdwm run --timeout 3 ::: '(await "[ -e begun ]"; sh daemon; touch started) &' \
			'(setsid flock held sleep 999 &); touch begun; sleep 999' || touch go
		[ -e started ]
		flock -n held true
		await '[ -e late ]'
	END
}
