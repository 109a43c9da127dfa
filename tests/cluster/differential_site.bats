# SPDX-License-Identifier: GPL-2.0-or-later
# DWM beside stock cons_tres, with preemption and switches.

load differential/helpers

@test "nothing is lost with preemption" {
	loses_nothing preemption
}

@test "nothing is lost with topology/tree" {
	loses_nothing tree
}

@test "nothing is lost with switches, weights, sleeping nodes and preemption together" {
	loses_nothing tree weights sleep preemption
}
