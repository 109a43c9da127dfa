# Sites that Slurm's topology names.

load sites

setup_file() {
	sites_up --topology
}

@test "a file crosses the slow link once" {
	assert_crosses_once user sbatch --quiet --wait -N6 --output=/dev/null --wrap 'sdwm bcast data /tmp/copy'
	on n6 cmp data /tmp/copy
}

@test "a buffer crosses it once" {
	assert_crosses_once step -N6 ./work loop bcast=30000000
}

@test "a relay that dies is routed around when the next broadcast's source is already waiting" {
	# Newer Slurm numbers the ranks switch by switch.
	rank=$(user srun -N6 --label hostname | awk -F: '/n2/ { print $1 }')
	spawn in timeout -k 5 60 srun --dwm-report=none --no-kill -N6 ./work loop bcast=300000 then="$rank" repeatable=1 >out
	wait_until 30 test -e held
	sleep 1
	broker=$(on n3 pgrep -nx dwm-broker)
	on n3 kill -STOP "$broker"
	touch go
	sleep 1.5
	on n3 kill -KILL "$broker"
	wait $! || true
	assert_equal "$(<out)" 'whole: 1000 items'
}

@test "sdwm doctor names a switch that the topology lacks" {
	echo 'SwitchName=site1,sight0 LinkSpeed=100Mbit/s' >>"$STATE/etc/dwm.conf"
	run -1 user sdwm doctor
	sed -i '$d' "$STATE/etc/dwm.conf"
	assert_contains "$output" sight0
	assert_lacks "$output" site1
}

@test "the tree crosses it once" {
	assert_tree_crosses_once
}

@test "a pool reaches the far site, and a plain program gets its report" {
	spawn in timeout -k 5 60 srun --dwm-report=report.json -N6 ./work pool n=10000 sleep_us=20000 trace=1
	for rank in {0..5}; do
		wait_until 30 test -e "trace.$rank"
	done
	touch hurry
	wait $!
	jq -e '[.nodes[].items > 0] | all' report.json
	user srun --dwm-report=plain.json -N6 true
	jq -e '(.nodes | length) == 6 and .problem == null' plain.json
}
