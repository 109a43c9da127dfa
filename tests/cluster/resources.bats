# SPDX-License-Identifier: GPL-2.0-or-later
# What a report says that an unmodified program used, against what GNU time and the program itself say. And that
# being measured changes nothing for the program.
# shellcheck disable=SC2016,SC2154 # jq and the tasks expand their own variables; bats sets stderr

load helpers

setup_file() {
	cluster_up --dwm-conf 'NodeName=n[1-2] Speed=1' --node-conf 'n[1-2] CPUs=4' n1:max n2:25
	cat >burn.c <<-'END'
		#include <stdio.h>
		#include <time.h>
		#include <unistd.h>
		int main(void) { while (clock() < 300000) {} return printf("uid %d\n", geteuid()) < 0; }
	END
	cc -o burn burn.c
	cc -static -o static burn.c
	install -m 4755 -o nobody burn set-uid
	echo '__attribute__((constructor)) static void greet(void) { puts("preloaded"); }' |
		cc -w -shared -fPIC -include stdio.h -o preload.so -xc -
}

teardown() {
	show_logs_on_failure
	rm -f r.json truth
}

# measure SRUN-ARG...
measure() {
	user timeout -k 5 $((60 * ${DWM_PATIENCE:-1})) srun --dwm-report=r.json "$@"
}

# timed NODE COMMAND...: also leaves GNU time's figures, which "holds" has as $truth.
timed() {
	measure -w "$1" /usr/bin/time -o truth \
		-f '{"user": %U, "system": %S, "elapsed": %e, "kib": %M, "in": %I, "out": %O}' "${@:2}"
}

# holds CONDITION: of each node in the report.
holds() {
	[ -e truth ] || echo '{}' >truth
	jq -en --slurpfile truth truth 'def near($to; $margin): . != null and (. - $to | fabs) <= $margin;
		$truth[0] as $truth | input.nodes | length > 0 and all('"$1"')' r.json >/dev/null ||
		fail "$1" "$(cat truth)" "$(jq -c '.nodes[] | del(.timeline, .series)' r.json)"
}

# GNU time cuts off each of its two figures at 0.01 s, and does not count itself or the task's start.
cpu_is_true() {
	holds '.cpu_s | near($truth.user + $truth.system + 0.02; 0.05)'
}

@test "each node has what Slurm gave the step, not the job" {
	user salloc --quiet -N2 -n2 -c4 --mem=900M timeout 60 srun --dwm-report=r.json -n2 -c2 --mem=300M true
	holds '.cpus == 2 and (.memory_bytes / 1048576 | round) == 300 and .gpus == 0 and .gpu_use == null'
	measure -w n1 -n3 --mem-per-cpu=100M true
	holds '.cpus == 3 and (.memory_bytes / 1048576 | round) == 300'
}

@test "a step of a few milliseconds has its CPU time and its peak of memory" {
	timed n1 dd if=/dev/zero of=/dev/null bs=60M count=1 status=none
	cpu_is_true
	holds '.max_rss_bytes / 1024 / $truth.kib | near(1; 0.1)'
}

@test "make -j and a shell loop count in full, though no sample sees most of their processes" {
	printf '%s\n' 'all: $(addprefix part, 1 2 3 4 5 6 7 8)' 'part%:; @cc -O2 -c -o /dev/null burn.c' >Makefile
	timed n1 sh -c 'make -j4; for i in $(seq 300); do /bin/true; done'
	cpu_is_true
}

@test "under a CPU quota, the time that is withheld counts as waiting" {
	timed n2 sh -c './burn & ./burn; wait'
	cpu_is_true
	# At best 2, against 0.25 for the CPU time alone. One may end early, and its wait since the last sample is lost.
	holds '(.cpu_s + .cpu_wait_s) / $truth.elapsed | . > 1.1 and . < 2.5'
	holds '.threads == 2 and (.series.cpu | add / length) < 0.5'
}

@test "Python's forks share their parent's pages, and add their own" {
	measure -w n1 --mem=1G python3 -c '
import multiprocessing, time
def work(barrier):
    own = b"x" * (30 << 20)
    barrier.wait()
    time.sleep(2)
table = b"y" * (100 << 20)
barrier = multiprocessing.Barrier(4)
for _ in range(4):
    multiprocessing.get_context("fork").Process(target=work, args=[barrier]).start()'
	holds '.max_rss_bytes / 1048576 | near(240; 25)'
}

