# SPDX-License-Identifier: GPL-2.0-or-later
# C, C++, Fortran and Python, each built and run as a user would, against the installed DWM.
# shellcheck disable=SC2030,SC2031,SC2154 # bats sets output and stderr

load helpers

EXAMPLES=$TOP/contrib/examples/languages
PROGRAMS=$TOP/tests/cluster/programs
PYTHON=/usr/bin/python3

# build PACKAGE COMPILER ARG...
build() {
	local flags
	read -r -a flags < <(pkg-config --cflags --libs "$1")
	"${@:2}" -Wall -Wextra -pedantic -Werror "${flags[@]}" -Wl,-rpath,"$(pkg-config --variable=libdir dwm)"
}

setup_file() {
	cluster_up --dwm-conf 'NodeName=DEFAULT Speed=1' n1:max n2:max
	export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig
	PYTHONPATH=$(pkg-config --variable=pythondir dwm)
	export PYTHONPATH PYTHONDONTWRITEBYTECODE=1
	# With the module's source in view, the optimizer has its best chance to keep a total in a register.
	build dwm gfortran -std=f2018 -O3 -flto -o binding "$(pkg-config --variable=includedir dwm)/dwm.f90" \
		"$PROGRAMS/binding.f90"
	rm dwm.mod
}

# step TASKS COMMAND...: on two nodes, unless there is one task.
step() {
	user timeout 60 srun --dwm --dwm-report=none -N$(($1 > 1 ? 2 : 1)) -n"$1" "${@:2}"
}

python_step() {
	step "$1" "$PYTHON" "$PROGRAMS/binding.py" "${@:2}"
}

all_ok=$'ok\nok\nok\nok'

api() {
	grep -oP '^\w.*\b\Kdwm_\w+(?=\()' "$PREFIX/include/dwm.h" | grep -v '_t$' | sort
}

@test "the C example counts the primes" {
	build dwm cc -std=c99 -O2 -o primes "$EXAMPLES/primes.c"
	assert_equal "$(step 4 ./primes 99991)" 9592
}

@test "the C++ example lists the primes" {
	build dwm c++ -std=c++11 -O2 -o primes "$EXAMPLES/primes.cpp"
	assert_equal "$(step 4 ./primes 9973)" "$(seq 9973 | factor | awk 'NF == 2 { print $2 }')"
}

@test "C++: a destructor's end cancels the work after break, and fails the run after an exception" {
	for runtime in '' -static-libstdc++; do
		build dwm c++ -std=c++11 $runtime -o unwinding "$PROGRAMS/unwinding.cpp"
		assert_equal "$(step 2 ./unwinding)" $'finished\nfinished'
		run -1 --separate-stderr step 2 ./unwinding throw
		assert_contains "$stderr" 'a C++ exception left a loop unfinished'
		assert_equal "$output" ''
	done
}

@test "the Fortran example counts the primes, with the compiled module" {
	build dwm-fortran gfortran -std=f2018 -O2 -o primes "$EXAMPLES/primes.f90"
	assert_equal "$(step 4 ./primes 99991)" 9592
}

@test "the Python example counts the primes" {
	assert_equal "$(step 4 --mpi=pmix "$PYTHON" "$EXAMPLES/primes.py" 99991)" 9592
}

@test "each language reaches every function of dwm.h" {
	assert_equal "$(api)" "$(nm -D --defined-only -j "$PREFIX/lib/libdwm.so.0" | sort)"
	{
		echo '#include <dwm.h>'
		api | sed 's/.*/auto *use_& = &;/'
		echo 'int main() {}'
	} >all.cpp
	build dwm c++ -std=c++20 -o all all.cpp
	assert_equal "$(nm -D --undefined-only -j "$PREFIX/lib/libdwm_fortran.so" | grep '^dwm_' | sort)" "$(api)"
	assert_equal "$(grep -ohP '(lib\.|")\Kdwm_[a-z_]+\b(?!\{)' "$PYTHONPATH"/dwm/*.py | sort -u)" "$(api)"
}

@test "Fortran: reductions, inclusive bounds, pools, results, cancellation and broadcasts" {
	assert_equal "$(step 4 ./binding everything)" "$all_ok"
	assert_equal "$(step 1 ./binding priorities)" first,second,third,,ok
}

@test "Fortran: a reduction or bound that libdwm could not safely change does not compile" {
	compiles() {
		printf '%s\n' 'use dwm; type(dwm_loop_t) :: loop; type pair; real(8) :: a, b; end type' \
			"real(8) $1 :: x(4); type(pair) $1 :: pairs(4); call loop%$2; end" >check.f90
		build dwm-fortran gfortran -fsyntax-only -Wno-unused-variable check.f90
	}
	compiles ', target' 'reduce(x, DWM_SUM)'
	compiles ', target' 'reduce(pairs(1)%b, DWM_SUM)'
	compiles ', target' 'bound(x(1), DWM_MIN)'
	run ! compiles '' 'reduce(x, DWM_SUM)'
	run ! compiles '' 'bound(x(1), DWM_MIN)'
	run ! compiles ', target' 'reduce(x(::2), DWM_SUM)'
	run ! compiles ', target' 'reduce(pairs%b, DWM_SUM)'
}

