# SPDX-License-Identifier: GPL-2.0-or-later
# The reports of a script on a cluster that has the SPANK plugin, but not the select plugin.

load helpers
load job_report

setup_file() {
	cluster_up --select=select/cons_tres n1:max n2:max n3:max
}

@test "a script's report takes its nodes and their CPUs from Slurm's own list" {
	batch -N3 --ntasks-per-node=1 true
	assert_equal "$(tasks r.json)" 'n1=1 n2=0 n3=0'
	holds r.json '.asked == null and [.nodes[].cpus] == [1, 1, 1]'
	user salloc --quiet -w 'n[2-3]' -n3 --dwm-report=salloc.json true
	assert_equal "$(tasks salloc.json)" 'n2=0 n3=0'
	holds salloc.json '[.nodes[].cpus] == [2, 1]'
}
