# SPDX-License-Identifier: GPL-2.0-or-later
# select/dwm, built against headers that differ from the running Slurm's, as after a vendor's patch.
# shellcheck disable=SC2154 # bats sets stderr

load helpers

# start_with_patched RECORD: a cluster whose plugin believes that RECORD has one more field.
start_with_patched() {
	local work=$BATS_TEST_TMPDIR source=$SOURCE_OF_SLURM folder=$TOP/src/plugins/select_dwm header
	header=$(cd "$source" && grep -rlE --include='*.h' "^(typedef )?struct $1 \{" src)
	mkdir -p "$work/${header%/*}"
	sed -E "/^(typedef )?struct $1 \{/a char patch[64];" "$source/$header" >"$work/$header"
	cp -a "$PREFIX" "$work/prefix"
	cc ${DWM_SLURM:+-isystem "$DWM_SLURM/include"} -shared -fPIC -w -D_GNU_SOURCE -I"$work" -I"$TOP/src" -I"$folder/slurm-include" -idirafter "$source" \
		-Wl,--version-script="$folder/exports.map" -o "$work/prefix/lib/slurm/select_dwm.so" "$folder"/*.c \
		"$BUILD"/make/.libs/lib{place,conf,request,heartbeat,wirebroker,wireauth,wire}.a -lmunge -lsodium -lm
	DWM_PREFIX=$work/prefix cluster_up --dwm-conf 'NodeName=n1 Speed=1' --dwm-conf 'NodeName=n2 Speed=4' n1:25 n2:25
}

assert_stock_placement() {
	for _ in 1 2; do
		run --separate-stderr user srun --dwm hostname
		assert_equal "$output" n1
		assert_contains "$stderr" 'placed by Slurm, not by select/dwm'
	done
	assert_equal "$(grep -c "dwm: Slurm's $1 has .* until it is rebuilt" "$STATE/log/slurmctld.log")" 1
}

teardown() {
	show_logs_on_failure
	cluster_down
}

@test "with another job record it says so once, and jobs start as under cons_tres" {
	start_with_patched job_record
	assert_stock_placement 'job record'
}

@test "with another node record it says so once, and jobs start as under cons_tres" {
	start_with_patched node_record
	assert_stock_placement 'node record'
}
