# SPDX-License-Identifier: GPL-2.0-or-later
# Follows docs/guides/admin.md in order, from a stock cluster to a stock cluster, while one job runs throughout.
# The packages themselves are built, installed and removed by contrib/check-install.

load helpers
load operations
load guide

GUIDE=$TOP/docs/guides/admin.md
ALL_NODES=(n1 n2 n3)

setup_file() {
	cluster_up --stock --conf 'PartitionName=short Nodes=ALL' --conf JobCompType=jobcomp/filetxt \
		--conf "JobCompLoc=$(name_cluster && echo "$WORK")/completed" n1:25 n2:70 n3:100
	sort "$STATE/etc/slurm.conf" >stock.conf
	# It fills n2, which leaves the other jobs a choice between the slowest node and the fastest.
	# shellcheck disable=SC2016 # for the job's shell
	LONG_JOB=$(user sbatch --parsable --no-requeue --exclusive -w n2 --output=job-%j.out --wrap '
		srun -n1 sh -c "touch started; until [ -e finish-\$SLURM_JOB_ID ]; do sleep 1; done" && srun -n1 echo second step')
	export LONG_JOB PLUGINS=$STATE/plugins
	wait_until 60 test -e started
}

install_plugins() { cp -rT --remove-destination "$PREFIX/lib/slurm" "$PLUGINS"; }
remove_plugins() { rm -r "$PLUGINS"; }
restart_controller() { sandbox restart ctl; }

restart_nodes() {
	local node
	for node in "${ALL_NODES[@]}"; do
		sandbox restart "$node"
	done
}

try_as_root() {
	guide_shell root "$1" >"$BATS_TEST_TMPDIR/try" 2>&1
}

# repeat_as_root COMMAND: prints the output of its first success.
repeat_as_root() {
	wait_until 180 try_as_root "$1" || fail "$(<"$BATS_TEST_TMPDIR/try")" || return
	cat "$BATS_TEST_TMPDIR/try"
}

# The sandbox has one folder of settings for all hosts, and no apt, systemd or slurmdbd.
setup() {
	guide_rewrite /etc/slurm "$STATE/etc"
	guide_rewrite /var/log/slurm "$STATE/log"
	guide_rewrite /usr/lib/slurm-dwm "$PLUGINS"
	guide_rewrite /usr/lib/x86_64-linux-gnu/slurm-wlm "$(stock_plugin_dir)"
	guide_rewrite 'sacct ' 'sacct --completion '
	guide_instead 'contrib/packaging/build-deb*' :
	guide_instead 'apt update*' :
	guide_instead 'apt full-upgrade*' :
	guide_instead 'apt install *' install_plugins
	guide_instead 'apt purge *' remove_plugins
	guide_instead 'systemctl restart slurmctld *' restart_controller
	guide_instead 'systemctl restart slurmd *' restart_nodes
}

# output_matches [REGEX...]: as guide_output_matches, with the sandbox's paths.
output_matches() {
	GUIDE_SHOWN=$(guide_rewritten "$GUIDE_SHOWN")
	guide_output_matches "$@"
}

# places PARTITION NODE: a job without flags gets that node, once the jobs before it have left and slurmctld is ready.
places() {
	wait_until 60 is_placed "$2" -p "$1"
}

await_short_partition() {
	places short n3
	wait_until 60 queue_has_only_the_long_job
}

queue_has_only_the_long_job() {
	[ "$(admin squeue --noheader --format=%A)" = "$LONG_JOB" ]
}

# On a busy machine the nodes do not get their quotas, and may measure alike. The later tests need n3 to be the fastest.
state_speeds() {
	wait_until 120 test -e "$STATE/spool/n1/dwm-benchmarks.n1"
	printf 'NodeName=%s\n' 'n1 Speed=0.25' 'n2 Speed=0.7' 'n3 Speed=1' >>"$STATE/etc/dwm.conf"
	admin scontrol reconfigure
	wait_until 60 figure_is n1 speed '. == 0.25'
}

placements_on_record() {
	grep -h 'dwm: placed' "$STATE"/log/slurmctld*.log | grep -o 'Partition=.*Policy=\w*' | sort -u
}

@test "installing changes nothing, and the doctor misses only the plugins" {
	guide_fails 'sdwm doctor'
	guide_run '1. Install'
	output_matches
	assert_lacks "$(user srun --help)" --dwm
}

@test "with placement off, idle and busy nodes are measured, and jobs go where Slurm puts them" {
	guide_run 'Load the plugins'
	output_matches
	assert_contains "$(user srun --help)" --dwm
	guide_instead 'sdwm doctor' repeat_as_root
	guide_before 'sdwm nodes' wait_for_speeds 120
	guide_run 'Check the speeds'
	# Which benchmark a node has had by now depends on the machine.
	output_matches ' benchmark' 'speed and load are reported'
	guide_shows 'benchmark, provisional'
	assert_equal "$(grep -x 'n[0-9]' <<<"$GUIDE_OUTPUT")" n1
	assert_lacks "$(user sdwm nodes)" 'has placed'
	user sdwm doctor
}

@test "a replay shows the gain while placement is still off" {
	state_speeds
	user srun -w n1 --time=10 sleep 1
	wait_until 60 grep -q Name=sleep completed
	guide_run '3. Replay past jobs'
	guide_shows 'These are estimates for stock Slurm, and for DWM with DefaultPolicy=balanced.' \
		'MEAN WAIT MEAN TURNAROUND' 'CLASS JOBS STOCK DWM STOCK DWM CHANGE' 'one CPU'
	user sdwm replay --json jobs.txt |
		jq -e '.jobs > 0 and .policy == "balanced" and .dwm.turnaround_s < 0.8 * .stock.turnaround_s'
	columns=$(grep -o -- '-o JobID[^ ]*' "$GUIDE")
	assert_contains "$(user sdwm replay --help)" "$columns"
}

@test "one line enables one partition, and no other" {
	guide_before 'sbatch *' await_short_partition
	guide_run '4. Enable one partition'
	output_matches
	assert_equal "$(<"slurm-$GUIDE_JOB.out")" n3
	places main n1
}

@test "that partition's jobs are on record" {
	guide_run '5. Watch'
	output_matches
	assert_equal "$(placements_on_record)" 'Partition=short Policy=balanced'
}

@test "without the two lines, all partitions are placed" {
	guide_run 'Enable all partitions'
	places main n3
}

@test "DWM places jobs again after an upgrade" {
	guide_instead 'sdwm doctor' repeat_as_root
	guide_run 'Upgrade DWM'
	output_matches
	places main n3
}

@test "the doctor finds a plugin that was built for another Slurm" {
	copy_for_other_slurm "$PREFIX/lib/slurm/dwm-overlay/select_cons_tres.so" "$PLUGINS/dwm-overlay/select_cons_tres.so"
	guide_fails 'sdwm doctor'
	guide_run 'If Slurm cannot wait for DWM'
	output_matches
}

@test "DWM places jobs again after it is rebuilt for a new Slurm" {
	guide_instead 'sdwm doctor' repeat_as_root
	guide_run 'Upgrade Slurm'
	output_matches
	places main n3
}

@test "with placement off again, only jobs with a flag are placed" {
	guide_run 'Turn placement off'
	places main n1
	wait_until 60 is_placed n3 --dwm
}

@test "removing DWM leaves a stock cluster, whose job has run through it all" {
	guide_instead 'scontrol show config *' repeat_as_root
	guide_run 'Unload the plugins'
	output_matches
	guide_run 'Remove the packages'
	assert_equal "$(sort "$STATE/etc/slurm.conf")" "$(<stock.conf)"
	run -1 grep spank_dwm "$STATE/etc/plugstack.conf"
	assert_lacks "$(user srun --help)" --dwm
	for node in "${ALL_NODES[@]}"; do
		wait_until 60 has_no_process "$node" -x dwm-agent
	done
	places main n1
	finish_job "$LONG_JOB"
	assert_no_node_drained
	ls "$STATE/save/dwm_speeds" "$STATE/spool/n1/dwm-benchmarks.n1"
}

@test "every section with commands is run" {
	guide_is_covered
}
