# SPDX-License-Identifier: GPL-2.0-or-later
# DWM under the name select/cons_tres, and switching between the three set-ups while jobs run.
# shellcheck disable=SC2030,SC2031,SC2154 # bats sets output

load helpers
load operations

setup_file() {
	cluster_up --overlay --conf MaxNodeCount=8 --dwm-conf 'NodeName=n[1-2] Speed=1' \
		--dwm-conf 'NodeName=n3 Speed=2' n1:max n2:max n3:max
	STOCK=$(stock_plugin_dir)
	export STOCK
}

# switch_to SELECT_TYPE PLUGIN_DIR
switch_to() {
	# A slurmd that stops may leave a job completing until slurmctld asks again.
	await_completing_jobs
	set_slurm_conf "SelectType=select/$1" "PluginDir=$2"
	restart_all n1 n2 n3
}

@test "the overlay steers jobs under the name cons_tres" {
	user scontrol show config | grep -E '^SelectType += select/cons_tres'
	assert_equal "$(placed -N1)" n3
	assert_equal "$(placed --dwm=off -N1)" n1
	assert_equal "$(figure n3 speed | jq '. == 2')" true
}

@test "dynamic nodes come and go, and get their stated speed" {
	echo 'NodeName=d1 Speed=4' >>"$STATE/etc/dwm.conf"
	admin scontrol reconfigure
	admin scontrol create NodeName=d1 CPUs=2 RealMemory=1024 State=CLOUD
	wait_until 30 figure_is d1 speed '. == 4'
	admin scontrol delete NodeName=d1
	assert_equal "$(figure d1 name)" ''
	assert_equal "$(placed -N1)" n3
}

@test "a reservation of some cores holds just those" {
	admin scontrol create reservation ReservationName=part Users=bob StartTime=now Duration=10 Nodes=n3 CoreCnt=1
	assert_contains "$(admin scontrol show reservation part)" CoreCnt=1
	assert_equal "$(placed -N1 -c1)" n3
	assert_equal "$(placed -N1 -c2)" n1
	assert_equal "$(other_user srun --reservation=part hostname)" n3
	wait_until 30 admin scontrol delete ReservationName=part
}

# assert_floors_are_refused CAUSE
assert_floors_are_refused() {
	local command flag
	for command in 'srun true' 'salloc true' 'sbatch --wrap=true'; do
		for flag in --dwm-min-speed --dwm-runtime; do
			run ! user "${command% *}" $flag=1 --time=5 "${command#* }"
			assert_contains "$output" "$flag needs DWM's select plugin"
			assert_contains "$output" "$1"
		done
	done
	user srun --dwm-min-speed=1 --dwm=off true
}

@test "under stock cons_tres a floor is refused, and a job that was queued with one runs and says so" {
	run -0 user srun --dwm-min-speed=90 true
	assert_lacks "$output" 'not applied'
	user sbatch --wait --dwm-min-speed=90 --export=NONE --output=met.out --wrap "$(command -v srun) /bin/true"
	assert_lacks "$(<met.out)" 'not applied'
	job=$(user sbatch --parsable --hold --dwm-min-speed=90 --output=queued.out --wrap 'echo script; srun echo step')

	switch_to cons_tres "$STOCK"
	assert_floors_are_refused 'slurm.conf does not load it'
	user scontrol release "$job"
	wait_until 30 job_has_ended "$job"
	assert_contains "$(admin scontrol show job "$job")" JobState=COMPLETED
	assert_equal "$(grep -oE '^(script|step)$|min-speed was not applied' queued.out | paste -sd,)" \
		'min-speed was not applied,script,min-speed was not applied,step'
	assert_no_node_drained
	switch_to cons_tres "$PREFIX/lib/slurm/dwm-overlay:$STOCK"
}

@test "an overlay built for another Slurm gives way to stock cons_tres, and a running job goes on" {
	job=$(start_job n2)
	copy_for_other_slurm "$PREFIX/lib/slurm/dwm-overlay/select_cons_tres.so" old/dwm-overlay/select_cons_tres.so
	switch_to cons_tres "$WORK/old/dwm-overlay:$STOCK"
	wait_until 30 is_placed n1 -N1 --exclude=n2
	run -1 user sdwm nodes
	assert_floors_are_refused 'was built for Slurm 21.08.8'
	finish_job "$job"
}

@test "a job runs on through switches from stock to select/dwm, to the overlay and back" {
	sed -i /^MaxNodeCount=/d "$STATE/etc/slurm.conf"
	switch_to cons_tres "$STOCK"
	from_stock=$(start_job n2)

	switch_to dwm "$PREFIX/lib/slurm:$STOCK"
	wait_until 30 is_placed n3 -N1 --exclude=n2
	finish_job "$from_stock"
	from_dwm=$(start_job n2)

	# select_dwm.so stays in reach for one restart, since the saved state names it.
	switch_to cons_tres "$STOCK:$PREFIX/lib/slurm"
	wait_until 30 is_placed n1 -N1 --exclude=n2
	finish_job "$from_dwm"
	from_stock=$(start_job n2)

	switch_to cons_tres "$PREFIX/lib/slurm/dwm-overlay:$STOCK"
	wait_until 30 is_placed n3 -N1 --exclude=n2
	from_overlay=$(start_job n2)

	switch_to cons_tres "$STOCK"
	wait_until 30 is_placed n1 -N1 --exclude=n2
	finish_job "$from_stock"
	finish_job "$from_overlay"
	assert_no_node_drained
}
