# SPDX-License-Identifier: GPL-2.0-or-later
# The sandbox's hosts: making their namespaces, wiring them together and running commands in them.
# shellcheck disable=SC2154 # contrib/sandbox and cgroup.bash set the shared variables

host_create() {
	cgroup_create "$1"
	cgroup_prefix "$1" ''
	setsid -f env -i PATH="$system_path" "${cgroup_join[@]}" unshare --net --uts --mount --ipc --pid --cgroup --fork \
		"$top/contrib/lib/init" "$1" "$state" "$top" "$prefix" "$slurm_prefix" </dev/null >"$state/hosts/$1.out" 2>&1
	poll 15 test -s "$state/hosts/$1.pid" || die "cannot make the host $1: $(<"$state/hosts/$1.out")"
	cgroup_settle "$1"
}

# Sets pid to the process id of a host's init. After a crash that id may be another process's.
host_find() {
	[ -d "$state" ] || die "sandbox \"$name\" is not up"
	[ -s "$state/hosts/$1.pid" ] || die "sandbox \"$name\" has no host $1"
	read -r pid <"$state/hosts/$1.pid"
	cgroup_holds "$1" "$pid" || die "the host $1 has died; run \"down\""
}

host_pid() {
	local pid
	host_find "$1"
	echo "$pid"
}

# host_ip HOST: runs the ip commands on standard input in the host's network namespace.
host_ip() {
	nsenter --target "$(host_pid "$1")" --net ip -batch -
}

host_address() {
	awk -v host="$1" '$2 == host { print $1 }' "$state/system/hosts"
}

# host_shape HOST DEVICE [MBIT]: limits what the device sends.
host_shape() {
	[ -z "${3:-}" ] || nsenter --target "$(host_pid "$1")" --net \
		tc qdisc add dev "$2" root tbf rate "$3mbit" burst 256kb latency 50ms
}

# Site N has the bridge site.N, whose port up.N leads to the port down.N of site 0's.
host_connect_site() {
	host_ip ctl <<-END
		link add site.$1 up type bridge
		link add up.$1 type veth peer name down.$1
		link set up.$1 master site.$1 up
		link set down.$1 master eth0 up
	END
	host_shape ctl "up.$1" "$site_mbit"
	host_shape ctl "down.$1" "$site_mbit"
}

# The bridges live on ctl, which comes first. Each other host's port is named after the host.
host_connect_all() {
	local host site bridge
	host_ip ctl <<-END
		link add eth0 address 02:00:00:00:00:01 type bridge
		address add $(host_address ctl)/16 dev eth0
		link set eth0 up
	END
	host_shape ctl eth0 "$node_mbit"
	for site in "${!sites[@]}"; do
		host_connect_site $((site + 1))
	done
	for host in "${@:2}"; do
		bridge=${site_of[$host]:+site.${site_of[$host]}}
		host_ip ctl <<-END
			link add name $host type veth peer name eth0 netns $(host_pid "$host")
			link set dev $host master ${bridge:-eth0} up
		END
		host_ip "$host" <<-END
			address add $(host_address "$host")/16 dev eth0
			link set eth0 up
		END
		host_shape ctl "$host" "$node_mbit"
		host_shape "$host" eth0 "$node_mbit"
	done
}

# host_run HOST COMMAND...: as root, in a clean environment, for the sandbox's own needs.
host_run() {
	local pid
	pid=$(host_pid "$1") || return
	cgroup_prefix "$1"
	env -i PATH="$system_path" SLURM_CONF="$state/etc/slurm.conf" "${cgroup_join[@]}" \
		nsenter --target "$pid" --net --uts --mount --ipc --pid --cgroup --root --wd "${@:2}" </dev/null
}

# The caller's environment, less what would lead to another cluster or to folders that are hidden inside.
host_set_environment() {
	local prefix key value
	read -r prefix <"$state/prefix"
	unset "${!SLURM_JOB@}" "${!SLURM_STEP@}" "${!XDG_@}" SLURM_CONF_SERVER SLURM_CLUSTERS TMPDIR
	export USER=$1 LOGNAME=$1 HOME=$state/home/$1 SLURM_CONF=$state/etc/slurm.conf PATH=$prefix/bin:$PATH
	export PKG_CONFIG_PATH=$prefix/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
	[ -e "$prefix/lib/pkgconfig/dwm.pc" ] || return 0
	while IFS='=' read -r key value; do
		[ "$key" != pythondir ] || export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}${value/"\${prefix}"/"$prefix"}
	done <"$prefix/lib/pkgconfig/dwm.pc"
}

# host_exec HOST USER COMMAND...: replaces this process with one that stands for COMMAND. The tests do this
# thousands of times, so it starts no program that bash can do without.
host_exec() {
	local pid here=$state/work account uid gid
	host_find "$1"
	while IFS=: read -r account _ uid gid _ && [ "$account" != "$2" ]; do :; done <"$state/system/passwd"
	[ "$account" = "$2" ] || die "no user $2; there are ${users[*]}"
	! { cd -P . 2>/dev/null && [ "/proc/$pid/root$PWD" -ef . ]; } || here=$PWD
	host_set_environment "$2"
	cgroup_prefix "$1"
	# shellcheck disable=SC2016 # for the inner shell
	exec env --default-signal=INT,QUIT nsenter --target "$pid" --pid --no-fork "$BASH" "$top/contrib/lib/relay" \
		"${cgroup_join[@]}" nsenter --target "$pid" --net --uts --mount --ipc --cgroup --root --wd \
		setpriv --reuid "$uid" --regid "$gid" --init-groups --pdeathsig KILL \
		bash -c 'cd "$1" 2>/dev/null || cd "$2"; shift 2; exec "$@"' sandbox "$here" "$state/work" "${@:3}"
}
