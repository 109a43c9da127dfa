# SPDX-License-Identifier: GPL-2.0-or-later
# For the benchmarks that run programs on one sandbox.
# shellcheck source=contrib/bench/common.bash
. "$(dirname "${BASH_SOURCE[0]}")/common.bash"

export DWM_SANDBOX=$bench-$$

sandbox() {
	"$top/contrib/sandbox" "$@"
}

is_idle() {
	[ -z "$(sandbox in squeue --noheader)" ]
}

speeds_are_known() {
	sandbox in sdwm nodes --json 2>/dev/null | jq -es '[.[].nodes[].speed] | length > 0 and all' >/dev/null
}

# cluster_up ARG...: as "sandbox up", and moves to its work folder. Until the agents have measured their nodes, they
# would take a share of them.
cluster_up() {
	prepare 'sandbox down'
	sandbox up "$@"
	cd "$(sandbox dir)/work" || exit
	await 90 "the nodes to measure their speeds" speeds_are_known
}

# build_with_dwm COMPILER SOURCE: SOURCE is relative to the checkout, and names the program.
build_with_dwm() {
	local prefix=$top/.build/prefix
	"$1" -O2 -o "$(basename "$2" .c)" "$top/$2" -I"$prefix/include" -L"$prefix/lib" -ldwm -Wl,-rpath,"$prefix/lib"
}
