# SPDX-License-Identifier: GPL-2.0-or-later
# Compares a report with the lock-step programs' own timing. contrib/bench/mpi-wait uses it too.

# own_and_reported OUTPUT REPORT: for each node that the output names, a line with its name, its ranks' own
# share of time in MPI, and the report's.
own_and_reported() {
	jq -r --rawfile output "$1" '
		.nodes as $nodes
		| [$output | capture("rank \\d+ on (?<node>[^:]+): .* share (?<share>[0-9.]+)"; "g")]
		| group_by(.node)[]
		| .[0].node as $name
		| "\($name) \(map(.share | tonumber) | add / length) \([$nodes[] | select(.name == $name)][0].mpi_wait)"' "$2"
}
