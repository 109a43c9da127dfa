# SPDX-License-Identifier: GPL-2.0-or-later
# Each mpirun of Open MPI or MPICH gets one report, of its real ranks on all nodes.
# shellcheck disable=SC2016 # jobs expand their own variables

load helpers
load job_report

setup_file() {
	cluster_up --dwm-conf 'NodeName=DEFAULT Speed=2' --dwm-conf 'NodeName=n1 Speed=0.5' n1:max n2:max n3:max
	mpicc -O2 -o lockstep "$BATS_TEST_DIRNAME/programs/lockstep.c"
	mpicc.mpich -O2 -o lockstep.mpich "$BATS_TEST_DIRNAME/programs/lockstep.c"
	# Ranks that spin while they wait would starve the others on a machine with few cores.
	export OMPI_MCA_mpi_yield_when_idle=1
	# Each rank uses at least 0.3 s of CPU time, and lives for over a second.
	export STEPS='iterations=3 work_us=100000 sleep_us=300000'
	# Over TCP, MPICH 4.0 can hang in MPI_Finalize. So on several nodes its ranks are these, which do the same without MPI.
	cat >plain <<-'END'
		#!/usr/bin/python3
		import time
		while time.process_time() < 0.3:
		    pass
		time.sleep(1)
	END
	chmod +x plain
	wait_for_speeds
}

# assert_one_report COMMAND TASKS
assert_one_report() {
	assert_reports 1
	assert_equal "$(echo r*.json)" r.json
	assert_equal "$(tasks r.json)" "$2"
	assert_equal "$(jq -r '"\(.launcher): \(.command)"' r.json)" "mpirun: $1"
	holds r.json '.problem == null and all(.nodes[]; .speed > 0 and (.cpu_s // 0) >= 0.28 * .tasks)'
}

@test "Open MPI's report covers the first node, whose ranks are in no step" {
	batch -N3 --ntasks-per-node=2 "mpirun -n 5 ../lockstep $STEPS"
	assert_one_report "mpirun -n 5 ../lockstep $STEPS" 'n1=2 n2=2 n3=1'
	holds r.json '.step == 0 and .nodes[0].speed == 0.5'
}

@test "MPICH's report has its ranks, and the node that got none" {
	batch -N3 --ntasks-per-node=2 "mpirun.mpich -n 3 ../plain"
	assert_one_report "mpirun.mpich -n 3 ../plain" 'n1=2 n2=1 n3=0'
}

@test "on one node, where mpirun starts no step, each of them still has its report" {
	batch -w n2 -n2 "mpirun ../lockstep $STEPS; exec mpirun.mpich -n 1 ../lockstep.mpich $STEPS"
	assert_reports 2
	assert_equal "$(tasks r.json) $(tasks r.?*.json)" 'n2=2 n2=1'
	holds r.json '.step == null and .launcher == "mpirun" and .nodes[0].cpu_s >= 0.56'
	holds r.?*.json '.nodes[0].cpu_s >= 0.28'
}

@test "under salloc the reports come on its standard error" {
	user salloc --quiet -w 'n[1-2]' --ntasks-per-node=2 --dwm-report=r.json sh -c "mpirun -n 3 ../lockstep $STEPS" 2>err
	assert_one_report "mpirun -n 3 ../lockstep $STEPS" 'n1=2 n2=1'
	rm r.json
	user salloc --quiet -w 'n[1-2]' --dwm-report=r.json mpirun.mpich ../plain 2>err
	assert_one_report "mpirun.mpich ../plain" 'n1=1 n2=1'
}

@test "mpiruns at once keep their figures apart, and a report comes when its mpirun ends" {
	batch -w n1 -n2 --dwm-report=r.%s.json 'mpirun -n 2 --bind-to none sh -c "
			touch began.\$OMPI_COMM_WORLD_RANK; until [ -s r.batch-1.json ]; do sleep 0.5; done" &
		until [ -e began.0 ] && [ -e began.1 ]; do sleep 0.2; done
		mpirun -n 1 --bind-to none ../lockstep iterations=1 work_us=1500000; wait'
	assert_reports 2
	holds r.batch-1.json '.nodes[0] | .tasks == 1 and .cpu_s >= 1.45'
	holds r.batch-2.json '.nodes[0] | .tasks == 2 and .cpu_s < 1 and .other_work'
}

@test "mpiruns at once on several nodes each get their own ranks" {
	batch -w 'n[1-2]' --ntasks-per-node=2 --dwm-report=r.%s.json "export SLURM_OVERLAP=1
		mpirun -n 3 --bind-to none ../lockstep $STEPS & mpirun.mpich -n 2 -ppn 1 ../plain; wait"
	assert_reports 2
	assert_equal "$( (tasks r.0.json && tasks r.1.json) | sort | xargs)" 'n1=1 n2=1 n1=2 n2=1'
}

@test "mpiruns in turn on several nodes have the numbers of their steps, and the script's own work comes apart" {
	batch -w 'n[1-2]' "mpirun ../lockstep $STEPS; mpirun.mpich ../plain
		python3 -c 'import time
while time.process_time() < 2: pass'"
	assert_reports 3
	assert_equal "$(jq -r .launcher r.json r.1.json r.batch.json | xargs)" 'mpirun mpirun script'
	holds r.batch.json '.nodes[0].cpu_s < 2.3 and .nodes[1].other_work'
}

@test "an mpirun is reported when its job is cancelled, and nothing is left" {
	submit -w 'n[1-2]' 'mpirun sh -c "sleep 1.5; touch began.\$OMPI_COMM_WORLD_RANK; sleep 600"; :'
	wait_until 30 test -e began.0 -a -e began.1
	user scancel "$JOB"
	wait_until 30 job_is_over
	assert_reports 1
	assert_equal "$(tasks r.json)" 'n1=1 n2=1'
	wait_until 30 has_no_process n1 --runstates D,R,S,T '^dwm-(broker|profiler)'
	assert_no_node_drained
}
