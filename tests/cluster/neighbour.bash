# SPDX-License-Identifier: GPL-2.0-or-later
# Puts programs/neighbour.c after DWM in plugstack.conf. srun and slurmstepd read that file for each step.

# add_neighbour [SLOW_NODE]
add_neighbour() {
	cc -shared -fPIC -o neighbour.so -I"${DWM_SLURM:-/usr}/include" "$BATS_TEST_DIRNAME/programs/neighbour.c"
	echo "required $WORK/neighbour.so $*" >>"$STATE/etc/plugstack.conf"
}

remove_neighbour() {
	sed -i /neighbour.so/d "$STATE/etc/plugstack.conf"
}
