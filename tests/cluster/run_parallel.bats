# SPDX-License-Identifier: GPL-2.0-or-later
# sdwm run beside GNU parallel, on this machine: each option that they share gives the same output and exit status.
# shellcheck disable=SC2016,SC2086 # commands expand their own variables; a launcher is several words
# shellcheck disable=SC2154 # bats sets stderr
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
	commands=('kill -9 $$' 'echo hi; exit 3' 'echo a  b; echo c >&2' 'echo x >>tries; test $(wc -l <tries) = 2')
	run -2 sdwm run -j1 --joblog ours.log --timeout 60 --retries 2 ::: "${commands[@]}"
	run -1 sdwm run --joblog +ours.log --timeout 1 --retries 2 ::: 'sleep 30'
	rm tries
	run -2 parallel --will-cite -j4 --joblog theirs.log --timeout 60 --retries 2 ::: "${commands[@]}"
	run -1 parallel --will-cite --joblog +theirs.log --timeout 1 --retries 2 ::: 'sleep 30'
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

@test ":::+ and --link pair the sources" {
	printf '%s\n' 1 2 3 >in
	printf '%s\n' x y >xy
	same_as_parallel --dry-run echo ::: a b :::+ 1 2 ::: x y :::+ X Y Z
	assert_contains "$(<ours.err)" 'only the first 2 of each are used'
	same_as_parallel --dry-run echo :::: - ::::+ xy xy
	assert_contains "$(<ours.err)" 'only the first 2 of each are used'
	same_as_parallel --dry-run --link echo ::: a b c :::+ 1 2 ::: w x y z
	same_as_parallel --xapply --tag -k --header : echo {m} {n} ::: n 1 2 3 ::: m 'a b'
	printf '%s\n' a,b c,d >table
	same_as_parallel --dry-run --colsep , echo {3} {2} :::: table ::::+ xy
	assert_equal "$(<ours.err)" ''
}

@test "a blank line never shifts the pairs" {
	printf '\xef\xbb\xbfx\r\ny\r\n\r\n' >saved
	assert_equal "$(sdwm run --dry-run echo ::: a b ::::+ saved 2>&1)" $'echo a x\necho b y'
	printf '%s\n' 'My table' '' n x y >titled
	assert_equal "$(sdwm run --dry-run --header : echo {m} {n} ::: m a b ::::+ titled 2>&1)" $'echo a x\necho b y'
	printf '%s\n' x '' z >gap
	for sources in '::: a b c ::::+ gap' ':::: gap :::+ a b c'; do
		run -255 sdwm run touch $sources
		assert_contains "$output" 'gap:2: this line has no argument'
	done
	[ ! -e a ]
}

