# SPDX-License-Identifier: GPL-2.0-or-later
# sdwm run gives each running command its own GPUs.
# shellcheck disable=SC2016 # the commands expand their own variables

load helpers
load gpus

# A command notes its GPUs, and fails if another holds one. With a count, it waits until so many have begun.
setup_file() {
	gpu_cluster_up 'Name=gpu File=$DEV/gpu[0-3]
		Name=shard Count=16' --node-conf 'n[1-2] CPUs=8 Gres=gpu:4,shard:16' --dwm-conf 'NodeName=n[1-2] Speed=1' n1:max n2:max
	cat >use <<-'END'
		#!/bin/bash
		list=$CUDA_VISIBLE_DEVICES
		[ "$list $list $list" = "$ROCR_VISIBLE_DEVICES $GPU_DEVICE_ORDINAL ${ZE_AFFINITY_MASK:-$list}" ] || exit 2
		for gpu in ${list//,/ }; do mkdir "held.$SLURMD_NODENAME.$gpu" || exit 3; done
		echo "$SLURMD_NODENAME:$list" >>used
		until (($(wc -l <used) >= $1)); do sleep 0.05; done
		sleep 0.1
		for gpu in ${list//,/ }; do rmdir "held.$SLURMD_NODENAME.$gpu"; done
	END
	chmod +x use
}

# assert_uses SETS OPTION...: all the sets are in use at once, and no others ever.
assert_uses() {
	rm -f used
	user timeout -k 5 60 salloc --quiet "${@:2}" ./use "$(wc -w <<<"$1")" ::: {1..16}
	assert_equal "$(wc -l <used) $(sort -u used | xargs)" "16 $1"
}

@test "as many tasks as GPUs get one each" {
	assert_uses 'n1:0 n1:1 n1:2 n1:3' -w n1 -n4 --gpus=4 sdwm run
	assert_uses 'n1:0 n1:1 n2:0 n2:1' -N2 --ntasks-per-node=2 --gpus-per-node=2 sdwm run
}

@test "more tasks than GPUs take turns" {
	assert_uses 'n1:0 n1:1' -w n1 -n7 --gres=gpu:2 sdwm run
	assert_uses 'n1:0 n1:1' -w n1 -N1 --gpus=2 --ntasks-per-gpu=3 sdwm run
	assert_uses 'n1:0 n1:1' -w n1 -n5 --gpus=2 srun sdwm run
}

@test "fewer tasks than GPUs get equal parts" {
	assert_uses 'n1:0,1 n1:2,3' -w n1 -n2 --gres=gpu:4 sdwm run
	assert_uses 'n1:0,1 n1:2,3' -w n1 -n2 --gpus-per-task=2 sdwm run
	assert_uses 'n1:0,1,2' -w n1 -n1 --gpus=3 sdwm run
}

@test "--gpus gives commands whole GPUs, however many tasks there are" {
	assert_uses 'n1:0 n1:1 n2:0 n2:1' -N2 -n2 -c4 --gpus-per-node=2 sdwm run --gpus=1
	assert_uses 'n1:0,1 n1:2,3' -w n1 -n4 --gpus=4 sdwm run --gpus=2
}

@test "sdwm exec and sdwm run book whole and half GPUs in one ledger" {
	rm -f used
	user timeout -k 5 120 salloc --quiet -w n1 -c5 --gpus=4 bash -ec '
		half="echo \$CUDA_VISIBLE_DEVICES/\$DWM_GPU_FRACTION >>used; until [ \$(wc -l <used) = 4 ]; do sleep 0.05; done #"
		sdwm exec --gpus=2 ./use 4 &
		sdwm exec --gpus=1 ./use 4 &
		sdwm exec --gpus=0.5 sh -c "$half" &
		sdwm run --gpus=0.5 "$half" ::: 1 &
		for job in $(jobs -p); do wait "$job"; done' </dev/null
	assert_equal "$(grep -c '/0.5$' used) $(sort -u used | sed 's/^n1://; s,/.*,,' | tr , '\n' | sort | xargs)" '2 0 1 2 3'
}

@test "two runs of one job share no GPU, nor do the commands of a run inside a run" {
	assert_uses 'n1:0 n1:1' -w n1 -n2 --gpus=2 bash -c 'for from in 4 12; do
		srun --overlap sdwm run "${@:1:3}" "${@:from:8}" & runs+=($!); done; wait ${runs[0]} && wait ${runs[1]}' -
	assert_uses 'n1:0 n1:1' -w n1 -n1 -c2 --gpus=2 bash -c 'sdwm run ::: "sdwm run -j2 $*"' -
}

@test "a job that a job with GPUs has submitted asks only for its own" {
	assert_uses 'n2:0 n2:1' -w n1 -n1 --gpus-per-task=4 salloc --quiet -w n2 -n2 --gres=gpu:2 sdwm run
}

@test "the commands of a job with shards share their GPU" {
	user timeout -k 5 60 salloc --quiet -w n1 -n3 --gres=shard:3 sdwm run \
		'echo $CUDA_VISIBLE_DEVICES >>shared; until [ $(wc -l <shared) = 3 ]; do sleep 0.05; done; :' ::: 1 2 3
	assert_equal "$(xargs <shared)" '0 0 0'
}

@test "with shards, commands with needs see the job's GPU and cannot book it" {
	assert_gpu_is_shared shard:3
}
