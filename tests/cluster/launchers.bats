# SPDX-License-Identifier: GPL-2.0-or-later
# libdwm programs where the SPANK plugin starts no brokers. The sandbox has no munged at the default socket, so
# each run here also shows that these brokers need none.
# shellcheck disable=SC2016,SC2154 # tasks expand their own variables; bats sets stderr

load helpers
load neighbour

setup_file() {
	cluster_up --dwm-conf 'NodeName=DEFAULT Speed=1' --conf SlurmdDebug=debug --node-conf 'n[1-3] CPUs=4' n1:max n2:max n3:max
	local flags=(-I"$PREFIX/include" -L"$PREFIX/lib" -ldwm "-Wl,-rpath,$PREFIX/lib")
	cc -o work "$BATS_TEST_DIRNAME/programs/work.c" "${flags[@]}"
	cc -o turns "$BATS_TEST_DIRNAME/programs/turns.c" "${flags[@]}"
	printf '#!/bin/sh\nexec %s/turns init count finalize\n' "$WORK" >count
	chmod +x count
	# The nodes claim more CPUs than the machine may have.
	export PRTE_MCA_hwloc_default_binding_policy=none
}

teardown() {
	show_logs_on_failure
	[ -n "${BATS_TEST_COMPLETED:-}" ] || cancel_all_jobs
	remove_neighbour
	rm -f ready.*
}

leftovers() {
	local host
	for host in ctl n1 n2 n3; do
		on --root "$host" sh -c 'ps -o pid=,args= -C dwm-broker,work,turns | grep -v defunct
			grep -h @dwm- /proc/net/unix; find /dev/shm -mindepth 1 -user alice'
	done
}

is_clean() {
	[ -z "$(leftovers)" ]
}

assert_nothing_remains() {
	wait_until 30 is_clean || fail "$(leftovers)"
}

# says OUTPUT COMMAND...: it succeeds, with these lines and nothing on standard error.
says() {
	run -0 --separate-stderr user timeout 60 "${@:2}"
	assert_equal "$(paste -sd, <<<"$output")|$stderr" "$1|"
}

# refuses MESSAGE COMMAND...: it fails by itself, and gives no answer.
refuses() {
	run ! --separate-stderr user timeout 60 "${@:2}"
	((status != 124)) || fail "it hung"
	assert_contains "$stderr" "$1"
	assert_equal "$output" ""
}

ranks_are_ready() {
	[ "$(cat ready.* 2>/dev/null | wc -l)" = "$1" ]
}

ENDLESS=(./work loop n=1000000 sleep_us=10000 ready=1)

@test "with no launcher a program is one rank, and its brokers are gone when it is" {
	says "1 ranks,1 ranks" ./turns reaper init childless count finalize init count finalize childless
	says "whole: 1000 items" ./work pool gather=1
	assert_equal "$(leftovers)" ""
}

@test "DWM_TASKS forks ranks, which can run several programs" {
	says "3 ranks,3 ranks" env DWM_TASKS=$' 3\r' ./turns init childless count finalize init count finalize
	says "whole: 1000 items" env DWM_TASKS=4 ./work pool gather=1
	says "1 ranks" env DWM_TASKS=ALL taskset -c 0 ./count
	says "$(nproc) ranks" env DWM_TASKS=all ./count
	assert_equal "$(leftovers)" ""
}

@test "bad settings are refused by name" {
	local setting
	for setting in DWM_TASKS={0,-2,two,2.5,1025} DWM_LAUNCHER=srun DWM_INIT_TIMEOUT=soon; do
		refuses "${setting%=*} is \"${setting#*=}\"" env "$setting" ./count
	done
	refuses "DWM_INTERFACE is ib9" srun --mpi=pmix -N2 env DWM_INTERFACE=ib9 DWM_INIT_TIMEOUT=1 ./count
}

@test "with DWM_TASKS repeatable work survives any killed rank, and other work fails" {
	local rank
	for rank in 0 2; do
		run -0 --separate-stderr user env DWM_TASKS=3 ./work loop n=300 sleep_us=1000 repeatable=1 kill=$rank
		assert_equal "$output" "whole: 300 items"
		assert_contains "$stderr" "rank $rank on ctl died; others took over"
	done
	refuses "not DWM_REPEATABLE" env DWM_TASKS=3 ./work loop n=300 sleep_us=1000 kill=1
	run -137 user env DWM_TASKS=3 ./turns init finalize crash
}

