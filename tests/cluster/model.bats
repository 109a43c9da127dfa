# SPDX-License-Identifier: GPL-2.0-or-later
# sdwm model on described networks and named files, with no Slurm running.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

model() {
	SLURM_CONF=/nonexistent "$PREFIX/bin/sdwm" model "$@"
}

# refuses TEXT OPTION...
refuses() {
	run ! model "${@:2}"
	assert_contains "$output" "$1"
}

# refuses_file TEXT LINE...
refuses_file() {
	printf '%s\n' "${@:2}" >topology.conf
	refuses "$1" --topology topology.conf
}

@test "a tree's JSON has its size and mean distance, and latency rises with load" {
	model --tree 8,3 --json | jq -e '.version == 1 and .nodes == 128 and .switches == 80 and
		(.mean_links - 726 / 127 | fabs) < 1e-9 and ([.unloaded_s, .points[].latency_s] | . == unique and length == 10)'
}

@test "a slow uplink or fast nodes make a cluster's gateway the bottleneck" {
	assert_contains "$(model --ports 4 --cluster 3x2 --cluster 1x2,UplinkSpeed=1Gbit/s)" 'cluster 4, the gateway (1 Gbit/s)'
	assert_contains "$(model --ports 4 --cluster 1x2 --cluster 1x2,Speed=3 --cluster 2x2)" 'cluster 2, the gateway'
}

@test "a fat tree in a topology.conf is the same network as that tree described" {
	for leaf in 0 1 2 3; do
		echo "SwitchName=leaf$leaf Nodes=n${leaf}[0-1]"
	done >topology.conf
	printf 'SwitchName=spine%s Switches=leaf[0-3] LinkSpeed=7\n' 0 1 >>topology.conf
	figures='[.nodes, .switches, (.saturation_rate | round), (.points[4].latency_s * 1e9 | round)]'
	assert_equal "$(model --topology topology.conf --json | jq "$figures")" "$(model --tree 4,2 --json | jq "$figures")"
	assert_contains "$(model --topology topology.conf --switch leaf1)" '2 nodes and 1 switch;'
}

@test "bits and bytes are told apart, and an unclear unit is refused" {
	for speed in 8Gbit/s 8Gbps 8000Mb/s 1GB/s '8 gbit'; do
		assert_equal "$(model --tree 2,1 --message 1000 --link-speed "$speed" --json | jq '.wire_rate == 1000000')" true
	done
	for speed in 100 100G 100gb/s 100GB 100GBps 1,5Gbit/s -1Gbit/s 0Gbit/s infGbit/s; do
		refuses 'bits or bytes' --tree 2,1 --link-speed "$speed"
	done
	refuses 'ns, us, ms or s' --tree 2,1 --link-latency 5
}

@test "impossible shapes, sizes and loads are refused with their cause" {
	refuses 'even number of ports' --tree 7,2
	refuses 'such as 8,3' --tree 8
	refuses 'over 16777216 nodes' --tree 64,9
	refuses 'at most 32768 nodes' --tree 64,3 --simulate
	refuses 'need each other' --cluster 2x2
	refuses 'past saturation' --tree 8,2 --load 50,100
	refuses 'past saturation' --tree 8,2 --rate 1e9
	refuses 'whole number of flits' --tree 8,2 --flit 3000
	refuses 'cannot write missing/chart.svg' --tree 8,2 --svg missing/chart.svg
}

@test "a topology that is no tree is refused with its line" {
	refuses 'No such file' --topology missing.conf
	refuses_file ':1: switch a lists b, which has no SwitchName= line' 'SwitchName=a Switches=b'
	refuses_file 'makes a loop' 'SwitchName=a Switches=b' 'SwitchName=b Switches=a'
	refuses_file ':2: switch b lists n2, which is also below another switch' 'SwitchName=a Nodes=n[1-2]' 'SwitchName=b Nodes=n[2-3]'
	long=$(printf 'x%.0s' {1..60})
	refuses_file 'or none in common' "SwitchName=a Nodes=${long}[1-2]" "SwitchName=$long Nodes=${long}[2-3]"
	refuses_file 'no switch joins a and b' 'SwitchName=a Nodes=n[1-2]' 'SwitchName=b Nodes=n[3-4]'
	refuses_file 'only topology/tree' 'BlockName=a Nodes=n[1-2]'
	refuses_file 'needs Nodes= or Switches=' 'SwitchName=a'
	echo 'SwitchName=a Nodes=n[1-2]' >topology.conf
	echo 'SwitchName=A LinkSpeed=1Gbit/s' >dwm.conf
	refuses 'dwm.conf:1: Slurm has no switch A' --topology topology.conf --conf dwm.conf
}
