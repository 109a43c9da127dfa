# What loops, pools and farms do while an owner needs a node. Ranks 0 to 3 are on n1 to n4.
# Jobs name their nodes, since placement avoids a node for some seconds after its owner has left.
# shellcheck disable=SC2016,SC2154 # the nodes expand their own variables; bats sets stderr

load helpers
load libdwm
load trace

# A farm's command that leaves the trace of ten items. Few such commands last long, and few are left after "hurry".
TEN_ITEMS='[ -e hurry ] || { printf .......... >>trace.$((${SLURMD_NODENAME#n} - 1)); sleep 0.1; }; : '

setup_file() {
	cluster_up --dwm-conf 'NodeName=n[1-4] Speed=1 Shared=yes' n1:30 n2:30 n3:30 n4:30
	build_programs work search
	printf 'MemTotal: 1000000 kB\nMemFree: 1000 kB\nMemAvailable: 20000 kB\n' >meminfo
}

teardown() {
	show_logs_on_failure
	owners_leave
	cancel_all_jobs
	rm -f own.* trace.* hurry go is-stuck again ending ran report.json
}

owner_is() {
	[ "$(figure "$1" owner)" = "$2" ]
}

owner_comes() {
	spawn on "$1" sh -c 'while :; do :; done'
	owners+=($!)
	wait_until 60 owner_is "$1" busy
}

# As lxcfs shows a container its own memory. Unlike a busy owner, this leaves the node's tasks their speed.
memory_runs_short() {
	for node; do
		on --root "$node" mount --bind "$WORK/meminfo" /proc/meminfo
		short+=("$node")
	done
	for node; do
		wait_until 60 owner_is "$node" 'short of memory'
	done
}

