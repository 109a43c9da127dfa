# SPDX-License-Identifier: GPL-2.0-or-later
# What all benchmarks share.
set -euo pipefail
export LC_ALL=C

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
bench=${0##*/}

die() {
	echo "$bench: $*" >&2
	exit 1
}

# await SECONDS WHAT COMMAND...
await() {
	local deadline=$((SECONDS + $1))
	until "${@:3}"; do
		((SECONDS < deadline)) || die "gave up waiting for $2"
		sleep 0.2
	done
}

# prepare FUNCTION: checks what a sandbox needs, and has the function clean up at any exit.
prepare() {
	((EUID == 0)) || die "the cluster's namespaces need root; run: sudo $0"
	[ -d "$top/.build/prefix" ] || die "run contrib/build first"
	umask 022
	# shellcheck disable=SC2064 # the name is known now
	trap "trap '' INT TERM HUP; cd /; $1" EXIT
	trap 'exit 130' INT TERM HUP
}

# allowed_cores COUNT: the first so many CPUs that this process may use, one to a line.
allowed_cores() {
	awk -F'[\t,]' -v count="$1" '/^Cpus_allowed_list/ {
		for (i = 2; i <= NF; i++) {
			last = split($i, range, "-")
			for (cpu = range[1] + 0; cpu <= range[last] && found++ < count; cpu++)
				print cpu
		}
	}' /proc/self/status
}

# draw COUNT: sets drawn to a number below COUNT, and advances seed. Bash's RANDOM differs between versions.
draw() {
	seed=$(((seed * 1103515245 + 12345) % 2147483648))
	# shellcheck disable=SC2034 # for the caller
	drawn=$((seed / 65536 % $1))
}

# Of the numbers on standard input.
median() {
	sort -g | awk '{ each[NR] = $1 } END { print (each[int((NR + 1) / 2)] + each[int(NR / 2) + 1]) / 2 }'
}
