# SPDX-License-Identifier: GPL-2.0-or-later
# Jobs that give nodes back, and jobs that lend theirs.
# shellcheck disable=SC2016 # scripts expand their own variables

load helpers
load run_job

setup_file() {
	echo 'NodeName=n[1-4] Name=gpu File=/dev/null' >"$BATS_FILE_TMPDIR/gres.conf"
	cluster_up --conf GresTypes=gpu --node-conf 'n[1-4] Gres=gpu:1' --etc "$BATS_FILE_TMPDIR/gres.conf" \
		--dwm-conf 'NodeName=n[1-2] Speed=1' --dwm-conf 'NodeName=n3 Speed=1.5' --dwm-conf 'NodeName=n4 Speed=4' n{1..4}:max
	install_waits
}

# The last commands of a list would wait for the fast node. So where every slot must get one, the list is long, and only
# each slot's first command does anything.

# start FLAG...: as submit, and sets job.
start() {
	submit "$@"
	job=$(admin squeue --noheader --format=%F | sort -n | tail -n1)
}

has_nodes() {
	[ "$(admin squeue --noheader --jobs="$1" --format=%N)" = "$2" ]
}

await_nodes() {
	wait_until 40 has_nodes "$@" || fail "$(admin squeue)" "$(cat err)"
}

# lend NODE NAME SBATCH-FLAG...: a job that joins $job, and leaves its exit status in NAME.status. Sets lender.
lend() {
	lender=$(user sbatch --parsable --time=3 -w "$1" --output="$2.out" "${@:3}" \
		--wrap "sdwm join --wait ${patience:-2} $job; echo \$? >$2.status")
}

await_file() {
	wait_until 60 test -s "$1" || fail "$(tail -n 20 err ./*.out)"
}

@test "--shrink keeps only the first node and the long command's, and later steps work unchanged" {
	start -N4 -n8 --gpus=4 --dwm <<-'EOF'
		sdwm run --shrink ::: 'await "[ -e go ]"; echo $SLURMD_NODENAME' >long
		srun hostname | sort | xargs >srun
		sdwm run 'touch on.$SLURMD_NODENAME; await "[ -e on.n1 -a -e on.n4 ]"; echo $SLURMD_NODENAME; : {}' ::: {1..60} 2>second |
			sort -u | xargs >run
		sdwm exec printenv SLURMD_NODENAME >exec
		eval "$(sdwm env)"
		echo $SLURM_JOB_NODELIST $SLURM_NTASKS $SLURM_GPUS >env
	EOF
	await_nodes "$job" 'n[1,4]'
	assert_equal "$(user timeout 40 srun -w n2,n3 -n4 hostname | sort | xargs)" 'n2 n2 n3 n3'
	touch go
	assert_job_succeeds
	assert_equal "$(cat long exec env | xargs)" 'n4 n4 n[1,4] 4 2'
	assert_equal "$(<srun) / $(<run)" 'n1 n1 n4 n4 / n1 n4'
	assert_contains "$(<err)" 'gave n[2-3] back to Slurm, and kept n[1,4]'
	run ! grep -iE 'lost|took over|killed|srun: error' err second
	run ! grep -E '^ *n[23] ' second
	assert_equal "$(find . -name 'slurm_job*')" ''
	assert_no_node_drained
}

@test "a node stays for a step of the user's, a background process and a run without --shrink" {
	start -N4 -n8 <<-'EOF'
		srun -w n2 -N1 -n1 --overlap sh -c 'touch step; await "[ -e go ]"' &
		{ echo 'touch opened'; await '[ -e end.other ]'; } | sdwm run &
		await '[ -e step -a -e opened ]'
		sdwm run --shrink 'mkdir slot.{%} 2>/dev/null || exit 0; meet all 8; : {}; case $SLURMD_NODENAME in
			n1) await "[ -e go ]" ;;
			n3) setsid -f sh -c "until [ -e go ]; do sleep 0.1; done" >/dev/null 2>&1 ;;
		esac' ::: {1..100}
		wait
	EOF
	wait_until 60 sh -c '[ "$(cat all 2>/dev/null | wc -l)" = 8 ]' || fail "$(<err)"
	sleep 2
	has_nodes "$job" 'n[1-4]'
	touch end.other
	await_nodes "$job" 'n[1-3]'
	touch go
	assert_job_succeeds
}

@test "wait --shrink keeps a node for what is queued, and shrinks no other task of its array" {
	start -N4 -n4 --array=1-2 --open-mode=append <<-'EOF'
		[ $SLURM_JOB_ID = $SLURM_ARRAY_JOB_ID ] || { touch sibling; exec await '[ -e done ]'; }
		await '[ -e sibling ]'
		long=$(sdwm submit await '[ -e go ]')
		for merge in 1 2; do sdwm submit --after "$long" meet merged 2; done
		sdwm wait --shrink
	EOF
	await_nodes "${job}_2" 'n[1,3-4]'
	has_nodes "${job}_1" 'n[1-4]'
	touch go
	assert_job_succeeds
}

@test "new brokers start in a job that has shrunk, and mpirun works after sdwm env" {
	start -N4 -n8 <<-'EOF'
		sdwm run --shrink ::: 'await "[ -e go ]"'
		root=$(pgrep -P "$(pgrep -d, -x srun)" -x dwm-broker)
		kill -KILL "$root"
		await "! pgrep -x srun >/dev/null"
		sdwm run 'mkdir slot.{%} 2>/dev/null || exit 0; meet all 4; echo $SLURMD_NODENAME; : {}' ::: {1..60} | sort | xargs >run
		srun hostname | sort | xargs >srun
		eval "$(sdwm env)"
		mpirun hostname | sort | xargs >mpirun
	EOF
	await_nodes "$job" 'n[1,4]'
	touch go
	assert_job_succeeds
	assert_equal "$(sort -u run srun mpirun)" 'n1 n1 n4 n4'
}

