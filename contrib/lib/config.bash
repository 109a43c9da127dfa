# SPDX-License-Identifier: GPL-2.0-or-later
# Writes the sandbox's state folder from the options of "up": accounts, addresses, and Slurm's files.
# shellcheck disable=SC2154 # contrib/sandbox sets the shared variables and the options

users=(alice bob)
# Debian reserves ids from 60000 up, and has given out none near these.
slurm_uid=61000

config_accounts() {
	local account id=$slurm_uid file
	for file in passwd group; do
		awk -F: -v names=" slurm ${users[*]} " -v first=$slurm_uid -v count=${#users[@]} \
			'!index(names, " " $1 " ") && ($3 < first || $3 > first + count)' "/etc/$file" >"$state/system/$file"
	done
	# With the usual "x" su wants a shadow entry, and slurmd uses su for jobs with --export=NONE.
	for account in slurm "${users[@]}"; do
		echo "$account:*:$id:$id::$state/home/$account:/bin/bash" >>"$state/system/passwd"
		echo "$account:x:$id:" >>"$state/system/group"
		install -d -o $id -g $id "$state/home/$account"
		id=$((id + 1))
	done
}

config_hosts() {
	local host i=0
	echo "127.0.0.1 localhost"
	for host in "${controllers[@]}" "${nodes[@]}"; do
		echo "10.77.$((i / 250)).$((i % 250 + 1)) $host"
		i=$((i + 1))
	done
}

slurm_plugin_dir() {
	local dir dirs=(/usr/lib/*/slurm-wlm /usr/lib64/slurm /usr/lib/slurm /usr/local/lib/slurm)
	[ -z "$slurm_prefix" ] || dirs=("$slurm_prefix"/lib{,64,/*}/slurm)
	for dir in "${dirs[@]}"; do
		[ ! -e "$dir/select_cons_tres.so" ] || { echo "$dir" && return; }
	done
	die "cannot find Slurm's plugins"
}

config_defaults() {
	local plugin_dir type=select/cons_tres slurmctld_parameters=''
	plugin_dir=$(slurm_plugin_dir)
	if $overlay; then
		plugin_dir=$prefix/lib/slurm/dwm-overlay:$plugin_dir
	elif ! $stock; then
		plugin_dir=$prefix/lib/slurm:$plugin_dir type=select/dwm
	fi
	! $configless || slurmctld_parameters=SlurmctldParameters=enable_configless
	! $topology || echo TopologyPlugin=topology/tree
	if $slurm_cgroups; then
		printf '%s\n' ProctrackType=proctrack/cgroup TaskPlugin=task/cgroup JobAcctGatherType=jobacct_gather/cgroup
	else
		printf '%s\n' ProctrackType=proctrack/linuxproc TaskPlugin=task/none
	fi
	if $munge; then
		echo "AuthInfo=socket=$state/munge/socket"
	else
		printf '%s\n' AuthType=auth/slurm CredType=cred/slurm
	fi
	printf 'SlurmctldHost=%s\n' "${controllers[@]}"
	cat <<-END
		ClusterName=sandbox
		SlurmUser=slurm
		PluginDir=$plugin_dir
		SelectType=${select_type:-$type}
		SelectTypeParameters=CR_Core_Memory
		DefMemPerCPU=256
		StateSaveLocation=$state/save
		SlurmdSpoolDir=$state/spool/%n
		SlurmctldPidFile=/run/slurmctld/pid
		SlurmdPidFile=/run/slurmd.pid
		SlurmctldLogFile=$state/log/slurmctld.log
		SlurmdLogFile=$state/log/%n.log
		SlurmdParameters=config_overrides
		MpiDefault=none
		MailProg=/bin/true
		SrunPortRange=60001-63000
		SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
		SlurmctldTimeout=10
		ReturnToService=2
		KillWait=5
		$slurmctld_parameters
		PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
	END
}

# merge_settings: of the lines on standard input, one after "--" replaces those before it that have its key.
# The key of a node or partition includes its name.
merge_settings() {
	awk 'function key(line) {
		sub(/[ \t].*/, "", line)
		line = tolower(line)
		if (line !~ /^(nodename|partitionname)=/)
			sub(/=.*/, "", line)
		return line
	}
	$0 == "--" { later = 1; next }
	!NF { next }
	later { replaced[key($0)]; added[++additions] = $0; next }
	{ kept[++count] = $0 }
	END {
		for (i = 1; i <= count; i++)
			if (!(key(kept[i]) in replaced))
				print kept[i]
		for (i = 1; i <= additions; i++)
			print added[i]
	}'
}

