# SPDX-License-Identifier: GPL-2.0-or-later
# The verdict on real runs, and that Slurm takes its flags.
# check: alone
# shellcheck disable=SC2016 # the job expands its own script

load helpers

setup_file() {
	cluster_up --node-conf 'n[1-3] CPUs=4' --dwm-conf 'NodeName=n1 Speed=0.2' --dwm-conf 'NodeName=n[2-3] Speed=1' n1:8 n2:40 n3:40
	mpicc -O2 -o lockstep "$BATS_TEST_DIRNAME/programs/lockstep.c"
	export OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self HWLOC_PLUGINS_PATH=/nonexistent
	# On a very slow node, Slurm can refuse a direct connection of PMIx that comes early, and MPI_Init then hangs.
	export SLURM_PMIX_DIRECT_CONN=false
	wait_for_speeds
}

setup() {
	cd "$WORK" && rm -f r.*
}

# judge SRUN-ARG...: sets `verdict` to "CAUSE: FLAGS", and `flags`.
judge() {
	rm -f r.json
	run -0 user timeout 60 srun --dwm-report=r.json "$@"
	read_verdict
}

read_verdict() {
	verdict=$(jq -r '.verdict | "\(.cause): \(.flags)"' r.json)
	read -ra flags < <(jq -r '.verdict.flags // ""' r.json)
	sdwm_report=$(user sdwm report r.json)
	echo "$sdwm_report"
}

@test "a slow node is named last, and the flags leave it out" {
	judge -N3 -n3 --mpi=pmix ./lockstep iterations=8 work_us=40000
	assert_equal "$verdict" "slow_node: --dwm=even -N2 -n2"
	assert_contains "${lines[-2]}" "dwm: n1 (speed 20%) held the other nodes up: the other ranks waited"
	assert_contains "${lines[-1]}" "next time try: --dwm=even -N2 -n2"
	assert_equal "$(tail -n2 <<<"$sdwm_report")" "$(tail -n2 <<<"$output")"
	assert_equal "$(placed -N3 -n3 "${flags[@]}")" 'n[2-3]'
}

@test "an idle fast node is offered for a slow one, unless the job named its nodes" {
	judge --dwm=thrifty -N2 --mpi=pmix ./lockstep iterations=6 work_us=40000
	assert_equal "$verdict" "slow_node: --dwm=even"
	assert_equal "$(placed --dwm=thrifty -N2 "${flags[@]}")" 'n[2-3]'
	judge -w 'n[1-2]' --mpi=pmix ./lockstep iterations=6 work_us=40000
	assert_equal "$(placed -w 'n[1-2]' "${flags[@]}")" n2
}

@test "uneven work on like nodes is the program's" {
	judge -N2 --mpi=pmix ./lockstep iterations=8 work_us=15000 uneven=8
	assert_equal "$verdict" "uneven_work: null"
}

@test "a script on the slower node is told what to type, and that runs on the faster" {
	local busy='timeout 5 sh -c "while :; do :; done"'
	user sbatch --quiet --dwm-report=r.json -w 'n[1-2]' --wrap "$busy"
	wait_until 60 queue_is_empty
	read_verdict
	assert_equal "$verdict" "slow_script_node: srun -N1 -n1"
	assert_equal "$(user salloc --quiet --dwm-report=none -w 'n[1-2]' "${flags[@]}" hostname)" n2
}

@test "following each verdict on what a job held ends in a healthy run" {
	local job=(-N2 -c4 --mem=12G) expected
	local busy=(sh -c '[ "$SLURM_PROCID" != 0 ] || timeout 2.5 sh -c "while :; do :; done" || true')
	for expected in 'unused_nodes: -N1' 'unused_cores: -c1' 'unused_memory: --mem=256M' 'null: null'; do
		judge "${job[@]}" "${busy[@]}"
		assert_contains "$verdict" "$expected"
		job+=("${flags[@]}")
	done
}

@test "a program that fails, or is cancelled, is not told to ask for less" {
	local job=(--dwm-report=r.json -N2 -c4 --mem=12G) how
	for how in srun salloc 'sbatch --wait'; do
		rm -f r.json
		case $how in
		sbatch*) run -3 user sbatch --wait "${job[@]}" --wrap 'timeout 2.5 sh -c "while :; do :; done"; exit 3' ;;
		*) run -3 user "$how" "${job[@]}" sh -c 'timeout 2.5 sh -c "while :; do :; done"; exit 3' ;;
		esac
		assert_equal "$how $(jq -c '[.has_failed, .verdict]' r.json)" "$how [true,null]"
	done
	rm r.json
	# Slurm signals the script before its broker, which must hear of it while the script still runs.
	user sbatch --quiet "${job[@]}" --wrap 'trap "sleep 1; exit 0" TERM; sleep 2.5; scancel "$SLURM_JOB_ID"; sleep 60 & wait'
	wait_until 60 queue_is_empty
	assert_equal "$(jq -c '[.has_failed, .verdict]' r.json)" '[true,null]'
	run -0 user sdwm report r.json
	[[ $output != *'next time'* ]]
}

@test "more threads than cores ask for more cores" {
	judge sh -c 'for _ in 1 2 3; do timeout 3 sh -c "while :; do :; done" & done; wait'
	assert_equal "$verdict" "too_many_threads: -c3"
}
