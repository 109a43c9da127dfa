# sdwm bcast: what arrives, and what is said when something does not. Each node has its own /tmp.
# shellcheck disable=SC2016,SC2154 # the nodes expand their own variables; bats sets stderr

load helpers

setup_file() {
	cluster_up --dwm-conf 'NodeName=n[1-4] Speed=1' --node-rate 200 n{1..4}:max
	head -c 5000000 /dev/urandom >data
	head -c 60000000 /dev/urandom >large
}

setup() {
	job=$(user sbatch --parsable --no-kill -N4 -n8 --output=/dev/null --wrap 'sleep 300')
	wait_until 60 user srun --jobid "$job" --overlap true 2>/dev/null
}

teardown() {
	show_logs_on_failure
	pace_source 200
	cancel_all_jobs
	for node in n{1..4}; do
		on --root "$node" sh -c 'umount /tmp/disk 2>/dev/null; rm -rf /tmp/copy* /tmp/disk'
	done
}

bcast() {
	user timeout -k 5 60 sdwm bcast --jobid "$job" "$@"
}

# assert_copies SOURCE DEST [NODE...]
assert_copies() {
	local node nodes=("${@:3}")
	(($# > 2)) || nodes=(n{1..4})
	for node in "${nodes[@]}"; do
		on "$node" cmp "$1" "$2"
	done
}

is_receiving() {
	on "$1" sh -c 'awk "/^wchar/ { exit \$2 < 1000000 }" "/proc/$(pgrep -nx sdwm)/io"' 2>/dev/null
}

# pace_source MBIT
pace_source() {
	admin tc qdisc change dev eth0 root tbf rate "$1mbit" burst 256kb latency 50ms
}

# start_large DEST [SOURCE]: it crawls until end_large, so that it cannot end before the test has acted.
start_large() {
	pace_source 16
	spawn in timeout -k 5 60 sdwm bcast --jobid "$job" "${2:-large}" "$1" 2>err
	sender=$!
	wait_until 60 is_receiving n4
}

end_large() {
	pace_source 200
	wait "$sender"
}

@test "files of every kind of size arrive whole, and nothing is printed" {
	for size in 0 1 65528 65529 262145 5000000; do
		head -c $size data >part
		run -0 bcast part /tmp/copy.$size
		assert_equal "$output" ''
		assert_copies part /tmp/copy.$size
	done
	assert_equal "$(on n1 sh -c 'ls -A /tmp | grep -c sdwm')" 0
}

@test "it works in a batch script beside a step that holds every CPU, with %j and a folder" {
	cancel_all_jobs
	batch=$(user sbatch --parsable --wait --dwm-report=report.json -N4 -n8 --output=out --wrap \
		'srun --dwm=off sleep 100 & sdwm bcast data /tmp/copy.%j.100%% && srun --overlap --mem=0 -N4 -n4 --dwm=off mkdir /tmp/copy && sdwm bcast data /tmp/copy/')
	assert_copies data "/tmp/copy.$batch.100%"
	assert_copies data /tmp/copy/data
	# The copies' steps leave the file to the script.
	assert_equal "$(jq -r .launcher report.json)" script
}

@test "every component of a heterogeneous job gets it, and one task of an array gets only its own" {
	cancel_all_jobs
	user sbatch --quiet --wait -N1 : -N3 --wrap 'sdwm bcast data /tmp/copy'
	assert_copies data /tmp/copy
	user salloc --quiet -N2 : -N2 sdwm bcast data shared
	run -1 user salloc --quiet -N2 : -N2 bash -c 'sleep 0.05 & sleep 0.05 & exec sdwm bcast large /tmp/copy'
	user sbatch --quiet --wait --array=1-2 --exclusive -N2 --wrap 'SQUEUE_USERS=root sdwm bcast data /tmp/copy.%a && sleep 2'
	assert_equal "$(for node in n{1..4}; do on "$node" sh -c 'ls /tmp/copy.?'; done | sort | uniq -c | xargs)" '2 /tmp/copy.1 2 /tmp/copy.2'
}

@test "a file that exists is replaced only with --force" {
	on n2 sh -c 'echo old >/tmp/copy'
	run -1 bcast data /tmp/copy
	assert_equal "$output" $'sdwm: n2: /tmp/copy exists; --force replaces it\nsdwm: 1 of 4 nodes did not get /tmp/copy'
	assert_equal "$(on n2 cat /tmp/copy)" old
	assert_copies data /tmp/copy n1 n3 n4
	bcast -f data /tmp/copy
	assert_copies data /tmp/copy
}

@test "permissions are kept, and times with --preserve" {
	install -m 755 /bin/true program
	touch -d @1000000000.5 program
	bcast program /tmp/copy
	bcast --preserve program /tmp/copy.kept
	on n3 /tmp/copy
	assert_equal "$(on n3 stat -c '%a %U %.1Y' /tmp/copy.kept)" '755 alice 1000000000.5'
	(($(on n3 stat -c %Y /tmp/copy) > 1000000000))
}

@test "on a shared file system the source is left intact, and another name gets one copy" {
	user cp data own
	before=$(stat -c '%i %z' own)
	bcast own own
	bcast --force own "$WORK/own"
	assert_equal "$(stat -c '%i %z' own)" "$before"
	bcast own other
	cmp data other
	cmp data own
}

@test "a full disk is an error that names the node, and leaves its old file" {
	for node in n{1..4}; do
		on "$node" mkdir /tmp/disk
	done
	on --root n3 mount -t tmpfs -o size=1m,mode=1777 tmpfs /tmp/disk
	on n3 sh -c 'echo old >/tmp/disk/copy'
	run -1 bcast --force data /tmp/disk/copy
	assert_contains "$output" 'sdwm: n3: cannot write /tmp/disk/copy: No space left on device'
	assert_equal "$(on n3 sh -c 'cd /tmp/disk; ls -A; cat copy')" $'copy\nold'
	assert_copies data /tmp/disk/copy n1 n2 n4
}

@test "bad arguments name their cause" {
	run -1 bcast absent /tmp/copy
	assert_contains "$output" 'cannot read absent: No such file'
	run -1 bcast . /tmp/copy
	assert_contains "$output" 'not a plain file'
	run -1 bcast /proc/cpuinfo /tmp/copy
	assert_contains "$output" 'longer than its size says'
	run -1 user env SLURM_JOB_NAME=other sdwm bcast --jobid "$job" data /tmp/copy.%x
	assert_contains "$output" 'only for the current job'
	run -1 bcast data /tmp
	assert_contains "$output" 'n[1-4]: /tmp is a folder'
	run -1 bcast data /tmp/absent/copy
	assert_contains "$output" 'n[1-4]: cannot write /tmp/absent/copy: No such file'
	run -1 bcast data /tmp/copy%
	assert_contains "$output" 'must start %j'
	run -1 user sdwm bcast data /tmp/copy
	assert_contains "$output" 'needs a job'
	run -1 user sdwm bcast --jobid 99999 data /tmp/copy
	assert_contains "$output" 'does not list job 99999'
	run -2 user sdwm bcast data
}

@test "a relay that dies is routed around, and has no part of the file" {
	for victim in dwm-broker sdwm; do
		start_large /tmp/copy.$victim
		on n2 sh -c "kill -KILL \$(pgrep -nx $victim)"
		! end_large || fail 'it exited 0'
		assert_contains "$(<err)" 'sdwm: n2: it was lost'
		assert_copies large /tmp/copy.$victim n1 n3 n4
		assert_equal "$(on n2 sh -c 'ls -A /tmp | grep -e copy -e sdwm')" ''
	done
}

@test "a slow taker holds the source back, and no memory grows" {
	start_large /tmp/copy
	taker=$(on n3 pgrep -nx sdwm)
	on n3 kill -STOP "$taker"
	on n3 test ! -e /tmp/copy
	pace_source 200
	sleep 3
	for host in ctl n{1..4}; do
		on "$host" sh -c 'for pid in $(pgrep -x "sdwm|dwm-broker"); do awk "/^VmHWM/ { exit \$2 > $0 }" /proc/$pid/status || exit; done' \
			$((16000 + ${DWM_SANITIZED:-0} * 32000))
	done
	on n3 kill -CONT "$taker"
	end_large
	assert_copies large /tmp/copy
}

@test "an interrupt, or a source that changes, leaves no copy" {
	start_large /tmp/copy
	user pkill -INT -nx sdwm
	! end_large || fail 'it exited 0'
	assert_contains "$(<err)" interrupted
	cp large changing
	start_large /tmp/copy changing
	echo more >>changing
	! end_large || fail 'it exited 0'
	assert_contains "$(<err)" 'changed while it was being sent'
	assert_equal "$(on n1 sh -c 'ls -A /tmp | grep -e copy -e sdwm')" ''
}

@test "a terminal shows progress" {
	run -0 user script -qec "sdwm bcast --jobid $job large /tmp/copy" /dev/null
	[[ $output =~ sdwm:\ +[0-9]+%\ +[0-9]+\ of\ 57\ MiB\ to\ 4\ nodes ]]
}

@test "nodes that cannot call each other get the file through the tree" {
	for node in n{2..4}; do
		on --root "$node" ip route add prohibit 10.77.0.2
	done
	run bcast data /tmp/copy
	for node in n{2..4}; do
		on --root "$node" ip route del prohibit 10.77.0.2
	done
	assert_equal "$status $output" '0 '
	assert_copies data /tmp/copy
}

@test "without the plugin it works from a batch script" {
	cancel_all_jobs
	: >"$STATE/etc/plugstack.conf"
	user sbatch --quiet --wait -N4 --output=plain --wrap 'sdwm bcast data /tmp/copy'
	assert_equal "$(without_chatter plain)" ''
	assert_copies data /tmp/copy
}

@test "without the plugin and away from the first node, it says where to run it" {
	: >"$STATE/etc/plugstack.conf"
	run ! bcast data /tmp/copy
	assert_contains "$output" "cannot reach sdwm; without DWM's plugin, start it on the job's first node"
}
