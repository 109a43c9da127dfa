# SPDX-License-Identifier: GPL-2.0-or-later
# A command of sdwm run sees and does what it would under GNU parallel in the same script.
# shellcheck disable=SC2016 # scripts and commands expand their own variables

load helpers
load libdwm

# The prolog sets one thing for each node, and a default that scripts may change.
setup_file() {
	cat >"$BATS_FILE_TMPDIR/prolog" <<-'END'
		#!/bin/sh
		mkdir -p "/tmp/$SLURMD_NODENAME"
		echo "export TMPDIR=/tmp/$SLURMD_NODENAME"
		echo "export OMP_NUM_THREADS=1"
	END
	chmod +x "$BATS_FILE_TMPDIR/prolog"
	name_cluster
	cluster_up --dwm-conf 'NodeName=DEFAULT Speed=1' --conf TaskPlugin=task/affinity --conf PropagateResourceLimits=NONE --conf "TaskProlog=$STATE/etc/prolog" \
		--etc "$BATS_FILE_TMPDIR/prolog" n1:max n2:max
	build_programs squares
	mpicc -o ranks "$BATS_TEST_DIRNAME/programs/rank_sum.c"
	# meet COUNT: returns when that many commands run at once, each of which so has a worker of its own.
	script meet <<-'END'
		echo >>"met.$SLURM_JOB_ID"
		timeout 60 sh -c "until [ \$(wc -l <met.$SLURM_JOB_ID) -ge $1 ]; do sleep 0.05; done"
	END
	script cpus <<<'sed -n "s/^Cpus_allowed_list:\t//p" /proc/self/status'
	# Perl, unlike a shell, changes nothing of what it inherits. Parallel leaves SIGALRM ignored, and Perl SIGFPE.
	cat >look <<-'END'
		#!/usr/bin/perl
		use Cwd;
		print "$_=", $ENV{$_} =~ s/\n/ /gr, "\n" for sort keys %ENV;
		print "folder=", getcwd, "\numask=", umask, "\nnice=", getpriority(0, 0), "\ninput=", <STDIN>, "\n";
		print "files=", join(" ", map { s/.*\///r } glob "/proc/self/fd/*"), "\n";
		print "ignores_$_=1\n" for grep { $SIG{$_} eq "IGNORE" && !/ALRM|FPE/ } sort keys %SIG;
		@ARGV = ("/proc/self/status", "/proc/self/limits");
		print map { s/:\s+|\s\s+/=/r } grep { /^SigBlk|^Max [^r]/ } <>;
	END
	chmod +x look
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
}

# script NAME: from standard input.
script() {
	{ echo '#!/bin/bash' && cat; } >"$1"
	chmod +x "$1"
}

# batch COMMAND...: the command, such as sbatch, submits the script on standard input. It must succeed.
batch() {
	rm -f job.*
	{ echo 'set -e' && cat && echo 'touch job.done'; } | script job.sh
	user "$@" --quiet --time=5 --dwm-report=none --output=job.out --error=job.err job.sh </dev/null
	wait_until 150 queue_is_empty
	[ -e job.done ] || fail "$(cat job.out job.err)"
}

assert_printed() {
	assert_equal "$(sort job.out | xargs)" "$1"
}

# differences FILE FILE: the names of what differs, less what shells and each program keep for themselves.
# Whether an ignored SIGQUIT stays so depends on parallel's version.
differences() {
	diff "$1" "$2" | sed -n 's/^[<>] \([^=]*\).*/\1/p' | LC_ALL=C sort -u |
		grep -vxE '_|SHLVL|OLDPWD|PARALLEL_(PID|HOME|.*TMP.*|SSH.*|RSYNC_OPTS|JOBSLOT0?)|SSHPASS|SSHLOGIN|DWM_(SPEED|SHELL)|ignores_QUIT|' | xargs
}

ON_PURPOSE='DWM_COMMAND_ID DWM_COMMAND_ONLY DWM_ORIGIN DWM_PARENT_RANK DWM_ROOT HYDRA_BOOTSTRAP OMPI_MCA_hwloc_base_binding_policy'
ON_PURPOSE+=' OMPI_MCA_rmaps_base_oversubscribe PRTE_MCA_hwloc_default_binding_policy PRTE_MCA_rmaps_default_mapping_policy'

@test "in a batch script a command inherits what it does under GNU parallel, but for the manual's list" {
	batch sbatch -N2 -n4 <<-'END'
		export OMP_NUM_THREADS=4 LINES_OF_TEXT=$'a b\n"c' EMPTY= SLURM_MINE=1 SLURM_LABELIO=1 SQUEUE_PARTITION=none
		export PMIX_MCA_ptl=usock,tcp,client,server DWM_TASKS=2 PATH=$PWD:$PATH
		umask 027; ulimit -S -s 4000; ulimit -n 500; trap '' QUIT PIPE
		nice -n 3 parallel 'look >parallel.{}' ::: 1 2 3 4
		nice -n 3 sdwm run 'meet 4; look >sdwm.{}; hostname >host.{}' ::: 1 2 3 4
	END
	local i host of_node of_slurm
	of_slurm=$(sed -nE 's/^(HYDRA_LAUNCHER_EXTRA_ARGS|SLURM_STEP_?ID)=.*/\1/p' parallel.1)
	for i in 1 2 3 4; do
		host=$(<host.$i) of_node=
		[ "$host" = n1 ] || of_node=1
		assert_equal "$(differences parallel.$i sdwm.$i)" "$(xargs -n1 <<<"$ON_PURPOSE $of_slurm SLURM_NODELIST SLURM_TASKS_PER_NODE \
			SLURM_TASK_PID ${of_node:+HOSTNAME SLURMD_NODENAME SLURM_TOPOLOGY_ADDR TMPDIR}" | LC_ALL=C sort | xargs)"
		grep -qx ignores_QUIT=1 sdwm.$i
		assert_equal "$(grep -E '^(HOSTNAME|SLURMD_NODENAME|TMPDIR)=' sdwm.$i | xargs)" \
			"HOSTNAME=$host SLURMD_NODENAME=$host TMPDIR=/tmp/$host"
	done
	assert_equal "$(sort host.? | xargs)" "n1 n1 n2 n2"
}

@test "without Slurm, and in a run inside a run, a command inherits what it does under GNU parallel" {
	script both <<-'END'
		umask 027; ulimit -n 500; trap '' QUIT PIPE; exec 7</dev/null
		parallel './look >parallel.{}' ::: "$1"
		sdwm run './look >sdwm.{}' ::: "$1"
	END
	user ./both here
	assert_equal "$(differences parallel.here sdwm.here)" 'DWM_COMMAND_ID DWM_PARENT_RANK'
	user salloc --quiet -n1 sdwm run ./both ::: inside
	assert_equal "$(differences parallel.inside sdwm.inside)" 'DWM_COMMAND_ID DWM_PARENT_RANK'
}

@test "programs that work only as rank 0, or that start MPI alone, do the same under both programs" {
	batch sbatch -N2 -n4 <<-'END'
		for runner in 'env -u SLURM_STEP_ID -u SLURM_STEPID parallel' 'sdwm run' 'srun --mpi=pmix sdwm run' 'srun --mpi=pmi2 sdwm run' 'mpirun -n 2 sdwm run'; do
			$runner '[ $SLURM_PROCID$SLURM_LOCALID$SLURM_NODEID = 000 ] && ./ranks && ./squares {}' ::: 4 4 4 4 |
				sort | uniq -c | xargs
		done
	END
	assert_equal "$(uniq -c job.out | xargs)" "5 4 1 ranks sum to 0 4 14"
}

@test "a job that a command submits has its whole allocation for mpirun" {
	script inner.sh <<<'mpirun hostname; env | grep -e ^OMPI -e ^PRTE -e ^HYDRA | grep -v -e =--external-launcher$ -e =slurm$; sdwm run "./meet 4; :" ::: 1 2 3 4 && echo done'
	batch sbatch -n1 <<<"sdwm run 'sbatch --quiet -o inner.out -e inner.err -N2 --ntasks-per-node=2 {}' ::: inner.sh"
	assert_equal "$(sort inner.out | xargs)" "done n1 n1 n2 n2"
}

@test "mpirun stays on its command's node and CPUs" {
	batch sbatch -N2 -n4 <<-'END'
		sdwm run './meet 4; echo $(hostname):$(./cpus)=$(mpirun hostname):$(mpirun -n 1 ./cpus); :' ::: 1 2 3 4
	END
	assert_printed "n1:0=n1:0 n1:1=n1:1 n2:0=n2:0 n2:1=n2:1"
	assert_equal "$(user salloc --quiet -n2 sdwm run mpirun -n 2 ::: ./ranks)" "2 ranks sum to 1"
}

@test "a job that a task has submitted uses all its own tasks and CPUs" {
	batch srun -n1 --cpu-bind=map_cpu:0 --mem=10 --label sbatch -w n1 -n2 --mem-per-cpu=20 <<-'END'
		sdwm run -j2 './meet 2; ./cpus; :' ::: 1 2
	END
	assert_printed "0 1"
	batch srun -n1 sbatch -N2 <<<"sdwm run './meet 2; hostname; :' ::: 1 2"
	assert_printed "n1 n2"
}

@test "what a script sets for its own srun reaches the commands, and does not shape the run" {
	batch sbatch -N2 -n4 <<-'END'
		export SLURM_NTASKS=1 SLURM_NTASKS_PER_NODE=1 SRUN_CPUS_PER_TASK=2 SLURM_CPU_BIND=map_cpu:0 SLURM_GPUS=1 \
			SLURM_HOSTFILE=missing SLURM_MEM_PER_NODE=99999999 SLURM_GRES=gpu:1 SLURM_TASK_PROLOG=/bin/false \
			SLURM_WORKING_DIR=/missing SRUN_EXPORT_ENV=NONE SLURM_STDERRMODE=job.lost SLURM_UMASK=0777 SLURM_MPI_TYPE=other
		sdwm run './meet 4; echo $(hostname):$(./cpus):$SLURM_NTASKS:$SLURM_GPUS:$SRUN_EXPORT_ENV; :' ::: 1 2 3 4
	END
	assert_printed "n1:0:1:1:NONE n1:1:1:1:NONE n2:0:1:1:NONE n2:1:1:1:NONE"
	[ ! -e job.lost ]
}

@test "a run does not wait for the script's other steps, and a command may be srun" {
	batch sbatch -w n1 -n2 <<-'END'
		srun sh -c 'touch job.began; until [ -e job.go ]; do sleep 0.1; done' &
		until [ -e job.began ]; do sleep 0.1; done
		timeout 60 sdwm run touch ::: job.go
		wait
		timeout 60 sdwm run srun --exact -n1 echo ::: a b
	END
	assert_printed "a b"
}

@test "what is typed into srun --pty runs once, on all the job's tasks" {
	local flag
	for flag in --mpi=none --dwm; do
		rm -f typed.*
		user timeout 150 script -qec "srun $flag -N1 -n2 --pty bash" /dev/null <<-'END'
			timeout 60 sdwm run './meet 2 && ./ranks && echo {}' ::: a b >typed.run; timeout 60 ./squares 4 >typed.loop; exit
		END
		assert_equal "$(sort typed.* | xargs)" "1 ranks sum to 0 1 ranks sum to 0 14 a b"
	done
}

@test "a script that all tasks of srun --pty run shares one list" {
	script shared.sh <<<"sdwm run 'echo {} >>shared.out' ::: a b; exit"
	user timeout 150 script -qec "srun -N1 -n2 --mpi=pmix --pty ./shared.sh" /dev/null
	assert_equal "$(sort shared.out | xargs)" "a b"
}

@test "the script's shell runs the commands, whatever the login shell and whatever stands between" {
	batch env SHELL=/bin/tcsh sbatch -n1 <<-'END'
		module() { echo "$1"; }
		export -f module
		timeout 60 sdwm run module ::: a
		srun sdwm run module ::: b
		unset -f module
		timeout 60 sdwm run ::: "sdwm run 'echo {c,d}; :' ::: x"
		echo 'export FROM_FILE=e' >start.sh
		BASH_ENV=start.sh sdwm run printenv ::: FROM_FILE
	END
	assert_printed "a b c d e"
}
