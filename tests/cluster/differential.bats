# SPDX-License-Identifier: GPL-2.0-or-later
# DWM beside stock cons_tres, under each order in which an admin can have nodes taken.

load differential/helpers

@test "nothing is lost on a flat cluster" {
	loses_nothing
}

@test "nothing is lost with CR_LLN" {
	loses_nothing lln
}

@test "nothing is lost with Weight=" {
	loses_nothing weights
}

@test "nothing is lost with sleeping nodes" {
	loses_nothing sleep
}