@test "a program that exits with 0 before dwm_finalize fails" {
	local launcher
	for launcher in env 'env DWM_TASKS=2' 'srun --mpi=pmix -N2'; do
		# shellcheck disable=SC2086 # several words
		refuses "ended before the program had finished" $launcher ./turns init
	done
}

@test "a signal to the first process of DWM_TASKS ends all ranks" {
	local signal status
	for signal in TERM KILL; do
		spawn in sh -c 'echo $$ >first; exec "$@"' - env DWM_TASKS=3 "${ENDLESS[@]}"
		wait_until 60 ranks_are_ready 3
		user sh -c "kill -$signal $(<first)"
		wait $! && status=0 || status=$?
		assert_equal "$(kill -l "$status")" "$signal"
		assert_nothing_remains
		rm ready.*
	done
}

@test "under srun --mpi=pmix the ranks start the brokers, in any layout" {
	says "2 ranks" srun --mpi=pmix -N1 -n2 ./count
	says "5 ranks" srun --mpi=pmix -N3 -n5 ./turns reaper init childless count finalize
	DWM_TREE_WIDTH=2 says "whole: 1000 items" srun --dwm=off --mpi=pmix -N3 -n7 -m cyclic \
		./work pool gather=1 bcast=3000000
	says "3 ranks" srun --mpi=pmix -n3 -m arbitrary -w n3,n1,n3 ./count
	assert_equal "$(leftovers)" ""
}

# Whether such a fence hangs is a race. What it always does is make n2 send under the user's id, which fails with EACCES.
@test "no fence passes through a node that is still starting its tasks, with or without the plugin" {
	add_neighbour n2
	local flags
	for flags in -n3 '-n7 -m cyclic' '-n3 --dwm-report=none'; do
		# shellcheck disable=SC2086 # several words
		user timeout 60 srun --mpi=pmix -N3 $flags ./turns init finalize
	done
	grep -q mpi/pmix "$STATE/log/n2.log"
	run -1 grep 'send failed, rc=13' "$STATE/log/n2.log"
}

@test "more ranks meet than one of them waits for, and again in their next program" {
	says "40 ranks,40 ranks" srun --mpi=pmix -N3 -n40 --overcommit sh -c './count && ./count'
}

@test "under mpirun the ranks start the brokers, on one host or several" {
	says "3 ranks" mpirun --oversubscribe -n 3 ./count
	says "4 ranks" salloc --quiet -N2 -n4 env PMIX_MCA_gds=hash mpirun ./count
	# As under a launcher that tells the layout only through PMIx.
	says "4 ranks" salloc --quiet -N2 -n4 mpirun env -u OMPI_COMM_WORLD_LOCAL_SIZE -u OMPI_COMM_WORLD_SIZE ./count
	says "whole: 1000 items" salloc --quiet -N3 -n6 mpirun --map-by node:OVERSUBSCRIBE ./work pool gather=1
	# Here mpirun's daemons are a step with brokers, which are not the program's.
	user sbatch --quiet --wait --dwm-report=none -N3 -n6 --output=mpirun.out --wrap='mpirun ./count'
	assert_equal "$(without_chatter mpirun.out)" "6 ranks"
	assert_nothing_remains
}

@test "programs can follow each other in one process and in one task" {
	local twice='./turns init count finalize init count finalize && ./count'
	says "4 ranks,4 ranks,4 ranks" srun --dwm-report=none --mpi=pmix -N2 -n4 sh -c "$twice"
	says "4 ranks,4 ranks,4 ranks" srun --mpi=pmix -N2 -n4 sh -c "$twice"
}

