# SPDX-License-Identifier: GPL-2.0-or-later
# A range of nodes, and tasks that do not fill them, under topology/tree.

load helpers
load sizes

setup_file() {
	cluster_up --site n4,n5,n6 --topology --node-conf 'n[1-6] CPUs=4' --dwm-conf 'NodeName=n[1-2,4] Speed=0.2' \
		--dwm-conf 'NodeName=n[3,5-6] Speed=1' --dwm-conf 'NodeName=DEFAULT LinkSpeed=10Gbit/s' \
		--dwm-conf 'SwitchName=site1 LinkSpeed=100Mbit/s' n{1..6}:20
	wait_until 30 is_placed 'n[1-6]' -N6 --dwm-min-speed=1
}

@test "the best size keeps to as few switches as Slurm's choice would" {
	gets 'n[5-6]' --dwm=even -N2-3
	gets 'n[3,5-6]' --dwm=even -N2-6
}

@test "--dwm-comm gives up the nodes beyond a slow link, if the job talks enough" {
	gets 'n[5-6]' --dwm-comm=30 -N2-6
	gets 'n[3,5-6]' --dwm-comm=1,1 -N2-6
}

@test "the fast nodes get the most tasks" {
	tasks_are 1,4 -N2 -n5 -w n1,n3
	tasks_are '1(x2),4(x2)' -N4 -n10 -x 'n[2-3]'
}