config_nodes() {
	local line hostlist keys node
	local -A extra
	for line in "${node_conf_lines[@]}"; do
		read -r hostlist keys <<<"$line"
		for node in $(SLURM_CONF=$state/system/minimal.conf scontrol show hostnames "$hostlist"); do
			[ -n "${percent[$node]:-}" ] || die "--node-conf names $node, which is not a node"
			extra[$node]+=" $keys"
		done
	done
	for node in "${nodes[@]}"; do
		keys=${extra[$node]:-}
		[[ ${keys,,} =~ \ (cpus|sockets|corespersocket|threadspercore)= ]] || keys+=" CPUs=2"
		[[ ${keys,,} == *" realmemory="* ]] || keys+=" RealMemory=16384"
		echo "NodeName=$node$keys"
	done
}

# slurmd loads a cgroup plugin even if no other plugin uses it, and that of v2 wants cgroups prepared for it.
config_cgroup() {
	local version
	version=$(slurmd -V)
	version=${version##* }
	if $slurm_cgroups; then
		printf '%s\n' CgroupPlugin=cgroup/v2 IgnoreSystemd=yes ConstrainCores=yes ConstrainRAMSpace=yes
	elif printf '%s\n' 24.11 "$version" | sort -CV; then
		echo CgroupPlugin=disabled
	else
		echo CgroupPlugin=cgroup/v1
	fi
}

# A leaf switch siteN for each site that has nodes, under one named top.
config_topology() {
	local node site members=()
	for node in "${nodes[@]}"; do
		members[${site_of[$node]:-0}]+=,$node
	done
	for site in "${!members[@]}"; do
		echo "SwitchName=site$site Nodes=${members[site]#,}"
	done
	echo "SwitchName=top Switches=$(printf 'site%s\n' "${!members[@]}" | paste -sd,)"
}

config_write() {
	local etc=$state/etc file
	mkdir -p "$state"/{etc,hosts,munge,spool,system,home/root}
	install -d -o $slurm_uid -g $slurm_uid "$state/log" "$state/save"
	install -d -m 1777 "$state/work"
	echo "$prefix" >"$state/prefix"
	! $configless || touch "$state/configless"
	echo "$slurm_prefix" >"$state/slurm"
	if $munge; then
		(umask 077 && head -c 128 /dev/urandom >"$state/munge/key")
		for file in "${controllers[@]:1}" "${nodes[@]}"; do
			mkdir "$state/munge/$file"
		done
	else
		head -c 128 /dev/urandom | install -m 600 -o $slurm_uid -g $slurm_uid /dev/stdin "$etc/slurm.key"
	fi
	config_accounts
	config_hosts >"$state/system/hosts"

	# scontrol wants a configuration even to expand a hostlist.
	printf '%s\n' ClusterName=sandbox SlurmctldHost=localhost >"$state/system/minimal.conf"
	{
		config_defaults
		config_nodes
		printf '%s\n' -- "${conf_lines[@]}"
	} | merge_settings >"$etc/slurm.conf"
	! $topology || config_topology >"$etc/topology.conf"
	config_cgroup >"$etc/cgroup.conf"
	$stock || echo "optional $prefix/lib/slurm/spank_dwm.so$spank_args" >"$etc/plugstack.conf"
	((${#dwm_conf_lines[@]} == 0)) || printf '%s\n' "${dwm_conf_lines[@]}" >"$etc/dwm.conf"
	for file in "${etc_files[@]}"; do
		install -m "$([ -x "$file" ] && echo 755 || echo 644)" "$file" "$etc"
	done
}