@test "--shrink is refused under srun" {
	run user srun -N2 sdwm run --shrink echo ::: a
	[ "$status" != 0 ]
	assert_contains "$output" 'with --shrink, start sdwm without srun'
}

@test "an array of lenders serves a run and the queue, and leaves when the job ends" {
	start -N1 -n1 -w n1 --dwm --dwm-report=%j-%s.json <<-'EOF'
		sdwm run 'meet all 3; sdwm submit echo {} >/dev/null; echo $SLURMD_NODENAME; await "[ -e go ]"' ::: 1 2 3 >run
		sdwm wait | sort | xargs >queue
		sdwm exec printenv SLURMD_NODENAME >exec
	EOF
	wait_until 60 test -e all
	lend n4 lender --array=1-2
	wait_until 60 sh -c '[ "$(cat all 2>/dev/null | wc -l)" = 3 ]' || fail "$(cat err lender.out)"
	assert_contains "$(user sdwm status "$job")" n4
	touch go
	assert_job_succeeds
	assert_equal "$(sort run | xargs) / $(<queue) / $(cat exec)" 'n1 n4 n4 / 1 2 3 / n4'
	assert_equal "$(<lender.status)" 0
	assert_contains "$(<err)" 'lent by other jobs: n4, in the job'
	assert_lacks "$(<err)" 'n[4,4]'
	assert_equal "$(jq -cs 'map(select(.nodes | map(.items) == [1, 1, 1]))[0].nodes | map([.name, .lent, .usable])' ./*.json)" \
		'[["n1",null,1],["n4",true,4],["n4",true,4]]'
}

# Each of two commands holds a lock. The one on the lender never ends by itself.
start_locked() {
	start "$@" <<-'EOF'
		sdwm run --joblog log 'flock -n lock.{} sh -c "echo \$SLURMD_NODENAME >>on.\$SLURMD_NODENAME
			[ \$SLURMD_NODENAME != n3 ] || exec sleep 600; await \"[ -e on.n3 ]\"" && echo {}' ::: $(seq $((SLURM_NTASKS + 1))) >run
	EOF
}

assert_each_once() {
	wait_until 60 test -e "done" || fail "$(cat err ./*.out)"
	assert_equal "$(sort run | xargs)" "$(seq "$1" | xargs)"
	assert_equal "$(wc -l <log)" $(($1 + 1))
}

@test "a cancelled lender loses no result, also without the plugin" {
	start_locked -N2 -n2 -w n1,n2 --dwm=off
	lend n3 lender --dwm=off
	await_file on.n3
	user scancel "$lender"
	assert_each_once 3
}

@test "a queued command whose lender is cancelled runs again elsewhere" {
	start -N1 -n1 -w n1 <<-'EOF'
		for i in 1 2; do
			sdwm submit sh -c 'echo >on.$SLURMD_NODENAME; [ $SLURMD_NODENAME != n3 ] || exec sleep 600; await "[ -e on.n3 ]"; echo $0' $i >/dev/null
		done
		sdwm wait | sort | xargs >queue
	EOF
	lend n3 lender
	await_file on.n3
	user scancel "$lender"
	assert_job_succeeds
	assert_equal "$(<queue)" '1 2'
}

@test "a run inside a command on a lent node stays there, and its waits are that command's" {
	start -N1 -n1 -w n1 --dwm-report=none <<-'EOF'
		sdwm submit sh -c 'echo >held; await "[ -e go ]"'
		await '[ -e held ]'
		sdwm wait "$(sdwm submit sdwm run 'sdwm wait; echo $SLURMD_NODENAME; :' ::: 1 2)" >nodes
		touch go
		sdwm wait
	EOF
	await_file held
	lend n3 lender
	assert_job_succeeds
	assert_equal "$(xargs <nodes)" 'n3 n3'
}

@test "a lender whose root stalls has ended its command before that starts elsewhere" {
	start_locked -N1 -n1 -w n1
	lend n3 lender
	await_file on.n3
	on n3 sh -c 'kill -STOP $(pgrep -P "$(pgrep -d, -x srun)" -x dwm-broker)'
	assert_each_once 2
}

@test "a lender that is being suspended ends its command first" {
	start_locked -N1 -n1 -w n1
	lend n3 lender
	await_file on.n3
	admin scontrol suspend "$lender"
	assert_each_once 2
}

@test "join says why it has nothing to do, or cannot join" {
	job=$(user sbatch --parsable --hold --wrap true)
	patience=0:01 lend n1 pending
	await_file pending.status
	assert_equal "$(<pending.status)" 0
	assert_contains "$(<pending.out)" "--dependency=after:$job"
	run other_user salloc --quiet sdwm join "$job"
	assert_equal "$status" 255
	assert_contains "$output" "job $job is another user's"
	user scancel "$job"
	run -0 user salloc --quiet sdwm join "$job"
	assert_contains "$output" "job $job has ended"
	run -255 user salloc --quiet sdwm join 999999
	run -255 user salloc --quiet sh -c 'sdwm join $SLURM_JOB_ID'
	run -255 user sdwm join "$job"
	assert_contains "$output" "sbatch --wrap 'sdwm join $job'"
}
