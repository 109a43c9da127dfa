# SPDX-License-Identifier: GPL-2.0-or-later
# sdwm run on nodes with GPUs, and on hosts that lack the SPANK plugin.
# shellcheck disable=SC2016 # commands expand their own variables

load helpers

setup_file() {
	printf 'Name=gpu File=/dev/%s\n' null zero >"$BATS_FILE_TMPDIR/gres.conf"
	cluster_up --dwm-conf 'NodeName=DEFAULT Speed=1' --conf GresTypes=gpu --node-conf 'n[1-2] Gres=gpu:2' --etc "$BATS_FILE_TMPDIR/gres.conf" n1:max n2:max
	seq -f 'echo %g >>ran' 20 >list
}

teardown() {
	show_logs_on_failure
	cancel_all_jobs
	for host in "${bare_hosts[@]}"; do
		on --root "$host" umount "$STATE/etc/plugstack.conf"
	done
	rm -f ran status
}

remove_plugin_from() {
	bare_hosts=("$@")
	for host; do
		on --root "$host" mount --bind /dev/null "$STATE/etc/plugstack.conf"
	done
}

# batch SCRIPT FLAG...: leaves the output in out, and the status in status.
batch() {
	user sbatch --quiet --output=out -N2 "${@:2}" --wrap="$1; echo \$? >status"
	wait_until 60 test -s status
}

@test "each slot has its task's GPU" {
	batch 'sdwm run "echo \$SLURMD_NODENAME:\$CUDA_VISIBLE_DEVICES >>ran
		until [ \$(wc -l <ran) = 4 ]; do sleep 0.1; done; : {}" ::: 1 2 3 4' -n4 --gpus-per-task=1
	assert_equal "$(<status) $(sort ran | xargs)" "0 n1:0 n1:1 n2:0 n2:1"
}

@test "with no plugin anywhere, each command runs once" {
	remove_plugin_from ctl n1 n2
	batch 'sdwm run list' -n4
	assert_equal "$(<status) $(sort -n ran | xargs)" "0 $(seq 20 | xargs)"
	rm ran
	user srun --mpi=pmix -N2 -n4 sdwm run list
	assert_equal "$(sort -n ran | xargs)" "$(seq 20 | xargs)"
}

@test "with no plugin anywhere, a job that a command submits has its whole allocation for mpirun" {
	remove_plugin_from ctl n1 n2
	batch "sdwm run -q sbatch --quiet -o ran -N2 --ntasks-per-node=2 --wrap ::: 'mpirun hostname'"
	wait_until 60 queue_is_empty
	assert_equal "$(without_chatter ran | sort | xargs)" "n1 n1 n2 n2"
}

@test "with neither the plugin nor PMIx, nothing runs" {
	remove_plugin_from ctl n1 n2
	run ! user timeout 60 srun --mpi=none -N2 sdwm run list
	assert_contains "$output" --mpi=pmix
	[ ! -e ran ]
}

@test "if one node lacks the plugin, nothing runs" {
	remove_plugin_from n2
	DWM_INIT_TIMEOUT=5 batch 'sdwm run list' -n4
	assert_equal "$(<status)" 255
	assert_contains "$(<out)" "spank_dwm.so in plugstack.conf"
	[ ! -e ran ]
	run ! user env DWM_INIT_TIMEOUT=5 timeout 60 srun --mpi=pmix -N2 sdwm run list
	assert_contains "$output" "spank_dwm.so in plugstack.conf"
	[ ! -e ran ]
}