@test "under mpirun, many programs in a row all find their ranks" {
	# Its PMIx server takes about one rank in a hundred that leaves for a dead one.
	local many='for i in $(seq 15); do ./turns init count finalize init count finalize || exit; done' layout
	for layout in '-N2 -n4' '-N3 -n3'; do
		# shellcheck disable=SC2086 # several words
		says "$(yes "${layout##*n} ranks" | head -30 | paste -sd,)" salloc --quiet $layout mpirun sh -c "$many"
	done
	assert_nothing_remains
}

@test "a rank whose dwm_init timed out does not take its next program into the others' last" {
	# Rank 1 gives up on a program before rank 2 has come to it, and goes on to another. Its errors go to a file, since
	# srun can drop a task's last output when it ends the step.
	local skewed='$0; case $PMIX_RANK in
		1) exec 2>gave-up; DWM_INIT_TIMEOUT=1 ./count; touch ready.1 ;;
		2) until [ -e ready.1 ]; do sleep 0.05; done ;;
		esac; ./count' launcher before
	for launcher in 'srun --mpi=pmix --kill-on-bad-exit' mpirun; do
		for before in true ./count; do
			# shellcheck disable=SC2086 # several words
			run ! --separate-stderr user timeout 60 salloc --quiet -N3 -n3 $launcher sh -c "$skewed" $before
			((status != 124)) || fail "it hung"
			assert_equal "$output" "$([ $before = true ] || echo 3 ranks)"
			assert_contains "$(<gave-up)" "not every rank has called dwm_init after 1 s"
			assert_contains "$(<gave-up)" "an earlier dwm_init failed"
			rm ready.1 gave-up
		done
	done
	assert_nothing_remains
}

@test "under mpirun, a rank that was killed in dwm_init does not go on to another program" {
	local killed='./count; [ $PMIX_RANK = 1 ] || until [ -e ready.1 ]; do sleep 0.05; done
		[ $PMIX_RANK = 0 ] || { timeout "$0" ./count; DWM_INIT_TIMEOUT=1 ./count; touch ready.1; }'
	run -0 --separate-stderr user timeout 60 mpirun --oversubscribe -n 2 sh -c "$killed" $((3 * ${DWM_PATIENCE:-1}))
	assert_equal "$output" "2 ranks"
	assert_contains "$stderr" "an earlier dwm_init failed"
	assert_nothing_remains
}

@test "steps that share their nodes at once keep apart" {
	# Each program waits inside its session until all four are in theirs.
	echo 'touch ready.$SLURM_STEP_ID; until [ $(ls ready.* | wc -l) = 4 ]; do sleep 0.05; done' >meet
	run -0 user timeout 60 salloc --quiet -N2 -n8 sh -c '
		for flags in "-n2 --dwm-report=none" "-n3 --dwm-report=none" "-n4 --mpi=pmix" "-n5 --mpi=pmix"; do
			srun --overlap -N2 $flags ./turns init "!sh meet" count finalize &
		done; wait'
	assert_equal "$(sort <<<"$output" | paste -sd,)" "2 ranks,3 ranks,4 ranks,5 ranks"
}

@test "brokers outlive the rank that started them" {
	local job=(./work loop n=400 sleep_us=2000 repeatable=1) rank
	for rank in 0 2; do
		run ! --separate-stderr user srun --mpi=pmix -N2 --ntasks-per-node=2 "${job[@]}" kill=$rank
		assert_equal "$output" "whole: 400 items"
		assert_contains "$stderr" "died; others took over"
	done
	# The shell hides the death, at which mpirun would end the job.
	run -0 --separate-stderr user mpirun --oversubscribe -n 3 sh -c '"$@"; true' - "${job[@]}" kill=0
	assert_equal "$output" "whole: 400 items"
	assert_nothing_remains
}

@test "the cause of a failure is printed once, also when rank 0 is the loss" {
	refuses "rank 0 on n1 died, and the work is not DWM_REPEATABLE" \
		srun --mpi=pmix -w 'n[1-2]' -n4 ./work loop n=4000 sleep_us=2000 kill=0
	assert_equal "$(grep -c 'dwm: error' <<<"$stderr")" 1
	assert_nothing_remains
}

@test "no secret is on a command line, and killing every task leaves nothing" {
	spawn in timeout -k 5 120 srun --mpi=pmix -w 'n[1-2]' -n4 "${ENDLESS[@]}"
	wait_until 60 ranks_are_ready 4
	assert_equal "$(on n1 ps -o args= -C dwm-broker | grep -cE '[^ ]{32}')/$(leftovers | grep -c dwm-broker)" 0/3
	on n1 sh -c 'kill -STOP $(cat ready.[01]) && kill -KILL $(cat ready.[01])'
	on n2 sh -c 'kill -KILL $(cat ready.[23])' || true
	wait $! && status=0 || status=$?
	((status != 0 && status != 124)) || fail "srun ended with status $status"
	assert_nothing_remains
}

@test "a rank that never calls dwm_init gives an error" {
	local absent='[ "$PMIX_RANK" = 1 ] || DWM_INIT_TIMEOUT=1 exec ./count'
	refuses "not every rank has called dwm_init after 1 s" srun --mpi=pmix -N2 -n3 sh -c "$absent"
	refuses "not every rank has called dwm_init after 1 s" mpirun --oversubscribe -n 2 sh -c "$absent; exec sleep 30"
	assert_nothing_remains
	assert_no_node_drained
}

