# SPDX-License-Identifier: GPL-2.0-or-later
# Oversized and endless inputs, under a cap on memory, get a refusal that names the limit. No cluster is needed.

load helpers
load run_here

JOBLOG_HEADER=$'Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand'

# ASan reserves terabytes of address space, so there the cap is on what the allocator hands out.
capped() (
	if [ -n "${DWM_SANITIZED:-}" ]; then
		ASAN_OPTIONS+=:allocator_may_return_null=1:max_allocation_size_mb=100:soft_rss_limit_mb=300:log_path=stderr
	else
		ulimit -v 200000
	fi
	exec timeout 120 "$@"
)

# refused PART COMMAND...
refused() {
	run capped "${@:2}"
	((status != 0 && status != 124)) || fail "status $status from ${*:2:4}: ${output:0:300}"
	assert_contains "$output" "$1"
}

# letters COUNT
letters() {
	head -c "$1" /dev/zero | tr '\0' x
}

endless_line() {
	tr '\0' x </dev/zero
}

@test "a list with an endless line or record" {
	refused 'line is over 1 MiB' sdwm run - < <(endless_line)
	refused 'record is over 1 MiB' sdwm run --csv echo < <(echo '"a' && yes "$(letters 1000)")
	refused 'line is over 1 MiB' sdwm run echo ::: a :::: <(endless_line)
}

@test "an endless list that must be held" {
	refused 'does not fit in memory' sdwm run echo ::: a :::: <(yes "$(letters 1000)")
}

@test "too large a command, and too many" {
	letters 1000000 >list
	refused 'the command comes to over 8 MiB' sdwm run "echo $(printf '{} %.0s' {1..1000})" :::: list
	refused 'over a billion combinations' sdwm run echo ::: {1..1001} ::: {1..1000} ::: {1..1000}
	refused '-j can be at most' sdwm run -j1025 echo ::: {1..2000}
	refused 'from 1 to 1000000' sdwm run --retries 1000001 echo ::: a
}

@test "a joblog with an endless line, or endless lines" {
	refused '/dev/zero:1: line is over 9 MiB' sdwm run --longest-first /dev/zero echo ::: a
	truncate -s 1G log
	refused 'log:1: line is over 9 MiB' sdwm run --joblog log --resume echo ::: a
	refused 'does not fit in memory' sdwm run \
		--longest-first <(echo "$JOBLOG_HEADER" && yes $'1\t:\t0\t0\t0\t0\t0\t0\t') echo ::: a
}

@test "the longest command's entry can be read back" {
	letters 1048570 >list
	sdwm run --joblog log ': {} {} {} {} {} {} {} {}' :::: list
	capped sdwm run --joblog log --resume ': {} {} {} {} {} {} {} {}' :::: list
	assert_equal "$(wc -l <log)" 2
}

@test "settings and topologies that are endless, too large, or in a loop" {
	echo 'SwitchName=s Nodes=n[1-4]' >topology.conf
	truncate -s 1G large.conf
	echo 'Include loop.conf' >loop.conf
	echo 'NodeName=n[1-65536]x[1-65536] SwitchName=s Nodes=n[1-65536]x[1-65536]' >many.conf
	echo "NodeName=$(letters 100000)[1-65536] Speed=1" >long.conf
	echo "NodeName=n[$(letters 100000 | tr x 0)1-65536] Speed=1" >wide.conf
	for option in --conf --topology; do
		refused 'not a plain file of at most 16 MiB' sdwm model --topology topology.conf $option /dev/zero
		refused 'not a plain file of at most 16 MiB' sdwm model --topology topology.conf $option large.conf
		refused 'over 256 files' sdwm model --topology topology.conf $option loop.conf
		refused 500000 sdwm model --topology topology.conf $option many.conf
	done
	for file in long.conf wide.conf; do
		refused '255 bytes' sdwm model --topology topology.conf --conf $file
	done
}

@test "a network that is too large to model or simulate" {
	refused 'over 16777216 nodes' sdwm model --tree 1024,24
	refused 'at most 32768 nodes' sdwm model --tree 64,3 --simulate
	refused 'at most 200 million flits' sdwm model --tree 8,2 --simulate --message 1G --flit 1
}
