# SPDX-License-Identifier: GPL-2.0-or-later
# dwm.Executor without Slurm, in each way that people start Python.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load run_here
load executor

@test "it keeps the promises of concurrent.futures, and its own" {
	timeout 300 "$PYTHON" "$PROMISES"
}

@test "a script without a guard runs once, and its calls print to its output" {
	cat >sweep.py <<-'END'
		import dwm, sys
		print("script")
		def f(x):
		    print("call")
		    print("complaint", file=sys.stderr)
		    return x * x
		with dwm.Executor() as pool:
		    results = list(pool.map(f, range(3)))
		print(results)
	END
	run -0 --separate-stderr "$PYTHON" sweep.py
	assert_equal "$output" $'script\ncall\ncall\ncall\n[0, 1, 4]'
	assert_equal "$stderr" $'complaint\ncomplaint\ncomplaint'
}

@test "it works from -c, standard input and the prompt, and finishes its calls at exit" {
	code='import dwm; n = 6; _ = dwm.Executor().submit(lambda: print(n * 7))'
	assert_equal "$("$PYTHON" -c "$code")" 42
	assert_equal "$("$PYTHON" <<<"$code")" 42
	assert_equal "$("$PYTHON" -i <<<"$code" 2>/dev/null)" 42
}

@test "interpreters have the script's virtualenv, flags and own modules" {
	"$PYTHON" -m venv --without-pip env
	echo 'WHERE = "env"' >"$(echo env/lib/*/site-packages)/installed.py"
	mkdir code
	echo 'def f(): import installed, sys; return installed.WHERE, sys.prefix, __debug__' >code/beside.py
	echo 'import beside, dwm; print(*dwm.Executor().submit(beside.f).result())' >code/main.py
	assert_equal "$(env/bin/python -O code/main.py)" "env $PWD/env False"
}

@test "without cloudpickle the rest of dwm works, and Executor says what to install" {
	run -1 "$PYTHON" -S -c 'from dwm import *; import dwm; print("imported"); dwm.Executor()'
	assert_contains "$output" imported
	assert_contains "$output" 'pip install cloudpickle'
}

@test "an interpreter starts only for work, with its threads and GPUs" {
	run -0 env -u OMP_NUM_THREADS CUDA_VISIBLE_DEVICES=4,5,6 "$PYTHON" - <<-'END'
		import dwm, os
		def note(): print(os.environ["OMP_NUM_THREADS"], os.environ["CUDA_VISIBLE_DEVICES"])
		with dwm.Executor(8, initializer=note), dwm.Executor(8, initializer=note, cpus=3, gpus=2) as pool:
		    for x in range(20):
		        pool.submit(abs, x).result()
	END
	assert_equal "$output" '3 4,5'
}

@test "a global random generator gives no two calls the same numbers" {
	"$PYTHON" - <<-'END'
		import dwm, numpy, os, random, time
		plain, modern, legacy = random.Random(1), numpy.random.default_rng(), numpy.random.RandomState(1)
		method, held = modern.random, [numpy.random.mtrand._rand]
		def begin():
		    global first
		    first = plain.random()
		def draw(own, other):
		    open(own, "w").close()
		    while not os.path.exists(other):
		        time.sleep(0.01)
		    return first, plain.random(), modern.random(), legacy.rand(), method(), held[0].rand()
		with dwm.Executor(2, initializer=begin) as pool:
		    one, two = pool.map(draw, "ab", "ba")
		    assert one[0] == two[0] == random.Random(1).random(), (one, two)
		    assert len({*one, *two}) == 11, (one, two)
		with dwm.Executor(1) as pool:
		    def several():
		        return [legacy.rand() for _ in range(3)]
		    # One interpreter alone has the script's numbers. The script's own draws make it repeat none.
		    drawn = pool.submit(several).result()
		    assert drawn[0] == legacy.rand()
		    assert len({*drawn, *pool.submit(several).result()}) == 6
		    seeded = [random.Random(7)]
		    assert pool.submit(lambda: seeded[0].random()).result() == random.Random(7).random()
	END
}

@test "a large argument and result take memory in proportion" {
	"$PYTHON" - <<-'END'
		import dwm, resource
		def peak(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
		with dwm.Executor(1) as pool:
		    assert pool.submit(peak).result() < 50
		    assert pool.submit(lambda data: data, b"x" * (200 << 20)).result().count(b"x") == 200 << 20
		    peaks = peak(), pool.submit(peak).result()
		assert peaks[0] < 3.5 * 200 and peaks[1] < 2.5 * 200, peaks
	END
}

@test "Ctrl-C and SIGKILL leave nothing running" {
	write_stuck_script
	for way in 'INT with' 'INT result' 'KILL with'; do
		rm -f a b
		"$PYTHON" stuck.py "${way#* }" 2>err 3>&- &
		wait_until 60 test -e a -a -e b
		kill -"${way% *}" $!
		wait $! && fail "the script has succeeded"
		flock --timeout 60 alive true
		[ ! -e c ]
	done
}