@test "-N and -n give a command several arguments" {
	same_as_parallel --dry-run -N2 echo {2} {1} {3} {} {#} {1}x{.}y '"<{}>"x' ::: a.x b d
	same_as_parallel -N2 --tagstring 'x{}y' 'printf "[%s]" x{}y ; echo' ::: a 'b;c' d
	same_as_parallel --dry-run -n3 echo x{}y {4} ::: a b c ::: 1 2
	same_as_parallel --dry-run -N0 echo x{}y {#} ::: a b
	printf '%s\n' a,b c,d e,f g,h >in
	same_as_parallel -N2 --tag --header : --colsep , echo {a} {3}
	# Here parallel would run the second argument.
	assert_equal "$(sdwm run -N2 'echo {}; echo end' ::: a false)" $'a false\nend'
	assert_equal "$(sdwm run -N2 'sh -c "printf [%s] {}"' ::: 'a;b' '$c')" '[a;b][$c]'
}

@test "-N waits for a stream's arguments, and resumes by its commands" {
	mkfifo list
	sdwm run -N2 --joblog log echo <list >out 3>&- &
	{ printf '%s\n' a b c && wait_until 30 has_lines 1 out && echo d; } >list
	wait $!
	assert_equal "$(<out)" $'a b\nc d'
	assert_equal "$(parallel --will-cite -N2 --joblog log --resume echo ::: a b c d e)" e
	assert_equal "$(sdwm run -k -N2 --joblog log --resume echo ::: a b c d e f g)" "$(printf '%s\n' 'e f' g)"
}

@test "-v, --line-buffer and -u print the same bytes" {
	same_as_parallel -v --tag --retries 2 'echo {}; test {} = a' ::: a 'b c'
	same_as_parallel -v -k -j2 'test {} = b && touch b || until [ -e b ]; do sleep 0.05; done' ::: a b
	same_as_parallel -v --lb --tag 'printf "1\r2\n%s\n" {}' ::: a b
	same_as_parallel -v -u --tag --retries 2 'printf {}; false' ::: a
	same_as_parallel -v --dry-run echo ::: a
	sdwm run -v --lb --joblog ours.log echo ::: a
	parallel --will-cite -v --lb --joblog theirs.log echo ::: a
	diff <(timeless theirs.log) <(timeless ours.log)
}

@test "a template in --results" {
	for tool in 'sdwm run' 'parallel --will-cite'; do
		$tool -v --results "${tool%% *}/{.}" 'echo {}; echo {#} >&2' ::: 'a $(b).c' d/e
		$tool --header : --results "${tool%% *}/{n}-{#}/" echo {n} ::: n 1 1
		$tool -N2 --results "${tool%% *}/pairs" echo ::: a b c
	done
	diff -r parallel sdwm
	[ -s 'sdwm/a $(b)' ]
}

@test "no argument makes a template escape or collide" {
	refuses() {
		run -255 sdwm run "$2" "$3" touch ran ::: "${@:4}"
		assert_contains "$output" "$1"
	}
	for option in --results --wd; do
		refuses 'leads out of its folder' $option 'out/{}' a ../b
		refuses 'leads out of its folder' $option '{1}/.{2}' a ::: .
		refuses 'an argument is empty' $option "{}$PWD/out" ''
		refuses 'too long' $option 'out/{}' "$(printf %0300d 1)"
		refuses '{%} is not supported' $option 'out/{%}' a
	done
	refuses 'would overwrite' --results 'out/{/}' x/a y/a
	refuses 'would overwrite' --results 'out/{}' a a.err
	refuses 'would overwrite' --results '{}.out' a "$PWD/x/..//a"
	assert_equal "$(ls)" ''
	mkdir in
	(cd in && sdwm run --results '{.}.out' echo ::: ../a.txt)
	assert_equal "$(<a.out)" ../a.txt
}

@test "--tmpdir" {
	mkdir room
	same_as_parallel --tmpdir room 'cd $TMPDIR && pwd -P; :' ::: a
	assert_equal "$(TMPDIR=/nowhere sdwm run --tmpdir room head -c 5000000 ::: /dev/zero | wc -c)" 5000000
	run -255 sdwm run --tmpdir missing touch ::: ran
	assert_contains "$output" 'in missing: No such file'
	[ ! -e ran ]
}

@test "--delay" {
	same_as_parallel --delay 0.05s -k -j2 --retries 2 'echo {}; false' ::: a b
	# No stall can let the second start.
	sdwm run -j2 --delay 1h --joblog log touch ::: a b 2>err 3>&- &
	wait_until 30 has_lines 2 log
	kill $!
	wait $! || true
	assert_contains "$(<err)" '1 of the commands undone'
	[ ! -e b ]
}

@test "--retry-failed runs what failed in the log of either" {
	for tool in 'sdwm run' 'parallel --will-cite'; do
		rm -f ./*.log mended
		run -2 $tool -j1 --joblog ours.log 'echo {} $PARALLEL_SEQ; test {} = b -o {} = a -a -e mended' ::: a b 'c d'
		cp ours.log theirs.log
		touch mended
		run -1 --separate-stderr parallel --will-cite -k -j1 --tag --joblog theirs.log --retry-failed
		theirs=$output
		run -1 --separate-stderr sdwm run -k -j1 --tag --joblog ours.log --retry-failed
		assert_equal "$output" "$theirs"
		diff <(timeless theirs.log) <(timeless ours.log)
	done
	same_as_parallel --joblog ours.log --retry-failed --dry-run
	assert_equal "$(wc -l <ours.out)" 1
}

@test "--retry-failed runs whole commands only, and says what it leaves out" {
	command=$'printf "%s\t|" a\ntest -e mended'
	run -1 sdwm run --joblog log --retry-failed ::: "$command"
	head -c -5 log >torn
	run -255 sdwm run --joblog torn --retry-failed
	assert_contains "$output" 'torn:2: the last line has no end'
	{ head -n1 log && printf '1\t:\t1\t1\t0\t0\t1\t0\t"touch ""a b"""\n'; } >saved
	run -255 sdwm run --joblog saved --retry-failed
	assert_contains "$output" "saved:2: the command is in a spreadsheet's quotes"
	for option in --results --wd -c; do
		run -255 sdwm run --joblog log --retry-failed $option {1}
		assert_contains "$output" 'a joblog has no '
	done
	run -255 sdwm run --joblog missing --retry-failed
	assert_contains "$output" 'cannot read missing'
	sed -i 's/$/\r/; 2s/^1/3/' log
	touch mended
	run -0 --separate-stderr sdwm run --joblog log --retry-failed touch ::: ran
	assert_equal "$output" $'a\t|'
	assert_contains "$stderr" 'log lacks 2 of the commands'
	assert_contains "$stderr" 'takes its commands from log alone'
	run -0 sdwm run --joblog log --retry-failed
	assert_contains "$output" 'the joblog has no failed command'
	[ ! -e ran ]
}

@test "\$PARALLEL holds options, also for a run within a command" {
	PARALLEL=$'--tagstring "a {}"\n -v' same_as_parallel echo ::: x
	PARALLEL='--tagstring no' same_as_parallel --tagstring yes echo ::: x
	PARALLEL=--shuf same_as_parallel --plain echo ::: x
	PARALLEL=--tag same_as_parallel 'sdwm run echo ::: {}{}; sdwm run --plain echo ::: {}' ::: x
	assert_equal "$(<ours.out)" $'x\txx\txx\nx\tx'
	for value in --shuf '-j many' 8 "--tagstring 'a" '-S n1'; do
		PARALLEL=$value run -255 sdwm run echo ::: a
		assert_contains "$output" 'in the variable PARALLEL'
	done
	PARALLEL=--tag run -255 sdwm run --shuf echo ::: a
	assert_lacks "$output" PARALLEL
}

@test "every other option of parallel's is refused by name" {
	for option in --pipe --shuf --xargs -X -m; do
		run -255 sdwm run $option 1 echo ::: a
		assert_contains "$output" "the option $option is not supported"
	done
	for option in --sshloginfile --slf -S --sshlogin --env; do
		run -255 sdwm run $option x echo ::: a
		assert_contains "$output" "drop $option and its value"
	done
	run -255 sdwm run --lb --speculate echo ::: a
	assert_contains "$output" 'both copies'
	run -255 sdwm run echo '{= s/a/b/ =}' ::: a
	assert_contains "$output" 'Perl expressions'
}

@test "a syntax error is worded as the shell does for the command alone" {
	local command='echo a; fi'
	run -1 sdwm run ::: "$command"
	assert_equal "$(grep -v ^sdwm: <<<"$output")" "$(bash -c "$command" 2>&1)"
}