@test "files count as I/O, and pipes do not" {
	timed n1 sh -c 'dd if=/dev/zero of=data bs=1M count=24 conv=fsync status=none
		dd if=data bs=1M count=16 iflag=direct status=none | cat | wc -c; rm data'
	holds '$truth.out * 512 >= 24 * 1048576 and $truth.in * 512 >= 16 * 1048576'
	holds '(.written_bytes | near($truth.out * 512; 1e6)) and (.read_bytes | near($truth.in * 512; 4e6))'
}

@test "a daemon counts" {
	user mkfifo finished
	measure -w n1 sh -c 'setsid -f sh -c "./burn; ./burn; echo >finished; exec sleep 3" >/dev/null 2>&1
		read -r _ <finished; sleep 2'
	holds '.cpu_s | near(0.65; 0.1)'
}

# runs_alike COMMAND...: it runs ./burn or its like, and its output is as without DWM.
runs_alike() {
	local stock watched
	stock=$(user timeout 60 srun --dwm=off -w n1 "$@")
	assert_contains "$stock" 'uid '
	watched=$(timed n1 "$@")
	assert_equal "$watched" "$stock"
}

is_undisturbed() {
	runs_alike "$@"
	cpu_is_true
}

@test "static and set-uid programs, and the user's own LD_PRELOAD, are measured and undisturbed" {
	is_undisturbed ./static
	is_undisturbed ./set-uid
	holds '.max_rss_bytes > 0'
	assert_equal "$(measure -w n1 ./set-uid)" "uid $(id -u nobody)"
	is_undisturbed env LD_PRELOAD=./preload.so ./burn
	assert_equal "$(measure -w n1 --export=ALL,LD_PRELOAD=./preload.so ./burn | head -n1)" preloaded
}

@test "so are containers" {
	is_undisturbed unshare --map-root-user --pid --fork ./burn
	# bwrap does not wait for its container's first process, so GNU time knows nothing of the work.
	runs_alike bwrap --unshare-all --dev-bind / / sh -c './burn; sleep 1.5'
	holds '.cpu_s | near(0.4; 0.13)'
}

@test "so are gdb, strace and perf" {
	is_undisturbed sh -c 'gdb -nx -batch -ex "break main" -ex run -ex continue ./burn | grep -o "^uid.*\|exited normally"'
	is_undisturbed sh -c 'strace -o /dev/stdout -e trace=geteuid ./burn'
	is_undisturbed sh -c 'perf stat -x, -e task-clock:u ./burn 2>&1 | grep -o "^uid.*\|task-clock"'
}

@test "a task gets no descriptor, child, signal setting or preloaded library from being measured" {
	local view='read -r children </proc/$$/task/$$/children; echo "$children $LD_PRELOAD"; ls /proc/self/fd
		grep -E "^(Sig(Blk|Ign)|TracerPid|NoNewPrivs|Seccomp):" /proc/self/status'
	assert_equal "$(measure -w n1 -n2 sh -c "$view" | sort)" \
		"$(user timeout 60 srun --dwm=off -w n1 -n2 sh -c "$view" | sort)"
}

@test "a node that hides other users' processes is measured too" {
	on --root n1 mount -o remount,hidepid=2 /proc
	# On one CPU, so that they must wait.
	timed n1 sh -c 'taskset -pc $(cut -d" " -f39 /proc/$$/stat) $$ >/dev/null; ./burn & ./burn; wait; sleep 1'
	on --root n1 mount -o remount,hidepid=0 /proc
	cpu_is_true
	holds '.cpu_wait_s > 0 and (.series.cpu | .[:length / 2 | floor] | add) > 0'
}

@test "an owner's load shows over the run" {
	spawn on n2 timeout 60 sh -c 'while :; do :; done'
	local owner=$!
	wait_until 40 figure_is n2 load '. > 0.5'
	measure -w n2 sleep 1
	kill $owner
	holds '.mean_load > 0.4 and (.series.load | max) > 0.4 and .cpu_s < 0.1'
}
