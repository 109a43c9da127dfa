# SPDX-License-Identifier: GPL-2.0-or-later
# Runs one list of requests under stock cons_tres and under DWM, and has judge.jq compare the answers.
#
# The nodes have no slurmd. To the scheduler a cloud node that is still booting is awake, and its jobs end at once.

load helpers

HERE=$BATS_TEST_DIRNAME/differential
SEED=${DWM_TEST_SEED:-1}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	slurm_cc -I"$TOP/src/plugins/select_dwm/slurm-include" -idirafter "$SOURCE_OF_SLURM" \
		-o replay "$BATS_TEST_DIRNAME/programs/replay.c"
	"$HERE/generate" requests "$SEED" >list
}

has() {
	[[ " $traits " == *" $1 "* ]]
}

# each_node FILTER: jq's output for each node.
each_node() {
	jq -r "$1" "$BATS_TEST_TMPDIR/nodes.json"
}

describe_nodes() {
	local filter=.
	has weights || filter+='| .weight = 1'
	has sleep || filter+='| .asleep = false'
	has tree || filter+='| .leaf = 0'
	"$HERE/generate" nodes "$SEED" | jq -c "$filter" >nodes.json
	each_node 'select(.gpus > 0) | "NodeName=\(.name) Name=gpu Type=\(.feature) File=/dev/fake-gpu[0-\(.gpus - 1)]"' >gres.conf
	mkdir mixed alike
	each_node '"NodeName=\(.name) Speed=\(.speed)"' >mixed/dwm.conf
	each_node '"NodeName=\(.name) Speed=1"' >alike/dwm.conf
	printf 'SwitchName=%s\n' 'leaf0 Nodes=n[1-6]' 'leaf1 Nodes=n[7-12]' 'leaf2 Nodes=n[13-18]' 'leaf3 Nodes=n[19-24]' \
		'pod0 Switches=leaf[0-1]' 'pod1 Switches=leaf[2-3]' 'top Switches=pod[0-1]' >topology.conf
}

settings() {
	each_node '"NodeName=\(.name) NodeAddr=127.0.0.1 State=CLOUD Sockets=2 CoresPerSocket=\(.cores) ThreadsPerCore=\(.threads)" +
		" RealMemory=\(.memory) Weight=\(.weight) Features=\(.feature)" + if .gpus > 0 then " Gres=gpu:\(.feature):\(.gpus)" else "" end'
	printf '%s\n' GresTypes=gpu SlurmdTimeout=0 {Suspend,Resume}Program=/bin/true {SuspendTime,ResumeTimeout}=3600 \
		SchedulerType=sched/builtin SchedulerParameters=sched_interval=60 \
		'PartitionName=urgent Nodes=ALL PriorityTier=2'
	! has lln || echo SelectTypeParameters=CR_Core_Memory,CR_LLN
	! has preemption || printf '%s\n' PreemptType=preempt/partition_prio PreemptMode=CANCEL
	# Newer versions allow so long an interval only with no limit on the rates.
	! has sleep || printf '%s\n' SlurmctldParameters=power_save_min_interval=3600 {Suspend,Resume}Rate=0 \
		DebugFlags=Power SlurmctldDebug=verbose
	! has tree || echo TopologyPlugin=topology/tree
}

are_booting() {
	local records
	records=$(admin scontrol --oneliner show node "$1") && ! grep -qv POWERING_UP <<<"$records"
}

# Where nodes sleep, power saving makes one pass for each start of slurmctld, so that they sleep on under a job.
wake_nodes() {
	local awake
	awake=$(each_node 'select(.asleep | not) | .name' | paste -sd,)
	admin scontrol update nodename="$awake" state=power_up
	if has sleep; then
		wait_until 30 grep -q 'Power save mode' "$STATE/log/slurmctld.log"
		are_booting "$awake" || sandbox restart ctl
	fi
	wait_until 30 are_booting "$awake"
}

# judge.jq knows these nodes too. Only the shorter jobs end before "soon" begins.
reserve() {
	local common=(users=alice duration=600)
	admin scontrol create reservation=held "${common[@]}" starttime=now nodes=n5,n6,n7,n8
	admin scontrol create reservation=flexible "${common[@]}" starttime=now nodes=n23,n24 flags=flex
	admin scontrol create reservation=soon "${common[@]}" starttime=now+90minutes nodes=n12,n13
}

# replay NAME OPTION POLICY...: writes the file NAME, on a cluster of its own that is started with OPTION.
replay() {
	local lines here=$BATS_TEST_TMPDIR
	mapfile -t lines < <(settings)
	trap '(($? == 0)) || show_logs; cluster_down' EXIT
	DWM_TEST_RUN=${DWM_TEST_RUN:-test}-${1:0:1} cluster_up "$2" "${lines[@]/#/--conf=}" --etc={gres,topology}.conf
	cp "$BATS_FILE_TMPDIR/replay" .
	wake_nodes
	reserve >/dev/null
	user timeout -s KILL 300 ./replay "${@:3}" <"$BATS_FILE_TMPDIR/list" >"$here/$1" 2>"$STATE/log/replay.log"
}

# loses_nothing TRAIT...: on a cluster with any of lln, weights, preemption, sleep and tree.
loses_nothing() {
	local traits=$* policies=(balanced fast even thrifty) pids=() pid broken=0
	cd "$BATS_TEST_TMPDIR" || return
	describe_nodes
	replay stock --stock off 3>&- &
	pids+=($!)
	replay unequal --etc=mixed/dwm.conf "${policies[@]}" off 3>&- &
	pids+=($!)
	replay equal --etc=alike/dwm.conf "${policies[(BATS_TEST_NUMBER - 1) % 4]}" 3>&- &
	for pid in "${pids[@]}" $!; do
		wait "$pid" || broken=1
	done
	((!broken)) || fail "a cluster did not answer the whole list"

	jq -nr -f "$HERE/judge.jq" --arg traits "$traits" --slurpfile nodes nodes.json --slurpfile stock stock \
		--slurpfile unequal unequal --slurpfile equal equal >faults
	[ ! -s faults ] || fail "with DWM_TEST_SEED=$SEED:" "$(<faults)"
}
