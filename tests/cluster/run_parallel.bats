# SPDX-License-Identifier: GPL-2.0-or-later
# sdwm run beside GNU parallel, on this machine: each option that they share gives the same output and exit status.
# shellcheck disable=SC2016,SC2086 # commands expand their own variables; a launcher is several words
# shellcheck disable=SC1003,SC1083 # backslashes and braces are the subject

load helpers
load run_here

# same_as_parallel ARG...: with the file "in" as standard input, if there is one.
same_as_parallel() {
	local ours=0 theirs=0
	touch in
	sdwm run -j1 "$@" <in >ours.out 2>ours.err || ours=$?
	parallel --will-cite -j1 "$@" <in >theirs.out 2>theirs.err || theirs=$?
	diff theirs.out ours.out
	assert_equal "$ours" "$theirs"
	[ -s ours.out ] || ((ours != 0))
}

# The columns of a joblog that do not depend on the time.
timeless() {
	cut -f1,2,5- "$1"
}

@test "replacement strings and quoting" {
	same_as_parallel --dry-run echo {} {.} {/} {//} {/.} {#} ::: a/b.c/d.tar.gz /x .rc a/ a/b/ "it's" "'" '' é a=b / a//b x. \
		'a b;$(id)' '*' '"' '\' '~' -n
	same_as_parallel -I @ echo @ {} ::: a
	same_as_parallel -q printf '%s|' 'a {} b' '$x' ::: 'c d'
	same_as_parallel 'echo $(({%} - 1)) $PARALLEL_SEQ' ::: a b
	same_as_parallel {} x ::: echo 'echo y'
}

@test "an argument in the script of a second shell" {
	same_as_parallel 'bash -c "printf [%s] {}"' ::: 'a;touch hit' 'a b' '' '*'
	same_as_parallel 'eval "printf [%s] {}"' ::: 'a;touch hit' 'a b'
	same_as_parallel eval printf '[%s]' {} ::: 'a b'
	same_as_parallel bash -c {} ::: 'echo a; echo b'
	same_as_parallel --dry-run 'bash -c "echo {} {.}"; sh -c '\''echo {/}'\' ::: d/a.txt
	[ ! -e hit ]
}

@test "sources and their products" {
	printf '%s\n' 1 '2 3' >in
	printf '%s\n' x y >xy
	same_as_parallel echo
	same_as_parallel --dry-run echo {3} {1} {-1} {2.} {} ::: a b :::: xy ::: c.d e
	same_as_parallel echo :::: xy - xy
	same_as_parallel -a xy echo ::: 1 2
	same_as_parallel ::: 'echo a' 'echo b' ::: c
	printf 'echo a\necho b' >in
	same_as_parallel
	printf 'a\nb\0c\0\0d' >in
	same_as_parallel -0 printf '[%s]'
	printf 'a_b_' >in
	same_as_parallel -d _ echo
}

@test "columns" {
	printf '%s\n' 'a, b ,,c d' 'e,f,g,h' >in
	same_as_parallel --colsep , --dry-run echo {4} {2} {3} {5} {}
	printf 'a  b\tc\n' >in
	same_as_parallel --colsep '\s+' echo {3} {1}
	same_as_parallel --colsep '\t' echo {2}
	printf 'name\tfile\nA\td/a.txt\n' >in
	same_as_parallel --header : echo {file/.} {name} {1} "'{other}'"
	same_as_parallel --header : echo {b} {a} ::: a 1 2 ::: b 3
	printf '%s\n' 'x,y' '"a,""b""",c' '"two' 'lines",d' >in
	same_as_parallel --csv --header : printf "'[%s]'" {y} {x}
}

@test "tags" {
	same_as_parallel --tag 'printf "%s\n\n%s\n" {} x' ::: 'a b' ::: c d
	same_as_parallel --tagstring '{/}\t{#}' echo ::: d/a
}

@test "--results" {
	for tool in 'sdwm run' 'parallel --will-cite'; do
		$tool --results "${tool%% *}/plain" 'echo {1}; echo {2} >&2' ::: a.b 'c d' ::: x >"${tool%% *}.out"
		$tool --results "${tool%% *}/named" --header : echo {n} {m} ::: n 1 ::: m 2
	done
	diff -r parallel sdwm
	cmp parallel.out sdwm.out
	# Versions of parallel differ in these.
	sdwm run --results odd echo ::: a/b 'c\d'
	assert_equal "$(cat 'odd/1/a\_b/stdout' 'odd/1/c\\d/stdout')" $'a/b\nc\\d'
}

@test "exit statuses and --halt" {
	same_as_parallel exit ::: 1 0 2
	for rule in never now,fail=1 soon,fail=2 now,success=1 now,success=2 soon,done=2 now,done=1 soon,fail=40% 1 2; do
		same_as_parallel --halt $rule 'echo {}; exit {}' ::: 5 0 7 0 9
	done
	same_as_parallel --halt now,success=1 exit ::: 5 7
	same_as_parallel --halt now,fail=1 ::: 'kill -9 $$'
}

@test "the joblog, with --retries and --timeout" {
	commands=('sleep 30' 'kill -9 $$' 'echo hi; exit 3' 'echo a  b; echo c >&2' 'echo x >>tries; test $(wc -l <tries) = 2')
	run -3 sdwm run -j1 --joblog ours.log --timeout 1 --retries 2 ::: "${commands[@]}"
	rm tries
	run -3 parallel --will-cite -j5 --joblog theirs.log --timeout 1 --retries 2 ::: "${commands[@]}"
	# Newer versions of parallel give a signal in Exitval too.
	diff <(timeless theirs.log | sed 's/\t137\t9\t/\t0\t9\t/' | sort) <(timeless ours.log | sort)
	assert_equal "$(grep -cP '^\d\t:\t\d{10}\.\d{3}\t[ \d]{6}\.\d{3}\t' ours.log)" 5
}

@test "each resumes from the other's log" {
	for pair in 'sdwm run/parallel --will-cite' 'parallel --will-cite/sdwm run'; do
		rm -f log
		run -1 ${pair%/*} -j1 --joblog log 'echo {}; test {} != "b c"' ::: a 'b c'
		assert_equal "$(${pair#*/} --joblog log --resume 'echo {}; test {} != "b c"' ::: a 'b c' d 2>/dev/null)" d
		run -1 --separate-stderr ${pair#*/} --joblog log --resume-failed 'echo {}; test {} != "b c"' ::: a 'b c' d
		assert_equal "$output" 'b c'
	done
}

@test "every other option of parallel's is refused by name" {
	for option in --pipe --line-buffer --ungroup --delay --sshlogin --workdir --link --shuf --xargs -X -m -N -n -u -S; do
		run -255 sdwm run $option 1 echo ::: a
		assert_contains "$output" "the option $option is not supported"
	done
	run -255 sdwm run echo ::: a :::+ b
	assert_contains "$output" ':::+ is not supported'
	run -255 sdwm run echo '{= s/a/b/ =}' ::: a
	assert_contains "$output" 'Perl expressions'
}

@test "a syntax error is worded as the shell does for the command alone" {
	local command='echo a; fi'
	run -1 sdwm run ::: "$command"
	assert_equal "$(grep -v ^sdwm: <<<"$output")" "$(bash -c "$command" 2>&1)"
}
