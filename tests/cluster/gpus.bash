# SPDX-License-Identifier: GPL-2.0-or-later
# Slurm's real GRES on device files that lead to no hardware.

# gpu_cluster_up GRES_CONF ARG...: the lines may name the files gpu0 to gpu7 in $DEV.
gpu_cluster_up() {
	DEV=$(mktemp -d /var/tmp/dwm-gpus.XXXXXX)
	export DEV
	chmod 755 "$DEV"
	for i in {0..7}; do
		mknod -m 666 "$DEV/gpu$i" c 1 3
	done
	echo "${1//\$DEV/$DEV}" >"$BATS_FILE_TMPDIR/gres.conf"
	cluster_up --etc "$BATS_FILE_TMPDIR/gres.conf" --conf GresTypes=gpu,shard --dwm-conf ReportInterval=1 "${@:2}"
}

# assert_gpu_is_shared GRES
assert_gpu_is_shared() {
	user timeout -k 5 120 salloc --quiet -c2 --gres="$1" bash -c '
		sdwm run -c1 printenv ::: CUDA_VISIBLE_DEVICES
		sdwm exec printenv CUDA_VISIBLE_DEVICES
		sdwm exec --gpus=1 true || echo refused' </dev/null >seen
	assert_equal "$(xargs <seen)" '0 0 refused'
}

teardown_file() {
	cluster_down
	rm -rf "${DEV:-}"
}
