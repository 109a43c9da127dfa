# SPDX-License-Identifier: GPL-2.0-or-later
# Open MPI beside the brokers. Under Slurm, a PMIx client at the wrong time breaks MPI_Init.
# shellcheck disable=SC2016 # the job expands its own script

load helpers

setup_file() {
	cluster_up --dwm-conf 'NodeName=DEFAULT Speed=1' n1:max n2:max
	mpicc -o ranks "$BATS_TEST_DIRNAME/programs/rank_sum.c"
	local build=("$BATS_TEST_DIRNAME/programs/squares.c" -I"$PREFIX/include" -L"$PREFIX/lib" -ldwm
		"-Wl,-rpath,$PREFIX/lib")
	cc -o squares "${build[@]}"
	mpicc -o mpi_squares -DWITH_MPI "${build[@]}"
	mpicc -o mpi_turns -DWITH_MPI "$BATS_TEST_DIRNAME/programs/turns.c" "${build[@]:1}"
	# Ranks that spin while they wait would starve the others on a machine with few cores.
	export OMPI_MCA_mpi_yield_when_idle=1
	# docs/examples.md tells why.
	export SLURM_PMIX_FENCE=ring
}

# assert_twenty_runs TASKS_PER_NODE ANSWER
assert_twenty_runs() {
	run -0 user salloc --quiet -N2 --ntasks-per-node="$1" sh -ec \
		'for _ in $(seq 20); do srun --dwm --mpi=pmix ./ranks; done'
	assert_equal "$(grep -cx "$2" <<<"$output")" 20
	assert_equal "$(grep -c '^dwm: job' <<<"$output")" 20
	assert_lacks "$output" error
}

@test "an unmodified MPI program gives its result 20 times of 20, with one task on a node" {
	assert_twenty_runs 1 "2 ranks sum to 1"
}

@test "an unmodified MPI program gives its result 20 times of 20, with two tasks on a node" {
	assert_twenty_runs 2 "4 ranks sum to 6"
}

@test "an MPI program can use libdwm, and shares its PMIx" {
	run -0 --separate-stderr user srun --dwm-report=both.json --mpi=pmix -N2 -n4 ./mpi_squares 1000
	assert_equal "$output" 332833500
	assert_equal "$(jq -r .wireup both.json)" pmix
}

@test "a libdwm program does not break an MPI program that follows it in the same task" {
	run -0 --separate-stderr user srun --dwm --mpi=pmix -N2 -n4 sh -c './squares 4 && ./ranks'
	assert_equal "$(sort <<<"$output")" $'14\n4 ranks sum to 6'
	assert_no_node_drained
}

@test "without the plugin, libdwm runs twice inside an MPI program, under srun and mpirun" {
	local launcher
	for launcher in 'srun --mpi=pmix' mpirun; do
		# shellcheck disable=SC2086 # several words
		run -0 user salloc --quiet -N2 -n4 $launcher ./mpi_turns mpi init count finalize init count finalize unmpi
		assert_equal "$output" $'4 ranks\n4 ranks'
	done
}

@test "under mpirun, libdwm runs after MPI has finished" {
	run -0 user timeout 60 salloc --quiet -N2 -n4 mpirun ./mpi_turns mpi unmpi init count finalize init count finalize
	assert_equal "$output" $'4 ranks\n4 ranks'
}

@test "an MPI program with no launcher is one rank, and is not forked" {
	assert_equal "$(user ./mpi_squares 4)" 14
	run -1 user env DWM_TASKS=2 ./mpi_squares 4
	assert_contains "$output" "DWM_TASKS cannot fork an MPI program"
}

@test "dwm_init before MPI_Init is refused where it would break MPI" {
	run ! user srun --mpi=pmix -N2 ./mpi_turns init mpi count unmpi finalize
	assert_contains "$output" "call MPI_Init before dwm_init"
	assert_equal "$(user srun --dwm-report=none --mpi=pmix -N2 ./mpi_turns init mpi count unmpi finalize)" "2 ranks"
}