@test "a report is made only on request" {
	run -0 --separate-stderr user env DWM_REPORT=- DWM_TASKS=2 ./work loop
	assert_contains "$stderr" "dwm: 1000 items in"
	says "whole: 1000 items" env DWM_REPORT=pmix.json srun --mpi=pmix -w 'n[1-2]' -n3 ./work loop
	assert_equal "$(jq -c '[.wireup, .items, (.nodes[] | [.name, .tasks])]' pmix.json)" \
		'["pmix",1000,["n1",2],["n2",1]]'
}

@test "tasks that cannot find each other do not each run the program" {
	refuses "add --dwm or --mpi=pmix to srun" srun --mpi=none -N2 -n4 ./count
	refuses "add --dwm or --mpi=pmix to srun" srun --mpi=pmi2 -N2 env DWM_TASKS=1 ./count
	# What MPICH's mpiexec gives its ranks.
	refuses "this launcher has no PMIx" env PMI_SIZE=2 PMI_RANK=0 ./count
	says "2 ranks" srun --dwm-report=none --mpi=pmi2 -N2 ./count
	says "1 ranks,1 ranks" srun --mpi=pmix -N2 env DWM_LAUNCHER=none ./count
	says "1 ranks" srun --mpi=none ./count
	says "3 ranks" srun --dwm-report=none env DWM_TASKS=3 ./count
}

@test "a rank's child runs alone, unless it has a launcher of its own" {
	local launcher
	for launcher in 'env DWM_TASKS=2' 'srun --dwm-report=none -N2' 'srun --mpi=pmix -N2' 'mpirun --oversubscribe -n 2'; do
		# shellcheck disable=SC2086 # several words
		says "1 ranks,3 ranks" $launcher ./turns init '!./count && DWM_TASKS=3 ./count' finalize
	done
	says "2 ranks" srun --mpi=pmix -N2 ./turns init '!srun --overlap --mpi=pmix ./count' finalize
}

@test "a command of sdwm run runs alone" {
	printf './count\n./count\n./count\n' >list
	says "1 ranks,1 ranks,1 ranks" srun --dwm-report=none --mpi=pmix -N2 sdwm run list
}

@test "a batch script runs its program alone, also if a task submitted it" {
	user sbatch --quiet --wait --dwm -N2 -n4 --output=batch.out --error=batch.err --wrap=./count
	assert_equal "$(<batch.out)" "1 ranks"
	local flag
	for flag in --mpi=pmix --dwm-report=none; do
		says "1 ranks,1 ranks" srun "$flag" -N2 sh -c '[ $SLURM_PROCID = 0 ] || exit 0
			sbatch --quiet --wait --output=inner.out --error=inner.err --wrap="unset DWM_STALE_STEP; ./count"; cat inner.out
			salloc --quiet ./count 2>inner.err'
	done
}

@test "a heterogeneous step is refused" {
	# After such a step, Slurm 22.05's srun can wait for its own PMIx thread for ever, with or without DWM.
	run ! --separate-stderr user timeout -s KILL 20 srun --mpi=pmix -w n3 ./count : -w n1 ./count
	assert_contains "$stderr" "heterogeneous step"
	assert_equal "$output" ""
	cancel_all_jobs
	refuses "heterogeneous step" salloc --quiet --dwm -N2 srun --mpi=none -n1 ./count : -n1 ./count
}

@test "a moved installation finds its broker, and one without says so" {
	mkdir moved
	cp -a "$PREFIX"/{lib,libexec} moved
	cc -o moved/turns "$BATS_TEST_DIRNAME/programs/turns.c" -I"$PREFIX/include" -Lmoved/lib -ldwm \
		-Wl,-rpath,"$WORK/moved/lib"
	local hidden=(unshare --mount sh -c 'mount -t tmpfs none "$0/libexec" && exec moved/turns init count finalize' "$PREFIX")
	assert_equal "$(admin "${hidden[@]}")" "1 ranks"
	rm -r moved/libexec
	run -1 admin "${hidden[@]}"
	assert_contains "$output" "cannot find dwm-broker in $WORK/moved/lib/../libexec/slurm-dwm or in $PREFIX/libexec"
}
