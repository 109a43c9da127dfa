# SPDX-License-Identifier: GPL-2.0-or-later
# slurmd as a service, from Slurm's own unit file. The emulated machine itself is the node, since a sandbox's
# hosts have no systemd.
# check-vm: systemd

load ../cluster/helpers

# As a service, it holds none of the files for whose closing bats waits.
start_daemon() {
	systemd-run --quiet --setenv=SLURM_CONF "$@"
}

setup_file() {
	grep -qx 0::/system.slice/tests.service /proc/self/cgroup || fail "this file is only for contrib/check-vm"
	local slurm=${DWM_SLURM:-/usr}
	export SITE=/run/site SLURM_CONF=/run/site/slurm.conf PATH=$slurm/bin:$slurm/sbin:$PATH
	mkdir -p /run/munge $SITE/log && cd $SITE || return
	hostname n1
	ip address add 10.77.0.1/32 dev lo
	echo '10.77.0.1 n1' >/etc/hosts
	cat >slurm.conf <<-END
		ClusterName=vm
		SlurmctldHost=n1
		AuthInfo=socket=$SITE/munge.socket
		ProctrackType=proctrack/cgroup
		TaskPlugin=task/cgroup
		MpiDefault=none
		SelectType=select/cons_tres
		SelectTypeParameters=CR_Core_Memory
		StateSaveLocation=$SITE/save
		SlurmdSpoolDir=$SITE/spool
		SlurmctldLogFile=$SITE/log/slurmctld.log
		SlurmdLogFile=$SITE/log/slurmd.log
		NodeName=n1 RealMemory=1000 MemSpecLimit=200
		PartitionName=main Nodes=n1 Default=YES
	END
	echo ConstrainRAMSpace=yes >cgroup.conf
	echo "optional $PREFIX/lib/slurm/spank_dwm.so BenchmarkProgram=/usr/local/bin/bench" >plugstack.conf
	# What it leaves behind stands for any process that is slow to end, such as one that a GPU's driver holds.
	printf '%s\n' '#!/bin/sh' 'setsid sleep 10000 >/dev/null &' 'exec sleep 500' |
		install /dev/stdin /usr/local/bin/bench
	echo "SLURM_CONF=$SLURM_CONF" >/etc/default/slurmd
	sed "s|@sbindir@|$slurm/sbin|; /^@/d" "$SOURCE_OF_SLURM/etc/slurmd.service.in" >/run/systemd/system/slurmd.service
	head -c 128 /dev/urandom | install -m 600 /dev/stdin munge.key
	start_daemon munged --foreground --force --key-file=$SITE/munge.key --socket=$SITE/munge.socket
	wait_until 30 test -S $SITE/munge.socket
	start_daemon slurmctld -D
}

teardown() {
	[ -n "${BATS_TEST_COMPLETED:-}" ] || { tail -n 15 "$SITE"/log/* && systemctl status slurmd; } || true
}

# benchmarks_have_begun COUNT
benchmarks_have_begun() {
	(($(pgrep --count -xf 'sleep 10000') >= $1))
}

@test "slurmd restarts beside what its agent has left, and the new agent keeps to MemSpecLimit" {
	systemctl start slurmd
	wait_until 60 benchmarks_have_begun 1
	systemctl restart slurmd
	wait_until 60 benchmarks_have_begun 2
	systemctl is-active slurmd
	group=$(cut -d: -f3 "/proc/$(pgrep -nx dwm-agent)/cgroup")
	assert_equal "$(<"/sys/fs/cgroup$group/memory.max")" $((200 << 20))
	assert_equal "$(srun --immediate=60 --mem=50 hostname)" n1
}