@test "Fortran: variables that cannot hold an item or a packet stop the program" {
	local mistake
	for mistake in 'narrow:need integer(int64)' 'huge:must be below huge' \
		'long:a packet has 8 bytes, but next has room for 4' 'short:a packet has 3 bytes'; do
		run -1 step 1 ./binding "${mistake%%:*}"
		assert_contains "$output" "${mistake#*:}"
		assert_lacks "$output" 'went on'
	done
}

@test "Fortran: errors can be returned" {
	run -3 --separate-stderr step 2 ./binding returned
	assert_equal "$(grep -c '^returned: .*dwm_loop_begin' <<<"$output")" 2
}

@test "Python: reductions, pools, results, cancellation, broadcasts and bad arguments, without NumPy" {
	assert_equal "$(python_step 4 everything)" "$all_ok"
	assert_equal "$(python_step 1 alone)" ok
}

@test "Python: NumPy's arrays are reduced, sent and broadcast" {
	assert_equal "$(OPENBLAS_NUM_THREADS=1 python_step 2 arrays)" $'ok\nok'
}

@test "Python: a repeatable loop survives the loss of rank 0, without its half-done packet" {
	run --separate-stderr python_step 4 killed
	assert_contains "$output" 'rank 1 has 19900'
}

# assert_fails TEXT TASKS CASE...
assert_fails() {
	run -1 --separate-stderr python_step "${@:2}"
	assert_contains "$stderr" "$1"
	assert_equal "$output" ''
}

@test "Python: an exception or sys.exit in a packet fails every rank" {
	assert_fails 'ZeroDivisionError: division by zero' 4 leave raise
	assert_fails 'SystemExit(0) left a loop unfinished' 4 leave exit
	assert_fails 'SystemExit(0) left a loop unfinished' 1 leave exit
}

@test "Python: an exception that is caught between for and with fails the run" {
	for how in here helper argument expression passed_on pool; do
		assert_fails 'an exception ended the for statement' 2 caught $how
	done
}

@test "Python: break, return, generator expressions and threads within a packet are no errors" {
	assert_equal "$(python_step 2 orderly)" $'ok\nok'
}

@test "Python: taking items before the earlier ones are done fails the run" {
	assert_fails 'take the items one at a time' 1 ahead list
	assert_fails 'take the items one at a time' 1 ahead sorted
	assert_fails 'was changed after the last packet' 1 ahead late
	assert_fails 'was changed after the last packet' 1 ahead late_array
	assert_fails 'was set from another thread' 1 ahead thread
	assert_fails 'loop.result was called from another thread' 1 ahead result
}

@test "Python: the other ranks fail at once, even if the exception is caught" {
	assert_fails "ZeroDivisionError('division by zero') left a loop unfinished" 4 linger
}

@test "Python: sys.exit outside a loop ends the session in good order" {
	run -0 python_step 4 quits
	assert_equal "$output" "$all_ok"
}

@test "Python: an exception in a gather function fails the run, wherever it comes out" {
	assert_fails 'ZeroDivisionError: division by zero' 4 bad_gather raise
	assert_fails 'ZeroDivisionError: division by zero' 4 bad_gather late
	assert_fails 'dwm.Error: rank 0: the gather function raised ZeroDivisionError' 1 bad_gather caught
	assert_fails 'dwm was called from a gather function' 1 bad_gather call
}

@test "Python: an exception from a signal's handler does not silently cost a result" {
	run -1 --separate-stderr user timeout 60 srun --dwm -N1 -n2 "$PYTHON" "$PROGRAMS/binding.py" signal_in_gather
	assert_contains "$stderr" 'the gather function raised ZeroDivisionError'
	assert_equal "$output" ''
}

@test "Python: libdwm's errors are exceptions" {
	assert_fails 'dwm.Error: dwm_loop_next was given a loop that is not open' 1 stale
	assert_fails dwm_loop_begin 2 disagree
	assert_equal "$(grep -c '^dwm.Error: ' <<<"$stderr")" 2
}

@test "Python: Ctrl-C ends a task that waits in libdwm" {
	spawn in timeout 60 srun --dwm -K -N2 "$PYTHON" "$PROGRAMS/binding.py" wait 2>"$BATS_TEST_TMPDIR/err"
	local srun=$!
	wait_until 30 test -e pid
	wait_until 30 on n2 grep -q '^State:.S' "/proc/$(<pid)/status"
	on n2 kill -INT "$(<pid)"
	wait $srun || true
	assert_contains "$(<"$BATS_TEST_TMPDIR/err")" 'task 1: Interrupt'
}

@test "Python: the package is typed, and loads the libdwm of its own prefix" {
	cp -a "$PREFIX" moved
	local moved=$PWD/moved${PYTHONPATH#"$PREFIX"}
	[ -e "$moved/dwm/py.typed" ]
	run -0 env PYTHONPATH="$moved" "$PYTHON" -c 'import dwm; print(open("/proc/self/maps").read())'
	assert_contains "$output" "$PWD/moved/lib/libdwm.so"
}
