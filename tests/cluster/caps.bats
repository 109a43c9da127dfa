# BrokerMemory and BrokerConnections, at their lowest.
# shellcheck disable=SC2016 # the nodes expand their own variables

load helpers
load libdwm

setup_file() {
	cluster_up --dwm-conf 'NodeName=n[1-7] Speed=1' --dwm-conf 'BrokerMemory=1 BrokerConnections=4' n{1..7}:max
	build_programs work flood
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
	rm -f go hurry full.* trace.*
}

most_connections() {
	for host in ctl n{1..7}; do
		on --root "$host" ss -Htnp state established | grep -c dwm-broker
	done | sort -n | tail -n1
}

@test "a pool and a broadcast reach every node without links between peers" {
	spawn in timeout -k 5 100 srun --dwm-report=none -N7 ./work pool n=100000 sleep_us=5000 trace=1 bcast=3000000 >out
	for rank in {0..6}; do
		wait_until 60 test -e "trace.$rank"
	done
	connections=$(most_connections)
	((connections > 0 && connections <= 4)) || fail "a broker has $connections connections"
	touch hurry
	wait $!
	assert_equal "$(<out)" 'whole: 100000 items'
}

@test "every result of a loop arrives" {
	assert_equal "$(step -N7 ./work loop n=200000 gather=1 repeatable=1)" 'whole: 200000 items'
	assert_equal "$(step -N7 ./work loop n=200000 gather=1)" 'whole: 200000 items'
}

@test "a packet's results that exceed the cap wait on disk" {
	# Where /tmp is in memory, the files count as the job's.
	spawn in timeout -k 5 100 srun --dwm-report=none --mem=512 -N2 -w 'n[1-2]' ./flood 64 >out
	wait_until 60 test -e full.1
	kib=$(on n2 sh -c 'awk "/^VmHWM/ { print \$2 }" /proc/$(pgrep -nx dwm-broker)/status')
	((kib < 16000 + ${DWM_SANITIZED:-0} * 32000)) || fail "the broker has had $kib KiB"
	touch go
	wait $!
	assert_equal "$(<out)" '128 MiB'
}

@test "all of a farm's output arrives" {
	assert_equal "$(user timeout 100 salloc --quiet -N7 sdwm run 'head -c 3000000 /dev/zero; :' ::: {1..14} | wc -c)" 42000000
}
