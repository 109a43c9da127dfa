# SPDX-License-Identifier: GPL-2.0-or-later
# How many of a range of nodes a job takes, and how many of its tasks each node gets.

load helpers
load queue
load sizes

# On 22.05, only the overlay allows a reservation of cores.
setup_file() {
	cluster_up --overlay --conf 'SchedulerParameters=bf_interval=1,batch_sched_delay=0' --node-conf 'n[1-4] CPUs=4' \
		--node-conf 'n[5-6] CPUs=8 Sockets=2 CoresPerSocket=2 ThreadsPerCore=2' \
		--conf 'PartitionName=main Nodes=n[1-4] Default=YES' --conf 'PartitionName=level Nodes=n[1-4]' \
		--conf 'PartitionName=threads Nodes=n[5-6]' --conf DefMemPerCPU=100 \
		--dwm-conf 'PartitionName=level DefaultPolicy=even' --dwm-conf 'NodeName=n[1,5] Speed=0.2' \
		--dwm-conf 'NodeName=n2 Speed=0.8' --dwm-conf 'NodeName=n[3-4,6] Speed=1' n{1..6}:20
	wait_until 30 is_placed 'n[1-4]' -N4 --dwm-min-speed=1
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
	admin scontrol update nodename='n[1-4]' weight=1
}

@test "even takes the part of a range that finishes soonest, and says why" {
	gets 'n[2-4]' --dwm=even -N2-4
	gets 'n[3-4]' --dwm=even -N1-3 -x n2
	gets 'n[2-4]' --dwm=even -N2-9 --ntasks-per-node=2
	gets 'n[2-4]' --dwm=even -N2-4 --exclusive
	gets 'n[2-4]' --dwm=even -N2-4 --contiguous
	gets 'n[2-4]' --dwm-comm=10 -N2-4
	assert_equal "$(user srun --dwm=even --dwm-report=none -N2-4 hostname | sort | xargs)" 'n2 n3 n4'
	job=$(submit --dwm=even -N2-4)
	wait_until 30 job_is "$job" '%T %N' 'RUNNING n[2-4]'
	why_says "$job" 'it could have had 4 nodes, but should finish sooner on 3'
	why_says "$job" 'n1: speed 20%, and the job is faster without it'
}

@test "a fixed number of tasks keeps to the fastest nodes that hold it" {
	gets 'n[3-4]' --dwm=even -N2-4 -n8
	gets 'n[3-4]' --dwm -N1-4 -n4 -c2
	gets 'n[2-4]' --dwm -N2-4 -n9
	gets 'n[1-4]' --dwm=even -N2-4 -n13
}

@test "a job keeps its minimum, the nodes that it names, and all nodes unless its flags call for fewer" {
	gets 'n[1-4]' --dwm=even -N4-6
	is_placed 'n[1-4]' --dwm=even -N2-4 -w n1
	gets 'n[1-4]' --dwm=even -N2-4 --spread-job
	gets 'n[1-4]' --dwm -N2-4
	gets 'n[1-4]' --dwm=thrifty -N2-4 -n4
	gets 'n[1-4]' -N2-4 -n4
	gets 'n[1-4]' -N2-4 -p level
	gets 'n[3-4]' --dwm=even -N2-4 --use-min-nodes
	gets 'n[3-4]' --dwm=even -N2-4 --dwm-min-speed=90
}

@test "Weight= comes before the best size" {
	admin scontrol update nodename='n[2-4]' weight=2
	gets 'n[1-4]' --dwm=even -N2-4
	admin scontrol update nodename=n1 weight=3
	gets 'n[2-4]' --dwm=even -N2-4
}

@test "a job takes only a size that it lists" {
	slurm_since 23.11 || { ! placed -N2,4 && return; }
	gets 'n[3-4]' --dwm=even -N2,4
	gets 'n[3-4]' --dwm=even -N2-4:2
	gets 'n[2-4]' --dwm=even -N1,3,4
	gets "$(placed --dwm=off -N2,4 --use-min-nodes)" -N2,4 --use-min-nodes
}

@test "a job with a range waits for no better nodes, and a plan for later has the nodes that it then gets" {
	holder=$(submit --exclusive --time=60 -N2 -w 'n[3-4]')
	wait_until 30 job_is "$holder" %T RUNNING
	assert_contains "$(user sbatch --test-only --dwm=even -N1-4 --wrap=true 2>&1)" 'on nodes n2 in'
	is_placed n2 --dwm=even -N1-4
	is_placed 'n[1-2]' --dwm=even -N2-4
	cancel_all_jobs

	holder=$(submit --exclusive --time=60 -N4)
	wait_until 30 job_is "$holder" %T RUNNING
	job=$(submit --dwm=even --time=10 -N2-4)
	wait_until 30 job_is "$job" %Y 'n[2-4]'
	# Slurm frees the holder's nodes one by one, and the job would take the first two.
	user scontrol hold "$job"
	user scancel "$holder"
	for node in n{1..4}; do
		wait_until 30 node_is_idle "$node"
	done
	user scontrol release "$job"
	wait_until 30 job_is "$job" '%T %N' 'RUNNING n[2-4]'
}

@test "the fast nodes get the most tasks" {
	tasks_are 1,2 -N2 -n3 -w n1,n3
	tasks_are 1,4 --dwm -N2 -n5 -x 'n[2,4]'
	tasks_are 1,4 --dwm=even -N2 -n5 -x 'n[2,4]'
	tasks_are 1,3,4 -N3 -n8 -w 'n[1-3]'
	tasks_are 1,2 -N2 -n3 -c2 -w n1,n3
	tasks_are 2,3 -N2 -n5 --mincpus=2 -w n1,n3
	tasks_are 2,8 -N2 -n10 -p threads -w 'n[5-6]'
	tasks_are 1,4 -N2 -n5 --threads-per-core=1 -p threads -w 'n[5-6]'
	assert_equal "$(user srun -N2 -n5 -w n1,n3 hostname | sort | xargs)" 'n1 n3 n3 n3 n3'
}

@test "the user's own layout comes first" {
	for option in --ntasks-per-node=3 --distribution=cyclic --distribution=plane=2 --overcommit --mem=100 --dwm=thrifty; do
		tasks_are "$(user salloc -Q -N2 -n5 -w n1,n3 "$option" --dwm=off printenv SLURM_TASKS_PER_NODE)" \
			-N2 -n5 -w n1,n3 "$option"
	done
}

@test "moved tasks keep off busy and reserved cores, and the CPUs that they leave are free" {
	admin scontrol create reservation=one users=bob duration=10 starttime=now nodes=n3 corecnt=1
	first=$(submit -w n1 -n1)
	job=$(submit -N2 -n5 -w n1,n3)
	wait_until 30 job_is "$first,$job" %T 'RUNNING RUNNING'
	assert_equal "$(user sinfo -h -N -p main -n n1,n3 -o %C | cut -d/ -f1 | xargs)" '3 3'
	is_placed n1 -w n1 -n1
	cancel_all_jobs
	admin scontrol delete reservation=one
	tasks_are '4(x2)' -N2 -n8 -w n1,n3
	run ! grep -E 'error: .*(underflow|overalloc|sync loop|core_bitmap|oversubscribe)' "$STATE/log/slurmctld.log"
}
