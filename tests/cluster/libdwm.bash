# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of libdwm share.

# build_programs NAME...: from programs/NAME.c, as a user builds them.
build_programs() {
	local name
	for name; do
		cc -O2 -o "$name" "$BATS_TEST_DIRNAME/programs/$name.c" -I"$PREFIX/include" -L"$PREFIX/lib" -ldwm \
			-Wl,-rpath,"$PREFIX/lib"
	done
}

# step OPTION... PROGRAM...: a step with brokers and no report. A hang fails the test.
step() {
	user timeout -k 5 $((60 * ${DWM_PATIENCE:-1})) srun --dwm-report=none "$@"
}
