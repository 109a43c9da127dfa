# SPDX-License-Identifier: GPL-2.0-or-later
# What each kind of job has on a node for its commands, and that their workers end with it.
# shellcheck disable=SC2016 # the commands expand their own variables

load helpers
load gpus

# n2 claims more CPUs than this machine may have.
setup_file() {
	gpu_cluster_up 'NodeName=n2 Name=gpu File=$DEV/gpu[0-1]
		NodeName=n2 Name=mps Count=200' --conf GresTypes=gpu,mps --conf TaskPlugin=task/affinity --dwm-conf 'NodeName=DEFAULT Speed=1' \
		--node-conf 'n1 CPUs=2' --node-conf 'n2 CPUs=6 Gres=gpu:2,mps:200' n1:max n2:max
	# meet FILE COUNT TEXT: adds a line, and returns once there are so many.
	printf '#!/bin/sh\necho "$3" >>"$1"; until [ $(wc -l <"$1") -ge $2 ]; do sleep 0.05; done\n' >meet
	chmod +x meet
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
}

# in_job OPTION...: the script on standard input.
in_job() {
	user timeout -k 5 120 salloc --quiet "$@" bash -ec "$(cat)" </dev/null
}

@test "one task's CPUs are shared out, and its memory is the job's" {
	in_job -w n1 -c2 --mem-per-cpu=300M <<-'END'
		sdwm run -c1 --mem=300M './meet bound 2 $(grep Cpus_allowed_list /proc/self/status | cut -f2) #' ::: 1 2
		sdwm run --mem=601M true ::: 1 2>refusal || echo $? >refused
	END
	assert_equal "$(sort -u bound | wc -l)" 2
	[ -s refused ]
	assert_contains "$(<refusal)" '600 MiB'
}

@test "a command's sdwm exec in the background takes an idle CPU, and not the command's own" {
	in_job -w n1 -c2 <<-'END'
		sdwm exec sh -c 'sdwm exec $0 & $0; wait' 'grep Cpus_allowed_list /proc/self/status' >masks
	END
	assert_equal "$(sort -u masks | wc -l)" 2
}

@test "an exclusive job has all of a node's CPUs, also if it has given -c" {
	in_job -w n2 --exclusive -n1 -c2 <<-'END'
		sdwm run -c1 './meet all 6 {}' ::: {1..6}
		sdwm run 'echo $SLURM_CPUS_PER_TASK $SLURM_TASKS_PER_NODE #' ::: 1 >share
	END
	assert_equal "$(<share)" '2 2'
}

@test "commands get whole GPUs, fractions or none, and at most one task's where tasks see only their own" {
	in_job -w n2 -n2 -c2 --gpus-per-task=1 <<-'END'
		sdwm run --gpus=0.5 './meet halves 4 $SLURM_STEP_GPUS #' ::: {1..4}
		sdwm run --gpus=1 './meet wholes 2 $SLURM_STEP_GPUS #' ::: 1 2
		sdwm exec printenv CUDA_VISIBLE_DEVICES >none
		sdwm exec --gpus=2 true 2>too-many || echo $? >gpus-refused
	END
	assert_equal "$(sort halves | xargs) / $(sort wholes | xargs) / $(<none)" '0 0 1 1 / 0 1 / '
	[ -s gpus-refused ]
}

@test "with MPS, commands with needs see the job's GPU and cannot book it" {
	assert_gpu_is_shared mps:30
}

@test "input reaches a command whole, far beyond what the brokers hold" {
	in_job -w n1 -n1 <<-'END'
		seq 3000000 | sdwm exec cksum >sum
	END
	assert_equal "$(<sum)" "$(seq 3000000 | cksum)"
}

@test "a job that a command submits does not inherit the command's settings" {
	in_job -w n1 -n2 <<-'END'
		sdwm exec sdwm exec -c2 sbatch --quiet --wait -w n2 --output=inherited --wrap env
	END
	assert_contains "$(<inherited)" SLURMD_NODENAME=n2
	assert_lacks "$(<inherited)" OMP_NUM_THREADS
	assert_lacks "$(<inherited)" OMPI_MCA_rmaps
}

@test "a warning to the job cuts a forked worker's command short, which is no failure of its own" {
	local job
	job=$(user sbatch --parsable -w n1 -c2 --output=warned.out --wrap 'sdwm run -c1 ::: "./meet ready 2"; echo $? >status')
	wait_until 60 test -e ready
	user scancel --signal=USR1 "$job"
	wait_until 60 test -s status
	assert_equal "$(<status)" 255
	assert_contains "$(<warned.out)" SIGUSR1
}

@test "no forked worker, nor what its command has left, outlives the job" {
	user sbatch --quiet -w n1 -c2 --output=cancelled.out --wrap 'sdwm run -c1 "setsid sleep 4321 & ./meet begun 3 {}" ::: 1 2'
	wait_until 60 awk 'END { exit NR < 2 }' begun
	cancel_all_jobs
	wait_until 60 has_no_process n1 -f 'sleep 432[1]|worker-o[f]'
}
