# SPDX-License-Identifier: GPL-2.0-or-later
# Starts and stops the sandbox's daemons. Each detaches as it does at a real site.
# shellcheck disable=SC2154 # contrib/sandbox sets the shared variables

# Sets daemon_host, and daemon_pidfile as that host sees it.
daemon_locate() {
	daemon_host=$1
	case $1 in
	munged) daemon_host=ctl daemon_pidfile=$state/munge/pid ;;
	ctl | backup) daemon_pidfile=/run/slurmctld/pid ;;
	*) daemon_pidfile=/run/slurmd.pid ;;
	esac
	daemon_root=/proc/$(host_pid "$daemon_host")/root
}

# Prints the located daemon's process id on its host, if it runs.
daemon_pid() {
	local pid
	pid=$(cat "$daemon_root$daemon_pidfile" 2>/dev/null) && [ -n "$pid" ] && [ -d "$daemon_root/proc/$pid" ] &&
		echo "$pid"
}

# start_one_munged FOLDER: that of ctl is the one above the others'.
start_one_munged() {
	host_run ctl munged --socket="$1/socket" --key-file="$state/munge/key" --pid-file="$1/pid" --seed-file="$1/seed" \
		--log-file="$1/log"
}

# One that served two hosts would take a message that Slurm forwards for a replay. They all run on ctl, where they
# take nothing from a node's quota.
start_munged() {
	local folders
	mapfile -t folders < <(find "$state/munge" -type d)
	in_parallel start_one_munged "${folders[@]}"
	ln -sf ../munge/log "$state/log/munged.log"
}

controller_listens() {
	nsenter --target "$(host_pid "$1")" --net ss -Hltn | grep -q .
}

start_slurmctld() {
	install -d -o "$slurm_uid" "$daemon_root${daemon_pidfile%/*}"
	host_run "$1" setpriv --reuid slurm --regid slurm --init-groups slurmctld
	# A slurmd that finds no controller waits a second or more before it tries again.
	poll 10 controller_listens "$1" || die "slurmctld did not start on $1; see $state/log/slurmctld.log"
}

start_slurmd() {
	local service=() keys=()
	mkdir -p "$state/spool/$1"
	# slurmd stays in the cgroup that it starts in only if it has systemd's variable.
	# shellcheck disable=SC2016 # for the inner shell
	[ ! -d "${cgroups[0]}/$1$slurmd_service" ] ||
		service=(sh -ec 'echo 0 >"$0/cgroup.procs"; exec env INVOCATION_ID=sandbox "$@"' "/sys/fs/cgroup$slurmd_service")
	if [ -e "$state/configless" ]; then
		# Until it has its configuration, slurmd knows only munge's usual socket.
		mkdir -p "$daemon_root/run/munge"
		ln -sf "$state/munge/socket" "$daemon_root/run/munge/munge.socket.2"
		# Likewise it looks for the keys of auth/slurm only in Slurm's usual folder.
		[ ! -e "$state/etc/slurm.key" ] || keys=("SLURM_SACK_KEY=$state/etc/slurm.key")
		[ ! -e "$state/etc/slurm.jwks" ] || keys=("SLURM_SACK_JWKS=$state/etc/slurm.jwks")
		host_run "$1" "${service[@]}" env -u SLURM_CONF "${keys[@]}" slurmd -N "$1" --conf-server ctl
	else
		host_run "$1" "${service[@]}" slurmd -N "$1"
	fi
}

daemon_start() {
	daemon_locate "$1"
	! daemon_pid >/dev/null || die "$1 is already running"
	case $1 in
	munged) start_munged ;;
	ctl | backup) start_slurmctld "$1" ;;
	*) start_slurmd "$1" ;;
	esac
	poll 20 daemon_pid >/dev/null || die "$1 did not start; see $state/log"
}

daemon_stop() {
	local pid pids
	daemon_locate "$1"
	pids=("$(daemon_pid)") || return 0
	[ "$1" != munged ] || mapfile -t pids < <(find "$state/munge" -name pid -exec cat {} +)
	host_run "$daemon_host" kill -TERM "${pids[@]}"
	for pid in "${pids[@]}"; do
		poll 30 test ! -d "$daemon_root/proc/$pid" || die "$1 does not stop"
	done
}

nodes_are_idle() {
	local IFS=, states
	states=$(host_run ctl scontrol --oneliner show node "$*") &&
		(($(grep -cE ' State=IDLE(\+(CLOUD|MAINTENANCE|RESERVED))* ' <<<"$states") == $#))
}

daemon_await_idle() {
	(($# == 0)) || poll 30 nodes_are_idle "$@" || die "not all nodes became idle: $(host_run ctl sinfo -N)"
}
