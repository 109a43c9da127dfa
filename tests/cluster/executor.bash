# SPDX-License-Identifier: GPL-2.0-or-later
# For the tests of dwm.Executor.

# Debian's, which has cloudpickle and Dask.
# shellcheck disable=SC2034 # for the tests
PYTHON=/usr/bin/python3 PROMISES=$TOP/tests/cluster/programs/executor.py
PYTHONPATH=$(PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig pkg-config --variable=pythondir dwm)
export PYTHONPATH PYTHONDONTWRITEBYTECODE=1

# Writes stuck.py. Its two calls hold the GIL for good. Each has a child, and all four lock the file "alive".
write_stuck_script() {
	cat >stuck.py <<-'END'
		import ctypes, dwm, fcntl, signal, subprocess, sys
		# A shell ignores it for what it starts in the background.
		signal.signal(signal.SIGINT, signal.default_int_handler)
		def stick(name):
		    alive = open("alive", "a")
		    fcntl.flock(alive, fcntl.LOCK_SH)
		    subprocess.Popen(["sleep", "600"], stdout=alive)
		    open(name, "w").close()
		    while True:
		        ctypes.PyDLL(None).sleep(600)
		pool = dwm.Executor(2)
		calls = [pool.submit(stick, name) for name in "abcd"]
		if sys.argv[1] == "with":
		    with pool:
		        calls[0].result()
		elif sys.argv[1] == "result":
		    calls[0].result()
	END
}
