# SPDX-License-Identifier: GPL-2.0-or-later
# What the benchmarks of slurmctld share: two clusters without slurmd, "stock" and "dwm", side by side.
# shellcheck source=contrib/bench/common.bash
. "$(dirname "${BASH_SOURCE[0]}")/common.bash"
# shellcheck source=contrib/lib/slurm.bash
. "$top/contrib/lib/slurm.bash"

# shellcheck disable=SC2034 # for the scripts
sides=(stock dwm)
node_cpus=16

# sandbox SIDE ARG...
sandbox() {
	DWM_SANDBOX=$bench-$1-$$ "$top/contrib/sandbox" "${@:2}"
}

clusters_down() {
	sandbox stock down
	sandbox dwm down
}

clean_up() {
	clusters_down
	wait
	rm -rf "$scratch"
}

# Builds the libslurm client, and moves to a folder that both clusters can read and that goes at exit.
begin() {
	scratch=
	prepare clean_up
	scratch=$(mktemp -d "$top/.build/$bench.XXXXXX")
	chmod 755 "$scratch"
	cd "$scratch"
	slurm_cc -O2 -o allocate "$top/contrib/bench/allocate.c"
}

# both COMMAND...: runs "COMMAND SIDE" for the two sides at once.
both() {
	local stock status=0
	"$@" stock &
	stock=$!
	"$@" dwm &
	wait $! || status=$?
	wait $stock && return $status
}

is_awake() {
	[ "$(sandbox "$1" in sinfo --noheader --format=%t)" = 'idle#' ]
}

# wake_nodes SIDE: a node that a job woke would come first for the next job, so all are woken beforehand.
wake_nodes() {
	sandbox "$1" in --root scontrol update "NodeName=c[1-$nodes]" State=POWER_UP
	await 30 "the nodes to wake" is_awake "$1"
}

# Cloud nodes need no slurmd, but slurmctld still tells them of each job's end. A connection to the loopback's
# broadcast address fails at once; to a closed port or an unknown name it is retried, and the messages pile up.
write_nodes() {
	local addresses
	addresses=$(seq "$nodes" | sed 's/.*/127.255.255.255/' | paste -sd,)
	echo "NodeName=c[1-$nodes] NodeAddr=$addresses CPUs=$node_cpus RealMemory=65536 State=CLOUD" >nodes.conf
}

# The sandbox's eager scheduler is put back to Slurm's defaults.
cluster_up() {
	local options=(--etc "$scratch/nodes.conf" "${cluster_options[@]}") line
	for line in 'Include nodes.conf' PrivateData=cloud SlurmdTimeout=0 SuspendProgram=/bin/true \
		ResumeProgram=/bin/true SuspendTime=86400 ResumeTimeout=30000 ResumeRate=0 \
		SchedulerParameters=sched_interval=60; do
		options+=(--conf "$line")
	done
	[ "$1" = dwm ] || options+=(--stock)
	sandbox "$1" up "${options[@]}"
}

# clusters_up NODES OPTION...: with these options of "sandbox up" on both sides.
clusters_up() {
	nodes=$1 cluster_options=("${@:2}")
	write_nodes
	both cluster_up
}

# speeds MIX NODES: writes a dwm.conf of seeded speeds.
speeds() {
	awk -v mix="$1" -v nodes="$2" 'BEGIN {
		srand(1)
		split("0.5 0.7 1 1.4", generation)
		for (i = 0; i < nodes; i++) {
			if (mix == "mixed")
				speed = generation[1 + int(4 * rand())] * (0.98 + 0.04 * rand())
			else if (mix == "racks")
				speed = generation[1 + int(4 * i / nodes)]
			else if (mix == "distinct")
				speed = 0.25 * 16 ^ (i * 7919 % nodes / nodes)
			else if (mix == "one-slow")
				speed = i ? 1 : 0.5
			else
				speed = 1
			printf "NodeName=c%d Speed=%.6f\n", i + 1, speed
		}
	}' >dwm.conf
}

knows_all_speeds() {
	sandbox dwm in sdwm nodes --json | jq -es --argjson nodes "$nodes" \
		'[.[].nodes[] | select(.speed != null)] | length == $nodes' >/dev/null
}

# daemon_file SIDE slurmctld|munged FILE: the path of a file in the daemon's /proc folder.
daemon_file() {
	local state root pid_file
	state=$(sandbox "$1" dir)
	root=/proc/$(<"$state/hosts/ctl.pid")/root
	pid_file=$root/run/slurmctld/pid
	[ "$2" != munged ] || pid_file=$state/munge/pid
	echo "$root/proc/$(<"$pid_file")/$3"
}

# cpu_ms SIDE DAEMON: user and system time, of all the threads that it has had.
cpu_ms() {
	awk -v hz="$(getconf CLK_TCK)" '{ printf "%d\n", ($14 + $15) * 1000 / hz }' "$(daemon_file "$1" "$2" stat)"
}

# memory_kib SIDE DAEMON: its resident heap, stacks and data.
memory_kib() {
	awk '$1 == "Anonymous:" { print $2 }' "$(daemon_file "$1" "$2" smaps_rollup)"
}
