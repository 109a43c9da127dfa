# SPDX-License-Identifier: GPL-2.0-or-later
# dwm.Executor in a job. executor_here.bats has what does not depend on Slurm.
# shellcheck disable=SC2016 # scripts expand their own variables

load helpers
load run_job
load executor

setup_file() {
	cluster_up --conf SchedulerParameters=batch_sched_delay=0 --dwm-conf 'NodeName=DEFAULT Speed=1' n1:max n2:max
	install_waits
}

# python_job FLAG...: the Python script on standard input, which may use the functions of $PROMISES.
python_job() {
	cp "$PROMISES" promises.py
	cat >script.py
	submit --time=10 "$@" <<<"$PYTHON script.py"
}

@test "it keeps the same promises as without Slurm" {
	submit --time=10 -n2 <<<"$PYTHON $PROMISES OnePool OwnPools"
	wait_until 300 queue_is_empty
	assert_job_succeeds
}

@test "the report counts interpreters, and calls them commands only among other commands" {
	python_job --dwm <<-'END'
		import dwm
		with dwm.Executor(1) as pool:
		    list(pool.map(abs, range(30)))
	END
	assert_job_succeeds
	assert_contains "$(cat out err)" 'dwm: 1 Python interpreter in '
	python_job --dwm <<-'END'
		import dwm, os
		with dwm.Executor(1) as pool:
		    assert pool.submit(os.system, "sdwm exec true").result() == 0
	END
	assert_job_succeeds
	assert_contains "$(cat out err)" 'dwm.Executor and other commands'
	assert_contains "$(cat out err)" 'dwm: 2 commands in '
}

@test "a pool fills the job, by its needs, and refuses those that fit no node" {
	python_job <<-'END'
		import concurrent.futures, dwm, os
		from promises import touch, until
		def gather(name, count):
		    touch(name)
		    until(lambda: os.path.getsize(name) >= count)
		    return os.environ["SLURMD_NODENAME"] + ":" + os.environ["SLURM_CPUS_PER_TASK"]
		for cpus in 1, 2:
		    with dwm.Executor(cpus=cpus) as pool:
		        count = pool._max_workers
		        print(*sorted(pool.map(gather, [f"of{cpus}"] * count, [count] * count)))
		with dwm.Executor(cpus=3) as pool:
		    error = pool.submit(abs, 1).exception()
		    assert isinstance(error, concurrent.futures.BrokenExecutor) and "3 CPUs" in str(error), error
	END
	assert_job_succeeds
	assert_equal "$(<out)" $'n1:1 n1:1 n2:1 n2:1\nn1:2 n2:2'
}

@test "interpreters that hold the whole job give way to pools, execs and runs, also from within a call" {
	python_job -n2 <<-'END'
		import dwm, os, subprocess, time
		from promises import meet
		def shell(command):
		    return subprocess.check_output(command, shell=True, text=True).strip()
		def nest(own, other):
		    meet(own, other)
		    with dwm.Executor() as inner:
		        return inner.submit(shell, f"sdwm exec echo {own}").result()
		def fill(name):
		    list(pool.map(meet, [name + "1", name + "2"], [name + "2", name + "1"]))
		with dwm.Executor() as pool, dwm.Executor() as second:
		    fill("a")
		    print(second.submit(str, "pool").result())
		    fill("b")
		    print(shell("sdwm exec echo exec"))
		    fill("c")
		    print(shell("sdwm run echo ::: run"))
		    print(*pool.map(nest, "xy", "yx"))
		    fill("d")
		    endless = pool.map(lambda _: os.path.exists("stop") or time.sleep(0.05), range(20000), chunksize=2)
		    print(shell("sdwm exec echo turn; touch stop"))
		    assert list(endless)[-1] is True
	END
	wait_until 300 queue_is_empty
	assert_job_succeeds
	assert_equal "$(xargs <out)" 'pool exec run x y turn'
}

@test "a node whose broker is killed loses no result" {
	python_job --dwm -n2 --no-kill <<-'END'
		import dwm, os
		from promises import await_file, touch
		def square(x):
		    node = os.environ["SLURMD_NODENAME"]
		    touch(node)
		    await_file("killed" if node == "n1" else "never")
		    return x * x
		with dwm.Executor() as pool:
		    print(sum(pool.map(square, range(100))))
	END
	wait_until 90 test -e n1 -a -e n2
	# An interpreter that was killed before its broker might be reported as a crash.
	on n2 bash -c 'kill -KILL $(ps -o pid=,comm= -p "$(scontrol listpids | awk "NR > 1 { print \$1 }" | xargs)" |
		awk "/dwm-broker/ { print \$1 }")'
	touch killed
	assert_job_succeeds
	assert_equal "$(<out)" 328350
	assert_contains "$(<err)" dwm.Executor
	assert_lacks "$(<err)" incomplete
}

@test "Ctrl-C and SIGKILL leave nothing running, while the job goes on" {
	write_stuck_script
	batch --time=10 <<-END
		for signal in INT KILL; do
			rm -f a b
			$PYTHON stuck.py with &
			await '[ -e a -a -e b ]'
			kill -\$signal \$!
			wait \$! && exit 1
			flock --timeout 60 alive true
		done
	END
}

@test "when the root broker is killed, every future fails and no interpreter stays" {
	python_job -n2 <<-'END'
		import concurrent.futures, dwm, fcntl, os, subprocess
		from promises import await_file, hold
		def stay(name):
		    alive = open("alive", "a")
		    fcntl.flock(alive, fcntl.LOCK_SH)
		    hold(name)
		with dwm.Executor() as pool:
		    futures = [pool.submit(stay, name) for name in "abcde"]
		    await_file("a.began")
		    await_file("b.began")
		    os.kill(int(subprocess.check_output(["pgrep", "-nf", "^dwm-broker root"])), 9)
		    for future in futures:
		        error = future.exception()
		        assert isinstance(error, concurrent.futures.BrokenExecutor) and "root broker" in str(error), error
		subprocess.check_call(["flock", "--timeout", "60", "alive", "true"])
		with dwm.Executor() as pool:
		    print(pool.submit(abs, -7).result())
	END
	assert_job_succeeds
	assert_equal "$(<out)" 7
}
