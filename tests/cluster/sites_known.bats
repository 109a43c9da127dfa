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

@test "the tree crosses it once" {
	assert_tree_crosses_once
}

@test "a pool reaches the far site, and a plain program gets its report" {
	run -0 user timeout 60 srun --dwm-report=report.json -N6 ./work pool n=3000 sleep_us=1000
	jq -e '[.nodes[].items > 0] | all' report.json
	user srun --dwm-report=plain.json -N6 true
	jq -e '(.nodes | length) == 6 and .problem == null' plain.json
}