owners_leave() {
	((${#owners[@]} == 0)) || kill "${owners[@]}"
	for node in "${short[@]}"; do
		on --root "$node" umount /proc/meminfo
	done
	owners=() short=()
	for node in n{1..4}; do
		wait_until 60 owner_is "$node" away
	done
}

start() {
	spawn in timeout -k 5 100 "$@" >out 2>err
	step=$!
}

# start_work NODES ARGS...
start_work() {
	start srun --dwm-report=report.json -w "$1" ./work "${@:2}"
}

# finish OUTPUT
finish() {
	wait "$step" || fail "$(<err)"
	assert_equal "$(<out)" "$1"
}

items() {
	stat -c %s "trace.$1" 2>/dev/null || echo 0
}

goes_on() {
	wait_until 90 has_traced "$1" $(($(items "$1") + ${2:-20}))
}

# stands_still RANK OTHER: it does nothing while the other does 100 items.
stands_still() {
	local before
	before=$(items "$1")
	goes_on "$2" 100 && (($(items "$1") == before))
}

assert_rests_and_resumes() {
	goes_on 1
	"$1" n2
	wait_until 60 stands_still 1 0
	owners_leave
	goes_on 1
	touch hurry
}

@test "a loop's node rests while its owner is busy, and the report says for how long" {
	start_work n1,n2 loop n=100000 sleep_us=5000 trace=1
	assert_rests_and_resumes owner_comes
	finish 'whole: 100000 items'
	jq -e '.nodes[0].yielded_s == 0 and .nodes[1].yielded_s > 0.5' report.json
	assert_contains "$(<err)" 'idle  time    yielded'
}

@test "a pool's node rests while memory is short" {
	start_work n1,n2 pool n=100000 sleep_us=5000 trace=1
	assert_rests_and_resumes memory_runs_short
	finish 'whole: 100000 items'
}

@test "a farm's node rests while memory is short" {
	start salloc --quiet -w n1,n2 sdwm run "$TEN_ITEMS" ::: {1..800}
	assert_rests_and_resumes memory_runs_short
	finish ''
}

@test "a pool's packets leave resting nodes, and reach a node whose peers all rest" {
	memory_runs_short n1 n4
	start_work n1,n2,n3,n4 pool n=100000 sleep_us=5000 trace=1
	goes_on 1 100
	goes_on 2 100
	touch hurry
	finish 'whole: 100000 items'
	jq -e '[.nodes[].items > 0] == [false, true, true, false]' report.json
}

@test "work goes on when every node is wanted" {
	memory_runs_short n1 n2
	for kind in loop pool; do
		assert_equal "$(step -w n1,n2 ./work $kind)" 'whole: 1000 items'
	done
	assert_equal "$(user timeout 60 salloc --quiet -w n1,n2 sdwm run -k echo ::: a b | xargs)" 'a b'
}

@test "others leave repeatable work without a stuck rank, which still runs the rest of its program" {
	for kind in loop pool; do
		start_work n1,n2 $kind stuck=1 repeatable=1 gather=1 sleep_us=100 files=1
		wait_until 30 test -e is-stuck
		owner_comes n2
		wait_until 30 test -s own.0
		owners_leave
		touch go
		finish 'whole: 1000 items'
		assert_equal "$(cat own.0 own.1 | xargs)" 'rank 0 rank 1'
		rm is-stuck go own.* report.json
	done
}

@test "another rank leads while rank 0 is stuck, and the answer is printed once" {
	for early in 0 1; do
		start_work n1,n2 loop stuck=0 repeatable=1 early=$early files=1
		wait_until 30 test -e is-stuck
		memory_runs_short n1
		wait_until 30 test -s own.1
		owners_leave
		touch go
		finish 'whole: 1000 items'
		assert_equal "$(<own.0)" 'rank 0'
		rm is-stuck go own.* report.json
	done
}

@test "a stuck task that comes back counts its packet for nothing, and joins the next work" {
	for kind in loop pool; do
		start_work n1,n2 $kind stuck=1 repeatable=1 gather=1 rounds=2 trace=1 sleep_us=100
		wait_until 30 test -e is-stuck
		memory_runs_short n2
		wait_until 30 has_traced 0 1000
		touch go
		finish 'whole: 1000 items'
		owners_leave
		rm is-stuck go trace.*
	done
}

@test "a search that finds its answer in a revoked packet is cancelled by the task that does it again" {
	start srun --dwm-report=none -w n1,n2 ./search
	wait_until 30 test -e is-stuck
	memory_runs_short n2
	wait_until 30 test -e again
	owners_leave
	touch go
	wait_until 30 test -e ending
	touch hurry
	finish 'found 1'
}

@test "a shared node's broker may be silent for longer than another" {
	DWM_SILENCE_TIMEOUT=1 start_work n1,n2 loop n=100000 sleep_us=5000 trace=1
	goes_on 1
	broker=$(on n2 pgrep -nx dwm-broker)
	on n2 kill -STOP "$broker"
	# This takes at least twice the timeout, and must take less than 15 times as long.
	goes_on 0 400
	on n2 kill -CONT "$broker"
	touch hurry
	finish 'whole: 100000 items'
}

@test "work that is not repeatable waits for its stuck packet" {
	start_work n1,n2 loop stuck=1 single=1 trace=1
	wait_until 30 test -e is-stuck
	memory_runs_short n2
	wait_until 30 has_traced 0 999
	touch go
	finish 'whole: 1000 items'
	assert_equal "$(items 0) $(items 1)" '999 1'
}

@test "a farm's stuck command is run elsewhere, and logged once" {
	command='if [ $SLURMD_NODENAME = n2 ]; then touch is-stuck; sleep 1000; fi; until [ -e is-stuck ]; do sleep 0.1; done; echo'
	start salloc --quiet -w n1,n2 sdwm run -k --joblog ran "$command" ::: 1 2 3
	wait_until 30 test -e is-stuck
	owner_comes n2
	finish $'1\n2\n3'
	assert_equal "$(tail -n+2 ran | cut -f2,7 | xargs)" 'n1 0 n1 0 n1 0'
	assert_contains "$(<err)" 'gets almost no CPU while the owner of n2 is busy, so it starts again elsewhere'
}

@test "so is a submitted one, and the queue gives that node no more" {
	command='if [ $SLURMD_NODENAME = n2 ]; then touch is-stuck; sleep 1000; fi; until [ -e is-stuck ]; do sleep 0.1; done; echo $SLURMD_NODENAME'
	start salloc --quiet -w n1,n2 sh -c 'printf "%s\n" "$0" "$0" | sdwm submit --file - >/dev/null && sdwm wait' "$command"
	wait_until 30 test -e is-stuck
	memory_runs_short n2
	finish $'n1\nn1'
}

@test "an owner's short visit does not kill a command that has run for long" {
	start salloc --quiet -w n1,n2 sdwm run -j1 'echo >>ran; until [ -e go ]; do printf . >>trace.0; sleep 0.1; done; :' ::: 1
	goes_on 0 150
	memory_runs_short n1
	goes_on 0 20
	touch go
	finish ''
	assert_equal "$(wc -l <ran)" 1
}

@test "with -j, a farm's slot moves to a node that is free" {
	start salloc --quiet -w n1,n2 sdwm run -j1 "$TEN_ITEMS" ::: {1..800}
	goes_on 0
	memory_runs_short n1
	goes_on 1
	touch hurry
	finish ''
}

@test "a lent node gets no command while its owner needs it" {
	memory_runs_short n2
	start salloc --quiet -w n1 sdwm run 'echo $SLURM_JOB_ID >>own.job; until [ -e go ]; do sleep 0.1; done; hostname; : {}' ::: 1 2
	wait_until 60 test -s own.job
	run -0 user timeout 60 salloc --quiet -w n2 sdwm join --wait 0:03 "$(<own.job)"
	assert_contains "$output" 'lending n2'
	touch go
	finish $'n1\nn1'
}
