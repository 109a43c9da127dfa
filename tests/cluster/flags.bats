# SPDX-License-Identifier: GPL-2.0-or-later
# How the flags and DefaultPolicy= reach select/dwm, and how its explanation reaches the job.
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; bats sets stderr

load helpers

setup_file() {
	cluster_up --conf 'PartitionName=stock Nodes=ALL' --dwm-conf 'PartitionName=stock DefaultPolicy=off' \
		--dwm-conf 'NodeName=n[1-2] Speed=1' --dwm-conf 'NodeName=n3 Speed=2' --dwm-conf 'NodeName=n4 Speed=4' \
		n1:25 n2:25 n3:25 n4:25
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
}

# batch OPTION...: runs the script on standard input, and prints its output.
batch() {
	user sbatch --quiet --output=batch.out "$@" && wait_until 60 queue_is_empty && without_chatter batch.out
}

@test "a job without flags follows its partition's default policy" {
	assert_equal "$(placed -N2)" 'n[3-4]'
	assert_equal "$(placed -N2 -p stock)" 'n[1-2]'
}

@test "a flag outranks the default, and any --dwm flag implies --dwm" {
	assert_equal "$(placed -N2 --dwm=off)" 'n[1-2]'
	assert_equal "$(placed -N2 -p stock --dwm)" 'n[3-4]'
	assert_equal "$(placed -N2 -p stock --dwm=FAST)" 'n[3-4]'
	assert_equal "$(placed -N2 -p stock --dwm-report=none)" 'n[3-4]'
}

# request ARG...: as a client without SPANK would.
request() {
	[ -e request ] || slurm_cc -o request "$BATS_TEST_DIRNAME/programs/request.c"
	user ./request "$@"
}

@test "a client without SPANK gives its flags in DWM_FLAGS, and a mistake there is refused" {
	assert_equal "$(request 'DWM_FLAGS=--dwm=thrifty  --dwm-min-speed=40')" n3
	for flags in --dwm=quick --dwm-min-sped=40 dwm=off '--dwm --dwm-report=%q' ''; do
		run -1 request "DWM_FLAGS=$flags"
		assert_contains "$output" 'Requested node configuration is not available'
	done
	grep -q 'DWM_FLAGS: --dwm needs fast, balanced, even, thrifty or off' "$STATE/log/slurmctld.log"
	# One line for each job, although Slurm tests each several times.
	assert_equal "$(grep -c 'bad value in DWM_FLAGS' "$STATE/log/slurmctld.log")" 5
}

@test "such a job's steps inherit the flags" {
	request --script='srun hostname' 'DWM_FLAGS=--dwm=thrifty --dwm-report=from-%j.json' >job
	wait_until 60 queue_is_empty
	assert_equal "$(jq -r '.policy + " " + .nodes[0].name' "from-$(<job).json")" 'thrifty n1'
}

@test "--dwm=off overrides the other flags, in either order" {
	assert_equal "$(placed --dwm=off --dwm-report=none)" n1
	assert_equal "$(placed --dwm-report=none --dwm=off)" n1
}

@test "an #SBATCH line places the job, and its steps report why, also with --export=NONE" {
	output=$(printf '%s\n' '#!/bin/sh' '#SBATCH -p stock --dwm --export=NONE' \
		"$(command -v srun) /bin/hostname" | batch)
	assert_contains "$output" 'placed by "fast" on 1 of 4 nodes'
	assert_contains "$output" 'passed over: n3 (speed 50%), n[1-2] (speed 25%)'
}

@test "the command line outranks an #SBATCH line" {
	assert_equal "$(printf '%s\n' '#!/bin/sh' '#SBATCH --dwm' hostname | batch --dwm=off)" n1
}

@test "a bad value is refused at submission by each command" {
	for command in 'srun true' 'salloc true' 'sbatch --wrap=true'; do
		run ! user "${command% *}" --dwm=quick "${command#* }"
		assert_contains "$output" '--dwm needs fast'
		run ! user "${command% *}" --dwm-report=%q.json "${command#* }"
		assert_contains "$output" '--dwm-report needs a file name'
	done
	run ! user sbatch <<<$'#!/bin/sh\n#SBATCH --dwm=quick\ntrue'
	assert_contains "$output" '--dwm needs fast'
	queue_is_empty
}

@test "a heterogeneous job, or a step from outside its job, gets no false warning about its floor" {
	run -0 user srun --dwm-min-speed=40 hostname : hostname
	assert_lacks "$output" 'not applied'
	output=$(printf '%s\n' '#!/bin/sh' '#SBATCH --dwm-min-speed=40' '#SBATCH hetjob' '#SBATCH --dwm-min-speed=40' \
		'srun --het-group=1 hostname' | batch)
	assert_contains "$output" n3
	assert_lacks "$output" 'not applied'
	job=$(user sbatch --parsable --dwm-min-speed=40 --wrap 'touch began; sleep 600')
	wait_until 60 test -e began
	run -0 user srun --jobid="$job" --overlap --dwm-min-speed=40 hostname
	assert_lacks "$output" 'not applied'
}

@test "--test-only predicts the nodes that the job then gets" {
	run user sbatch --test-only --dwm -N2 --wrap=true
	assert_contains "$output" 'on nodes n[3-4]'
}

@test "a busy fast node is passed over, and named as busy" {
	user salloc --quiet --no-shell -w n4 --exclusive
	run --separate-stderr user srun --dwm hostname
	assert_equal "$output" n3
	assert_contains "$stderr" 'n4 (busy)'
}

@test "the JSON report has the placement" {
	user srun --dwm-report=placed.json -N2 true 2>/dev/null
	jq -e '.policy == "fast" and .reference == 4 and .passed_over == [{nodes: "n[1-2]", count: 2, reason: "speed 25%"}]' \
		placed.json || fail "$(<placed.json)"
}

@test "placement leaves the nodes' weights as they were" {
	placed -N3
	assert_equal "$(user sinfo --noheader --format=%w | sort -u)" 1
}
