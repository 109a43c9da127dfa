# SPDX-License-Identifier: GPL-2.0-or-later
# --dwm-comm, and sdwm model on the site's own files. Each of two sites has one fast node.
# shellcheck disable=SC2154 # bats sets stderr

load helpers

setup_file() {
	cluster_up --site n4,n5,n6 --topology --dwm-conf 'NodeName=n[1,4] Speed=2' --dwm-conf 'NodeName=n[2-3] Speed=1' \
		--dwm-conf 'NodeName=n[5-6] Speed=0.5' --dwm-conf 'NodeName=DEFAULT LinkSpeed=1Gbit/s LinkLatency=0' \
		--dwm-conf 'SwitchName=site1 LinkSpeed=100Mbit/s LinkLatency=0' --dwm-conf 'SwitchName=site0 LinkLatency=0' \
		n1:20 n2:20 n3:20 n4:20 n5:20 n6:20
	wait_until 30 is_placed 'n[1-6]' -N6 --dwm-min-speed=1
}

setup() {
	wait_until 30 queue_is_empty
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
}

# gets NODES OPTION...: once the last job has left its nodes.
gets() {
	wait_until 30 queue_is_empty
	assert_equal "$(placed "${@:2}")" "$1"
}

@test "a job that mostly communicates keeps to one site, and one that computes gets the fastest nodes" {
	gets 'n[1-2]' -N2 --dwm-comm=50,1M
	gets 'n[1,4]' -N2 --dwm-comm=2,1M
	gets 'n[1,4]' -n4 --dwm-comm=2
	gets 'n[1-2]' -N2 --dwm
	gets 'n[1-2]' -N2 --dwm-comm=2 --dwm=off
	assert_contains "$(user sbatch --test-only -N2 --dwm-comm=2 --wrap=true 2>&1)" 'on nodes n[1,4] '
}

@test "the report and sdwm why give both terms and the runner-up" {
	run --separate-stderr user srun -N2 --dwm-comm=20,1M --dwm-runtime=1:40 --dwm-report=comm.json true
	assert_contains "$stderr" 'predicted on n[1-2]: 180% of the reference time (160% computing + 20% communicating)'
	assert_contains "$stderr" 'runner-up n[1,4]: 280% of the reference time (80% computing + 200% communicating)'
	assert_equal "$(jq -c '.comm | [.share, .message_bytes, .chosen.compute, .runner_up.communicate]' comm.json)" \
		'[0.2,1048576,1.6,2]'
	assert_equal "$(jq .predicted_s comm.json)" 180
	assert_contains "$(user sdwm why "$(jq .job comm.json)")" 'runner-up n[1,4]: 280%'
	user srun --dwm-report=plain.json true
	assert_equal "$(jq .comm plain.json)" null
}

@test "--switches, --nodelist, floors and Weight= outrank the prediction" {
	gets 'n[1-2]' -N2 --dwm-comm=2 --switches=1
	gets 'n[1,4]' -N2 --dwm-comm=2 --switches=2
	gets 'n[4,6]' -N2 --dwm-comm=90 --nodelist=n6
	gets 'n[1,4]' -N2 --dwm-comm=90 --dwm-min-speed=90
	admin scontrol update NodeName=n4 Weight=9
	run placed -N2 --dwm-comm=2
	admin scontrol update NodeName=n4 Weight=1
	assert_equal "$output" 'n[1-2]'
}

@test "a job crosses the slow link rather than wait" {
	user salloc --quiet --no-shell --exclusive --nodelist='n[1-2,5-6]'
	assert_equal "$(placed -N2 --dwm-comm=99)" 'n[3-4]'
}

@test "a bad value is refused at submission" {
	run ! user sbatch --dwm-comm=0.4 --wrap=true
	assert_contains "$output" '--dwm-comm needs PCT[,BYTES]'
}

@test "sdwm model reads the site's topology and links" {
	user sdwm model --json --load=50 --simulate --svg=site.svg >site.json
	assert_equal "$(jq -c '[.nodes, .switches, (10 * .mean_links | round), .busiest]' site.json)" \
		'[6,3,32,"switch site1"]'
	jq -e '.points[0] | (.latency_s / .simulated_s - 1 | fabs) < 0.15' site.json
	assert_contains "$(<site.svg)" '<circle'
}

@test "a second spine doubles what a site's link carries" {
	echo 'SwitchName=top2 Switches=site[0-1]' >>"$STATE/etc/topology.conf"
	sandbox restart ctl
	wait_until 30 is_placed 'n[1,4]' -N2 --dwm-comm=15,1M
	assert_contains "$(user srun -N2 --dwm-comm=15,1M true 2>&1)" '(85% computing + 75% communicating)'
	assert_contains "$(user sdwm model)" '6 nodes and 4 switches'
}

@test "a reconfigure brings in new links, and a unit that is unclear is named" {
	sed -i 's/100Mbit.s/100M/' "$STATE/etc/dwm.conf"
	run ! user sdwm model
	assert_contains "$output" 'dwm.conf:5: ignoring LinkSpeed=100M: it needs a speed in bits or bytes'
	sed -i /LinkSpeed/d "$STATE/etc/dwm.conf"
	admin scontrol reconfigure
	wait_until 30 is_placed 'n[1,4]' -N2 --dwm-comm=50,1M
	assert_contains "$(user srun -N2 --dwm-comm=50 true 2>&1)" 'dwm.conf has no LinkSpeed='
}

@test "without a topology, only the nodes' own links count" {
	sed -i /TopologyPlugin/d "$STATE/etc/slurm.conf"
	echo 'NodeName=n4 LinkSpeed=1Gbit/s' >>"$STATE/etc/dwm.conf"
	echo 'NodeName=n[1-3,5-6] LinkSpeed=10Gbit/s' >>"$STATE/etc/dwm.conf"
	sandbox restart ctl
	wait_until 30 is_placed 'n[1,4]' -N2 --dwm-comm=2
	gets 'n[1-2]' -N2 --dwm-comm=50
	assert_no_node_drained
}
