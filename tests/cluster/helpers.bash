# SPDX-License-Identifier: GPL-2.0-or-later
# What the cluster tests share. A test file loads this, calls cluster_up from setup_file, and gets one
# sandbox of its own. A file that defines teardown or teardown_file calls show_logs_on_failure or cluster_down.

bats_require_minimum_version 1.5.0

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
SANDBOX=$TOP/contrib/sandbox
# shellcheck source=contrib/lib/slurm.bash
. "$TOP/contrib/lib/slurm.bash"
PATH=${slurm_prefix:+$slurm_prefix/bin:$slurm_prefix/sbin:}$PATH
export TOP SANDBOX BUILD=$build SOURCE_OF_SLURM=$slurm_source PREFIX=${DWM_PREFIX:-$build/prefix}

name_cluster() {
	local file=${BATS_TEST_FILENAME##*/}
	file=${file%.bats}
	export DWM_SANDBOX=${DWM_TEST_RUN:-test}-${file:0:12}-$$
	STATE=$("$SANDBOX" dir)
	export STATE WORK=$STATE/work
}

# cluster_up ARGS...: as "sandbox up". Sets STATE, and moves to WORK, which all hosts and users can write to.
cluster_up() {
	name_cluster
	"$SANDBOX" up "$@" 3>&- && cd "$WORK" || return
}

cluster_down() {
	cd "$TOP" || return
	# Without STATE, DWM_SANDBOX is not ours but the caller's.
	[ -z "${STATE:-}" ] || "$SANDBOX" down
}

# A job's nodes stay COMPLETING for a moment after it has ended, and the next job would wait or get other nodes. This
# gives up in silence, since a test may have stopped such a node. It runs before every job, so it enters ctl by itself,
# which takes a third of the sandbox's time.
await_completing_jobs() {
	local ctl
	{ read -r ctl <"${STATE:-}/hosts/ctl.pid"; } 2>/dev/null || return 0
	# shellcheck disable=SC2016 # for the inner shell
	SLURM_CONF=$STATE/etc/slurm.conf nsenter --target "$ctl" --net --uts --mount --pid --root timeout 10 sh -c '
		read -r pid </run/slurmctld/pid && [ -d "/proc/$pid" ] || exit
		while [ -n "$(squeue --noheader --all --states=completing)" ]; do sleep 0.05; done' </dev/null &>/dev/null 3>&- || true
}

# before_command WORD...
before_command() {
	case " $* " in
	*' srun '* | *' salloc '* | *' sbatch '*) await_completing_jobs ;;
	esac
}

# These close bats's descriptor 3, for which it would otherwise wait as long as any background process lives.
sandbox() { before_command "$@" && "$SANDBOX" "$@" 3>&-; }
user() { sandbox in "$@"; }
other_user() { sandbox in --user bob "$@"; }
admin() { sandbox in --root "$@"; }
on() { sandbox on "$@"; }

# spawn in|on ARGS...: in the background. A signal to $! reaches the command, and "wait $!" gives its status.
spawn() {
	before_command "$@"
	"$SANDBOX" "$@" 3>&- &
}

fail() {
	printf '%s\n' "$@" >&2
	return 1
}

# wait_until SECONDS COMMAND...
wait_until() {
	local deadline=$((SECONDS + $1 * ${DWM_PATIENCE:-1}))
	until "${@:2}"; do
		((SECONDS < deadline)) || fail "still false after $1 s: ${*:2}" || return
		sleep 0.2
	done
}

speeds_are_known() {
	local nodes
	nodes=$(find "$STATE/spool" -mindepth 1 -maxdepth 1 -printf '%f\n')
	user sdwm nodes --json 2>/dev/null | jq -es --arg nodes "$nodes" \
		'($nodes | split("\n")) - [.[].nodes[] | select(.speed != null and .source != "kind") | .name] == []' >/dev/null
}

# wait_for_speeds [SECONDS]: until every node that has a slurmd has a speed of its own.
wait_for_speeds() {
	wait_until "${1:-90}" speeds_are_known || fail "$(user sdwm nodes 2>&1)"
}

queue_is_empty() {
	local jobs
	jobs=$(admin squeue --noheader) && [ -z "$jobs" ]
}

