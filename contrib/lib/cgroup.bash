# SPDX-License-Identifier: GPL-2.0-or-later
# The sandbox's cgroups, on v1 or v2: one for the sandbox and one below it for each host. They limit the
# nodes' CPU, and are the record of which processes belong to the sandbox.
# shellcheck disable=SC2154 # contrib/sandbox sets name

# Short enough that a throttled node feels slow, not stalled. The kernel's least quota is 1 ms.
period_us=20000
# shellcheck disable=SC2034 # for contrib/sandbox
min_percent=$((100 * 1000 / period_us))
# Where systemd would put slurmd. Slurm makes the steps' scope beside it.
slurmd_service=/system.slice/slurmd.service

# Sets cgroup_version, and cgroups to the sandbox's folder in each hierarchy, that of cpu first.
cgroup_detect() {
	local root=/sys/fs/cgroup
	if [ -e $root/cgroup.controllers ]; then
		cgroup_version=2 cgroup_leaf=/init.scope
		cgroups=("$root/dwm-sandbox-$name")
	elif [ -e $root/cpu/cpu.cfs_quota_us ]; then
		cgroup_version=1 cgroup_leaf=''
		cgroups=("$root/cpu/dwm-sandbox-$name")
		[ $root/cpu -ef $root/cpuacct ] || cgroups+=("$root/cpuacct/dwm-sandbox-$name")
	else
		die "$root has no CPU controller with quotas"
	fi
}

# With the highest weight, other work on the machine takes little from a node's quota.
cgroup_favour() {
	if ((cgroup_version == 2)); then
		echo 10000 >"$1/cpu.weight"
	else
		echo 262144 >"$1/cpu.shares"
	fi
}

# Gives the children of a v2 cgroup all its controllers.
cgroup_delegate() {
	sed 's/[a-z]\+/+&/g' "$1/cgroup.controllers" >"$1/cgroup.subtree_control"
}

cgroup_create_sandbox() {
	local controller controllers=(cpu)
	# Slurm 22.05 overlooks the last controller in a cgroup's list, so pids must follow memory.
	! $slurm_cgroups || controllers+=(cpuset memory pids)
	mkdir -p "${cgroups[@]}"
	if ((cgroup_version == 2)); then
		for controller in "${controllers[@]}"; do
			grep -qw "$controller" "${cgroups[0]}/cgroup.controllers" ||
				echo "+$controller" >/sys/fs/cgroup/cgroup.subtree_control ||
				die "cannot enable the $controller controller in /sys/fs/cgroup"
		done
		cgroup_delegate "${cgroups[0]}"
	fi
}

cgroup_create() {
	mkdir -p "${cgroups[@]/%//$1}"
}

# On v2, a host can give its own cgroups a controller only once its processes have left the top.
cgroup_settle() {
	local dir=${cgroups[0]}/$1 pid
	((cgroup_version == 2)) || return 0
	mkdir "$dir$cgroup_leaf"
	for pid in $(<"$dir/cgroup.procs"); do
		echo "$pid" >"$dir$cgroup_leaf/cgroup.procs" 2>/dev/null || [ ! -d "/proc/$pid" ]
	done
	cgroup_delegate "$dir"
	$slurm_cgroups || return 0
	mkdir -p "$dir$slurmd_service"
	cgroup_delegate "$dir${slurmd_service%/*}"
}

# cgroup_prefix HOST [LEAF]: sets cgroup_join to a command prefix that runs the rest in the host's cgroups.
cgroup_prefix() {
	# shellcheck disable=SC2016,SC2034 # for the inner shell; for the caller
	cgroup_join=(sh -ec 'while [ "$1" != -- ]; do echo 0 >"$1/cgroup.procs"; shift; done; shift; exec "$@"'
		sandbox "${cgroups[@]/%//$1${2-$cgroup_leaf}}" --)
}

# cgroup_holds HOST PID
cgroup_holds() {
	local pids='' end=$'\n'
	{ pids=$(<"${cgroups[0]}/$1$cgroup_leaf/cgroup.procs"); } 2>/dev/null
	[[ $end$pids$end == *"$end$2$end"* ]]
}

# cgroup_limit HOST PERCENT|max
cgroup_limit() {
	local dir=${cgroups[0]}/$1 quota_us=max
	[ "$2" = max ] || quota_us=$((period_us * $2 / 100))
	if ((cgroup_version == 2)); then
		echo "$quota_us $period_us" >"$dir/cpu.max"
	else
		echo $period_us >"$dir/cpu.cfs_period_us"
		echo "${quota_us/max/-1}" >"$dir/cpu.cfs_quota_us"
	fi
	cgroup_favour "$dir"
	# A sandbox with no quota would starve the rest of the machine.
	[ "$2" = max ] || cgroup_favour "${cgroups[0]}"
}

cgroup_kill_and_remove() {
	[ -d "$1" ] || return 0
	local pids
	mapfile -t pids < <(find "$1" -name cgroup.procs -exec grep -hvx 0 {} + 2>/dev/null)
	((${#pids[@]} == 0)) || kill -KILL "${pids[@]}" 2>/dev/null
	find "$1" -depth -type d -exec rmdir {} + 2>/dev/null
}

cgroup_remove_sandbox() {
	local dir
	for dir in "${cgroups[@]}"; do
		poll 30 cgroup_kill_and_remove "$dir" || die "processes in $dir do not end"
	done
}
