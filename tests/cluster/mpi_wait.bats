# SPDX-License-Identifier: GPL-2.0-or-later
# The share of time in MPI that a report gives, against the program's own timing of the same run.
# contrib/bench/mpi-wait has more cases.
# check: alone
# shellcheck disable=SC2016 # the job expands its own script

load helpers
load lockstep

WORK_UNEVENLY=(uneven=4 work_us=2000 iterations=100)

setup_file() {
	cluster_up --dwm-conf 'NodeName=DEFAULT Speed=1' n1:40 n2:40
	local source=$BATS_TEST_DIRNAME/programs/lockstep
	mpicc -O2 -o openmpi "$source.c"
	mpicc.mpich -O2 -o mpich "$source.c"
	mpif90 -O2 -DUSE_MPI_F08 -o fortran "$source.F90"
	cp "$source.py" .
	export OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self
	# Slurm 22.05 hangs if a direct connection reaches a node while its slurmstepd is starting the tasks.
	export SLURM_PMIX_DIRECT_CONN=false
}

setup() {
	rm -f out report.json
}

# step SRUN-ARG...
step() {
	user timeout 60 srun --dwm-report=report.json "$@" >out
}

# assert_agrees NODES: the program ran on so many, and each is reported within 10 points.
assert_agrees() {
	local table
	table=$(own_and_reported out report.json)
	assert_equal "$(awk '$3 != "null" && ($2 - $3) ^ 2 <= 0.01' <<<"$table" | wc -l)" "$1" ||
		fail "node, own, reported:" "$table"
}

assert_unknown() {
	assert_equal "$(grep -c '^rank' out)" 1
	assert_equal "$(jq -c '[.nodes[].mpi_wait]' report.json)" '[null]'
}

@test "Open MPI's Fortran ranks are measured behind a wrapper script" {
	step --mpi=pmix -N2 sh -c './fortran "$@"; true' wrapper "${WORK_UNEVENLY[@]}" iterations=250
	assert_agrees 2
}

@test "MPICH's ranks are measured, without the time that one waits in MPI_Init for the other" {
	# On one node, since over TCP, MPICH 4.0 can hang in MPI_Finalize.
	step --mpi=pmi2 -N1 -n2 --overcommit ./mpich "${WORK_UNEVENLY[@]}" iterations=50 heavy=1 late_us=3000000
	assert_agrees 1
}

@test "the time that a rank waits in MPI_Finalize is left out" {
	step --mpi=pmix -N2 ./openmpi iterations=80 uneven=0.2 heavy=1 linger_us=2000000
	sed -i '/^rank 1 /d' out
	assert_agrees 1
}

@test "mpi4py is measured, though it loads MPI late" {
	step --mpi=pmix -N2 /usr/bin/python3 lockstep.py "${WORK_UNEVENLY[@]}" iterations=400
	assert_agrees 2
}

@test "a sleep in a callback from MPI counts, and one in the program does not" {
	step --mpi=pmix -N2 ./openmpi work_us=500 nap_us=10000 sleep_us=10000 iterations=120
	assert_agrees 2
}

@test "the thread that calls MPI counts, though it is not the first" {
	step --mpi=pmix -N2 ./openmpi "${WORK_UNEVENLY[@]}" iterations=250 thread=1
	assert_agrees 2
}

@test "a rank is measured without address randomization, when its stack is at the very end of its memory" {
	step --mpi=pmi2 -N1 sh -c 'exec env -i $(env | grep ^PMI_) /usr/bin/setarch -R ./mpich "$@"' bare work_us=3000 iterations=250
	assert_agrees 1
}

@test "under mpirun, the ranks in the batch step are measured too" {
	user timeout 100 sbatch --quiet --wait --dwm-report=report.json -N2 --output=out \
		--wrap "mpirun -n 2 --map-by node ./openmpi ${WORK_UNEVENLY[*]} heavy=1"
	assert_agrees 2
}

@test "a program that is linked statically with MPI has no figure" {
	local libraries
	read -ra libraries < <(pkg-config --static --libs mpich)
	mpicc.mpich -O2 -c "$BATS_TEST_DIRNAME/programs/lockstep.c"
	cc -o static lockstep.o "${libraries[@]/#-lmpich/-l:libmpich.a}" -lm
	step --mpi=pmi2 -N1 ./static iterations=40
	assert_unknown
}

@test "a set-gid program runs, and has no figure" {
	install -m 2755 -g daemon mpich guarded
	step --mpi=pmi2 -N1 ./guarded iterations=40
	assert_unknown
}

@test "a rank can be watched by gdb and by perf as well" {
	step --mpi=pmix -N1 gdb -batch -ex 'break MPI_Finalize' -ex run -ex continue --args ./openmpi iterations=150
	assert_contains "$(<out)" 'Breakpoint 1, '
	assert_contains "$(<out)" 'exited normally'
	assert_agrees 1
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || return 0
	step --mpi=pmix -N1 perf record --quiet --no-buildid -e cpu-clock:u -o perf.data ./openmpi iterations=50
	assert_agrees 1
	assert_contains "$(perf script --force -F comm -i perf.data)" openmpi
}

@test "the profiler is out of the user's reach, and ends with the step" {
	wait_until 30 has_no_process n1 -x dwm-profiler
	# The task does not wait for the profiler to take its name and give up its capabilities.
	step -N1 -wn1 sh -c 'until pid=$(pgrep -x dwm-profiler) && grep -x "CapEff:.0*" "/proc/$pid/status"; do sleep 0.1; done
		! kill -0 "$pid"'
	assert_equal "$(<out)" $'CapEff:\t0000000000000000'
	wait_until 30 has_no_process n1 -x dwm-profiler
	assert_no_node_drained
}

@test "with SampleMPI=no there is no profiler, and no figure" {
	echo SampleMPI=no >>"$STATE/etc/dwm.conf"
	step --mpi=pmix -N1 sh -c '! pgrep -x dwm-profiler && ./openmpi iterations=40'
	assert_unknown
}
