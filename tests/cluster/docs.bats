# SPDX-License-Identifier: GPL-2.0-or-later
# The manual points only at pages, headings, files and functions that exist. No cluster is needed.
# shellcheck disable=SC2016 # the backquotes are Markdown

load helpers

manual() {
	python3 "$TOP/contrib/lib/manual.py" "$@"
}

@test "every relative link and anchor resolves" {
	manual "$TOP" links
}

@test "every page can be reached from the README" {
	manual "$TOP" reach
}

@test "every page that the code names exists" {
	manual "$TOP" mentions
}

@test "every path, function and test that the contributor's guide names exists" {
	manual "$TOP" names
}

@test "each kind of fault is found, and nothing else" {
	local d=docs # keeps these made-up pages from the check of this file
	cd "$BATS_TEST_TMPDIR"
	mkdir -p $d/guides src
	printf '%s\n' "[a]($d/a.md#whats-sdwm-run) [again]($d/a.md#notes-1) [web](https://example.org/x.md) \`f[i](x)\`" \
		"[no page]($d/gone.md)" "[in a block]($d/a.md#comment)" >README.md
	printf '%s\n' "# What's \`sdwm run\`?" '## Notes' '## Notes' '```sh' '# comment' '[x](nowhere.md)' '```' \
		'[guide](guides/contributor.md) [here](#notes) [not here](#other)' >$d/a.md
	echo '[itself](island.md)' >$d/island.md
	printf '%s\n' '1. `real()` in `src/a.c` calls `called()`.' '2. `real()` is tested by `no.bats` and `no_test`.' '' \
		'See `src/b.c`.' >$d/guides/contributor.md
	printf '%s\n' "// See $d/a.md and $d/old.md." 'int real(void)' '{' '    return called();' '}' >src/a.c
	run -1 manual .
	assert_equal "$output" "README.md:2: there is no $d/gone.md
README.md:3: $d/a.md has no heading for #comment
$d/a.md:8: $d/a.md has no heading for #other
$d/island.md: no chain of links leads here from README.md
src/a.c:1: there is no $d/old.md
$d/guides/contributor.md:1: no file that is named here defines called()
$d/guides/contributor.md:2: there is no tests/cluster/no.bats
$d/guides/contributor.md:2: there is no tests/*/no_test.c
$d/guides/contributor.md:2: no file that is named here defines real()
$d/guides/contributor.md:4: there is no src/b.c"
}