cancel_all_jobs() {
	admin squeue --noheader --format=%A | xargs -r "$SANDBOX" in --root scancel
	wait_until 90 queue_is_empty
}

# slurm_since MAJOR.MINOR: whether the sandbox's Slurm is that one or later.
slurm_since() {
	printf '%s\n' "$1" "$(admin sinfo --version | grep -oE '[0-9]+\.[0-9]+' | head -n1)" | sort -CV
}

# has_no_process NODE PGREP-ARG...: unlike a "!" before pgrep, this fails if the node cannot be asked.
has_no_process() {
	[ "$(on --root "$1" pgrep --count "${@:2}")" = 0 ]
}

# without_chatter FILE: its lines, but for those that Slurm prints only now and then, whatever DWM does.
# - A job is queued for a moment if the job before it is still completing.
# - With its cgroup plugins, slurmstepd complains of the sandbox's cgroups.
# - It also complains, and retries, if a PMIx message arrives while it is changing its own group.
without_chatter() {
	sed -E -e '/dwm: /b' -e '/^(srun|salloc): job [0-9]+ (queued and waiting for|has been allocated) resources$/d' \
		-e '/^salloc: (Pending job allocation [0-9]+|Waiting for resource configuration|Nodes \S+ are ready for job)$/d' \
		-e '/^slurmstepd.*(cgroup|munge|authentication)/Id' "$1" || echo "there is no $1"
}

# drop_chatter TEXT LINES: from the variables with these names.
drop_chatter() {
	[[ ${!1:-} =~ srun:|salloc:|slurmstepd ]] || return 0
	printf -v "$1" %s "$(without_chatter - <<<"${!1}")"
	# A process substitution would change the caller's $!.
	IFS=$'\n' read -d '' -ra "$2" <<<"${!1}" || true
}

# bats's own run, whose results then have no chatter. tests/install loads this file without bats.
if declare -F run >/dev/null && ! declare -F plain_run >/dev/null; then
	eval "plain_$(declare -f run)"
	run() {
		plain_run "$@" || return
		drop_chatter output lines
		drop_chatter stderr stderr_lines
	}
fi

# assert_equal ACTUAL EXPECTED
assert_equal() {
	[ "$1" = "$2" ] || fail "expected: $2" "     got: $1"
}

# assert_contains TEXT PART
assert_contains() {
	[[ $1 == *"$2"* ]] || fail "expected to find: $2" "in: $1"
}

# assert_lacks TEXT PART
assert_lacks() {
	[[ $1 != *"$2"* ]] || fail "expected not to find: $2" "in: $1"
}

node_is_idle() {
	[ "$(admin sinfo --noheader --Node --nodes="$1" --format=%t | sort -u)" = idle ]
}

# resume_node NODE: Slurm gives such a node no job until it has heard from it again.
resume_node() {
	admin scontrol update nodename="$1" state=resume && wait_until 30 node_is_idle "$1"
}

assert_no_node_drained() {
	local reasons
	reasons=$(admin sinfo --noheader --Node --states=drain,down,fail --format='%N %T %E') || return
	[ -z "$reasons" ] || fail "nodes are out of service:" "$reasons"
}

show_logs() {
	[ ! -d "${STATE:-}/log" ] || tail -n 15 "$STATE"/log/*
}

show_logs_on_failure() {
	[ -n "${BATS_TEST_COMPLETED:-}" ] || show_logs
}

teardown() {
	show_logs_on_failure
}

teardown_file() {
	cluster_down
}

# placed OPTION...: the nodes that a job with these options gets.
placed() {
	user salloc --quiet --immediate=10 "$@" printenv SLURM_JOB_NODELIST
}

# is_placed NODES OPTION...
is_placed() {
	[ "$(placed "${@:2}")" = "$1" ]
}

# figure NODE KEY: from sdwm nodes.
figure() {
	admin sdwm nodes --json | jq -r --arg node "$1" ".nodes[] | select(.name == \$node) | .$2"
}

# figure_is NODE KEY CONDITION: as in figure_is n1 load '. > 2'.
figure_is() {
	# Given no input at all, a plain jq -e succeeds in jq 1.6.
	jq -en "input | ($3)" >/dev/null <<<"$(figure "$1" "$2")"
}
