# SPDX-License-Identifier: GPL-2.0-or-later
# The installed man pages, completion and example dwm.conf keep up with the programs. No cluster is needed.

load helpers

setup() {
	PATH=$PREFIX/bin:$PATH
	EXAMPLE=$PREFIX/share/slurm-dwm/dwm.conf.example
	subcommands=$(sdwm --help | grep -oP '^  \K[a-z]+(?=  )')
	# shellcheck source=contrib/packaging/completion/sdwm
	. "$PREFIX/share/bash-completion/completions/sdwm"
}

# page NAME.SECTION: as a reader sees it, with no line broken.
page() {
	mandoc -Tascii -Owidth=500 "$PREFIX/share/man/man${1##*.}/$1" | sed 's/.\x08//g'
}

# assert_names WHERE TEXT WORDS: TEXT has each of the WORDS, of which there must be some.
assert_names() {
	local word missing=''
	[ -n "$3" ] || fail "found nothing to look for in $1" || return
	for word in $3; do
		grep -qP "(?<![\w-])\Q$word\E(?![\w-])" <<<"$2" || missing+=" $word"
	done
	[ -z "$missing" ] || fail "$1 lacks$missing"
}

# completions WORD...: of the last one.
completions() {
	COMP_WORDS=(sdwm "$@") COMP_CWORD=$#
	_sdwm
	echo "${COMPREPLY[*]}"
}

@test "the man pages are well formed, and have no path left to fill in" {
	mandoc -Tlint -Wwarning "$PREFIX"/share/man/man?/*
	run -1 grep -rE '@[a-z]+@' "$PREFIX"/share/{man,slurm-dwm}
}

@test "a mistyped subcommand is named in a message too short to scroll away" {
	run -2 sdwm node
	assert_equal "$output" $'sdwm: there is no subcommand "node"\nsdwm --help lists the subcommands.'
}

@test "sdwm.1 and the completion have each subcommand, with the options of its --help" {
	assert_names "the completion" "$(completions '')" "$subcommands"
	for name in $subcommands; do
		section=$(page sdwm.1 | sed -nE "/^   sdwm $name$/,/^( {3})?[^ ]/p")
		help=$(sdwm "$name" --help)
		# An example may have options of other programs.
		options=$(grep -oP '^(usage:.*| +\K-.*?(?=  |$))' <<<"$help" | grep -oP '(?<![\w-])--?[a-zA-Z0][a-z-]*' || true)
		assert_names "sdwm.1, under $name," "$section" "$name $options"
		assert_names "the completion of $name" "$(completions "$name" -)" "--help $(grep -e ^-- <<<"$options" || true)"
	done
}

@test "each --help gives the usage, an example, and where to read more" {
	for name in '' $subcommands; do
		run -0 sdwm ${name:+"$name"} --help
		assert_contains "${lines[0]}" "usage: sdwm $name"
		assert_contains "$output" Example
		assert_contains "$output" 'man sdwm'
	done
}

@test "sdwm.1 also has the options that --help leaves out, but for those between sdwm's own processes" {
	options=$(grep -rohP '\{"\K[a-z-]+(?=", ([012]|\w+_argument), NULL)' "$TOP/src/sdwm" |
		grep -vx -e worker-of -e receive-from | sed 's/^/--/')
	assert_names sdwm.1 "$(page sdwm.1)" "$options"
}

@test "the completion narrows to what is typed, also after an equals sign" {
	assert_equal "$(completions b)" 'bcast bench'
	assert_equal "$(completions run --resu)" '--results --resume --resume-failed'
	assert_equal "$(completions report --format = h)" html
	assert_equal "$(completions report --format =)" 'text json html'
	assert_equal "$(completions nodes --sort = -l)" -load
	assert_equal "$(completions nodes --sort load,n)" load,name
	assert_equal "$(completions run file)" ''
}

@test "spank_dwm.8 has each flag" {
	assert_names spank_dwm.8 "$(page spank_dwm.8)" \
		"$(grep -rohP '^ *\{"\Kdwm[a-z-]*(?=",)' "$TOP/src/plugins/spank_dwm" | sed 's/^/--/')"
}

@test "dwm.3 declares and describes each function, and has each constant" {
	functions=$(nm -D --defined-only "$PREFIX/lib/libdwm.so.0" | grep -o 'dwm_\w*')
	assert_names "the synopsis" "$(page dwm.3 | sed -n '/^SYNOPSIS/,/^DESCRIPTION/p')" "$functions"
	assert_names "the description" "$(page dwm.3 | sed -n '/^DESCRIPTION/,/^EXAMPLES/p')" \
		"$functions $(grep -oP '\bDWM_(?!H\b)\w+' "$PREFIX/include/dwm.h")"
}

@test "dwm.conf.5 and the example have each setting" {
	settings=$(grep -rohP 'strcasecmp\(key, "\K\w+' "$TOP/src/conf/conf.c")
	assert_contains "$settings" DefaultPolicy
	assert_names dwm.conf.5 "$(page dwm.conf.5)" "$settings"
	assert_names "the example" "$(grep '^#[A-Z]' "$EXAMPLE")" "$settings"
}

@test "the example sets nothing as it is, and parses when it is uncommented" {
	run -1 grep '^[^#]' "$EXAMPLE"
	cd "$BATS_TEST_TMPDIR"
	printf '%s\n' 'SwitchName=main Nodes=n[1-2]' 'SwitchName=annex Nodes=n3' 'SwitchName=top Switches=main,annex' >topology.conf
	sed -E 's/^#([A-Z])/\1/' "$EXAMPLE" >dwm.conf
	sdwm model --topology topology.conf --conf dwm.conf
	sed -i 's/^Port=/Prot=/' dwm.conf
	run -1 sdwm model --topology topology.conf --conf dwm.conf
	assert_contains "$output" Prot=
}
