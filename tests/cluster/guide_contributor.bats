# SPDX-License-Identifier: GPL-2.0-or-later
# Follows docs/guides/contributor.md. Its commands are typed in a checkout, and not on the sandbox's controller.

load helpers
load guide

setup_file() {
	name_cluster
}

setup() {
	export GUIDE=$TOP/docs/guides/contributor.md
	guide_rewrite 'sudo ' ''
	guide_rewrite .build/make "$BUILD/make"
}

typed() {
	bash -c "$1" 3>&-
}

saved() {
	mkdir -p "$(dirname "$1")" && cat >"$1"
}

# What the guide's make command does, but in seconds: the rest of the broker comes from the existing build.
build_example() {
	local sources
	sources=$(sed -n 's/^libservices_la_SOURCES += //p; s/^tests_services_kernel_test_SOURCES = //p' \
		src/services/local.mk tests/services/local.mk | xargs)
	make -s -C "$BUILD/make" -o Makefile -f Makefile -f - example <<-END
		example: ; \$(LIBTOOL) --silent --tag=CC --mode=link \$(CC) -I$PWD/src \$(AM_CPPFLAGS) \$(AM_CFLAGS) \$(fake_flags) \
		-o $PWD/kernel_test \$(addprefix $PWD/,\$(filter %.c,src/broker/services.c $sources)) \$(fake_libraries) \$(LIBS)
	END
}

# has_test COMMAND: the bats command picks exactly one test.
has_test() {
	eval "set -- $1"
	assert_equal "$1 $2 $(grep -c "^@test .*$3" "$4")" 'bats --filter 1'
}

@test "a change is tried on a sandbox" {
	cd "$TOP"
	# contrib/check has run these two.
	guide_instead 'sudo contrib/setup' :
	guide_instead contrib/build :
	guide_instead 'sudo contrib/sandbox *' typed
	guide_run 'Build and try a change'
	assert_equal "$(grep -x 'n[12]' <<<"$GUIDE_OUTPUT" | sort | xargs)" 'n1 n2'
	assert_contains "$GUIDE_OUTPUT" 'dwm: '
	[ ! -e "$STATE" ]
}

@test "one unit test is built and run" {
	cd "$TOP"
	guide_instead '*.build/make*' typed
	guide_instead 'sudo bats *' has_test
	# Only Debian 12 with its own Slurm is given the linters.
	guide_instead contrib/lint :
	guide_run 'Run the tests that matter'
	assert_contains "$GUIDE_OUTPUT" '[  PASSED  ]'
}

@test "the example service compiles, keeps to the layers, and passes its test inside the broker" {
	cd "$BATS_TEST_TMPDIR"
	mkdir -p tests/unit
	cp -r "$TOP/src" .
	cp -r "$TOP/tests/services" tests
	cp "$TOP/tests/unit/unit.h" tests/unit
	guide_rewrite "$BUILD/make/tests/services" .
	guide_instead 'save *' saved
	guide_instead 'git apply *' typed
	guide_instead 'make *' build_example
	guide_instead '.build/make/*' typed
	guide_run 'Write the service'
	guide_run 'Wire the service in'
	guide_run 'Test the service'
	guide_output_matches
	python3 "$TOP/contrib/lib/structure.py" includes src
	assert_equal "$(grep -rhoP '^MESSAGE\w*\(\w+, \K\d+' src | sort | uniq -d)" ''
}

@test "every section with commands is run" {
	guide_is_covered
}
