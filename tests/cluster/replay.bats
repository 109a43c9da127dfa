# SPDX-License-Identifier: GPL-2.0-or-later
# sdwm replay, on the nodes, partitions and speeds of a real controller.
# shellcheck disable=SC2016,SC2154 # jq expands its own variables; bats sets stderr

load helpers

setup_file() {
	cluster_up --dwm-conf 'NodeName=n1 Speed=1' --dwm-conf 'NodeName=n2 Speed=4' --node-conf 'n[1-2] CPUs=4' \
		--conf 'PartitionName=slow Nodes=n1 DefaultTime=10' \
		--conf 'PartitionName=whole Nodes=n1 OverSubscribe=EXCLUSIVE' n1:max n2:max
}

# past ID ELAPSED PARTITION NODELIST REQCPUS ALLOCTRES [STATE]: a line of a job that came at noon.
past() {
	echo "$1|2024-05-31T12:00:00|$2|1-00:00:00|${7:-COMPLETED}|$3|$4|$5|$6"
}

with_header() {
	echo 'JobID|Submit|Elapsed|Timelimit|State|Partition|NodeList|ReqCPUS|AllocTRES'
	cat
}

# replays_as CONDITION [OPTION...]: of the lines on standard input. Times count in whole minutes.
replays_as() {
	local json
	json=$(with_header | user sdwm replay --json "${@:2}" -) || return
	jq -e "def minutes: . / 60 | round; $1" <<<"$json" >/dev/null || fail "$1" "$json"
}

@test "a past run time is corrected for the speed of the nodes that it ran on" {
	past 1 01:00:00 main n1 1 cpu=1,node=1 | replays_as '.version == 1 and .jobs == 1
		and (.stock.turnaround_s | minutes) == 60 and (.dwm.turnaround_s | minutes) == 15
		and (.dwm.classes | map([.name, .jobs, (.wait_s | minutes)])) == [["one CPU", 1, 0]]'
	past 1 01:00:00 main n2 1 cpu=1,node=1 | replays_as '[.stock, .dwm | .turnaround_s | minutes] == [240, 60]'
	past 1 01:00:00 main 'n[1-2]' 2 cpu=2,node=2 | replays_as '[.stock, .dwm | .turnaround_s | minutes] == [60, 60]'
	past 1 01:00:00 main gone7 1 cpu=1,node=1 | replays_as '(.stock.turnaround_s | minutes) == 150
		and any(.assumptions[]; test("no NodeList"))'
}

@test "--policy replays another policy" {
	past 1 01:00:00 main n1 1 cpu=1,node=1 | replays_as '.policy == "thrifty" and .dwm == .stock' --policy=thrifty
	run -2 user sdwm replay --policy=quick -
}

# two_wait MINUTES PARTITION REQCPUS ALLOCTRES: the mean wait of two such jobs of an hour on n1.
two_wait() {
	for id in 1 2; do past $id 01:00:00 "$2" n1 "$3" "$4"; done | replays_as "(.dwm.wait_s | minutes) == $1"
}

@test "jobs keep to their partitions, and wait for CPUs, memory and whole nodes" {
	two_wait 0 slow 2 cpu=2,mem=1G,node=1
	two_wait 30 slow 3 cpu=3,node=1
	two_wait 30 slow 1 cpu=1,mem=10G,node=1
	two_wait 30 whole 1 cpu=1,node=1
}

@test "a job that had no time limit is not given its partition's default" {
	past 1 01:00:00 slow n1 1 cpu=1,node=1 | sed s/1-00:00:00/UNLIMITED/ |
		replays_as '.stock.overruns == 0 and all(.assumptions[]; test("no time limit") | not)'
	past 1 01:00:00 slow n1 1 cpu=1,node=1 | sed s/1-00:00:00// | replays_as '.stock.overruns == 1'
}

@test "a job needs no more memory than the nodes that it ran on have" {
	{
		past 1 01:00:00 main n1 1 cpu=1,mem=16.01G,node=1
		past 2 01:00:00 main gone7 1 cpu=1,mem=16.01G,node=1
	} | replays_as '.jobs == 1 and .skipped[0].examples == ["2"]'
}

@test "the text has both schedulers, the skipped jobs and the assumptions" {
	{
		past 1 01:00:00 main n1 1 cpu=1,node=1
		past 1.batch 01:00:00 '' n1 1 cpu=1,node=1
		past 2 01:00:00 main n1 64 cpu=64,node=1
		past 3 01:00:00 main n1 1 cpu=1,gres/gpu=1,node=1
		past 4 01:00:00 closed n1 1 cpu=1,node=1
		past '5_[1-9]' 00:00:00 main 'None assigned' 1 '' PENDING
	} | with_header >jobs.txt
	output=$(user sdwm replay jobs.txt | tr -s ' ')
	assert_contains "$output" 'on 2 nodes with speeds from 25% to 100%'
	assert_contains "$output" 'all 1 0.0 s 0.0 s 60.0 min 15.0 min -75%'
	assert_contains "$output" "2 too large for this cluster's nodes (2, 3)"
	assert_contains "$output" '1 in a partition that this cluster lacks (4)'
	assert_contains "$output" '1 never ran (5_[1-9])'
	assert_contains "$output" 'since the file has no column Eligible'
}

@test "a file that will not do is refused with its cause" {
	run -1 user sdwm replay missing.txt
	assert_contains "$output" 'missing.txt: No such file'
	run -1 user sdwm replay - <<<'JobID|JobName|Partition|Account|AllocCPUS|State|ExitCode'
	assert_contains "$output" 'standard input:1: the header has no column Submit; make the file with: sacct -a -X -P -D'
	run -1 user sdwm replay - <<<$'JobID,Submit,Elapsed,AllocTRES\n1,2024-05-31T12:00:00,01:00:00,cpu=1,node=1'
	assert_contains "$output" 'since lines do not match the header; make the file with: sacct'
	run -1 --separate-stderr user sdwm replay --json - < <(past 1 00:10:00 main n1 1 cpu=1 RUNNING | with_header)
	assert_equal "$output" ''
	assert_contains "$stderr" 'had not ended (1)'
}
