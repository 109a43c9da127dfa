# SPDX-License-Identifier: GPL-2.0-or-later
# sdwm run's input and output, on this machine.
# shellcheck disable=SC2016,SC2154 # commands expand their own variables; bats sets stderr
# shellcheck disable=SC1003,SC1083 # backslashes and braces are the subject

load helpers
load run_here

# list_gives LIST OUTPUT: both are for printf.
list_gives() {
	# shellcheck disable=SC2059
	printf "$1" >list && sdwm run -k list >out && printf "$2" | cmp - out
}

@test "a list from any editor runs the same" {
	list_gives 'echo a\necho b\necho c' 'a\nb\nc\n'
	list_gives 'echo a\recho b\r' 'a\nb\n'
	list_gives "# a comment\n\n \t\necho 'a # b'\n" 'a # b\n'
	list_gives '\357\273\277touch a\r\n\r\ntouch b\r\n' ''
	assert_equal "$(echo ?)" "a b"
	assert_equal "$(printf '\357\273\277x,y\r\n\r\n1,2\r\n' | sdwm run --csv --header : echo {X} {y})" "1 2"
}

@test "a line may hold 1 MiB, and a longer one refuses the list" {
	for bytes in 200000 $((1048576 - 5)); do
		long=$(head -c $bytes /dev/zero | tr '\0' x)
		list_gives "echo a\necho $long\necho b\n" "a\n$long\nb\n"
	done
	{ echo 'touch too-early' && head -c 1048577 /dev/zero | tr '\0' x; } >list
	run -255 sdwm run list
	assert_contains "$output" 'list:2: line is over 1 MiB'
	run -255 sdwm run - </dev/zero
	[ ! -e too-early ]
}

@test "a bad list or table is refused, with its line and the cause" {
	refused() {
		# shellcheck disable=SC2059
		run -255 sdwm run "${@:3}" < <(printf "$2")
		assert_contains "$output" "$1"
	}
	refused 'standard input:2: line has a NUL byte' 'true\nrm -r a\0/b\n' -
	refused 'standard input:2: a quote is never closed' 'a,b\n"c,d\ne\n' --csv echo
	refused "add --colsep ';'" 'name;size\na;1\n' --csv --header : echo {size}
	refused "add --colsep ','" 'name,size\na,1\n' --header : echo {size}
	refused 'starts with "name", has no column {size}' 'name,bytes\na,1\n' --csv --header : echo {size}
	assert_equal "$(sdwm run --header : "echo {a} \${PARALLEL_SEQ} | awk '{print}'" ::: a b)" "b 1"
	refused "add --colsep '\\t'" 'a\tb\n' --colsep , echo {2}
	refused 'standard input:3: the row has 1 columns, but the header has 2' 'a,b\n1,2\n3\n' --csv --header : echo {b}
	assert_equal "$(printf 'a,b\n1,2\n,\n' | sdwm run --csv --header : echo x{b})" x2
	refused 'but not \b' '' --colsep '\b' echo
	assert_equal "$(echo 'sam1 bs,c7d' | sdwm run --colsep '[\s,]+|\d' echo {1}/{3}/{4}/{5})" sam/bs/c/d
	refused 'cannot read missing.txt' '' missing.txt
	refused 'cannot read .: Is a directory' '' echo :::: .
	refused '--timeout takes a time' '' --timeout 200% true
	refused 'over a billion' '' echo ::: {1..2000} ::: {1..2000} ::: {1..2000}
}

@test "an argument stays one literal word, however the template quotes it" {
	for argument in "a b;\$(touch hit)'" '`touch hit`"\' $'two\nlines' "\\'; touch hit; #" '' '-n *'; do
		for template in 'printf %s {}' 'printf %s "{}"' "printf %s '{}'" 'printf %s \{}' 'x=`printf %s {}`; printf %s "$x"' \
			'printf %s "$(printf %s "{}")"' '/usr/bin/printf %s {}'; do
			sdwm run "$template" ::: "$argument" >out
			assert_equal "$template $(<out)" "$template $argument"
		done
	done
	[ ! -e hit ]
}

@test "comments and \$'...' do not confuse that, and where no quotes would hold the argument is refused" {
	argument="a b;\$(touch hit)'"
	for template in $'# don\'t\nprintf %s {} # {}' ": \$'it\\'s'; printf %s {}" "printf %s \$'{}'" 'cat <<<{}' \
		': ${#HOME} $((1 << 2)) a#b; printf %s {}' 'case x in x) printf %s {};; esac'; do
		assert_equal "$template $(sdwm run "$template" ::: "$argument")" "$template $argument"
	done
	for template in $'cat <<E\n{}\nE' 'echo "${X:-{}}"' 'echo $(( {} ))' 'echo "$(case x in x) echo {};; esac)"'; do
		run -255 sdwm run "$template" ::: "$argument"
		assert_contains "$output" 'this argument needs quotes'
		assert_equal "$(sdwm run "$template" ::: 7)" 7
	done
	[ ! -e hit ]
}

@test "a command line that would run nothing says so" {
	echo true >list
	run -255 sdwm run list --joblog log </dev/null
	assert_contains "$output" '--joblog follows the list list'
	run -255 sdwm run echo :: a b </dev/null
	assert_contains "$output" 'nothing to run'
	assert_contains "$(: | sdwm run echo 2>&1)" 'the list is empty'
}

@test "what reads a command's >(...) may finish" {
	sdwm run 'echo {} | tee >(sleep 0.5; cat >copy) >/dev/null' ::: a
	assert_equal "$(<copy)" a
}

@test "-j keeps to the limit on open files" {
	assert_equal "$(ulimit -n 128 && sdwm run -j0 echo ::: {1..100} | wc -l)" 100
	run -255 bash -c 'ulimit -n 128 && sdwm run -j100 echo ::: {1..100}'
	assert_contains "$output" 'given ulimit -Hn'
}

@test "no argument leads --results out of its folder, or into another's" {
	long=$(printf 'x%.0s' {1..300})
	sdwm run --results r echo ::: .. ../.. '' "${long}a" "${long}b"
	assert_equal "$(find . -name stdout | grep -c '^./r/1/[^/]*/stdout$')" 5
}

@test "work starts before the list ends, and an endless list can be halted" {
	{
		echo 'touch first'
		wait_until 20 test -e first
		echo 'echo second'
	} | sdwm run >out
	assert_equal "$(<out)" second
	run -0 bash -c 'yes true | sdwm run --halt now,success=10'
}

@test "with no list and a terminal it gives a hint" {
	for words in '' echo; do
		run -255 timeout 20 script -qec "sdwm run $words" /dev/null
		assert_contains "$output" 'nothing to run: give a FILE'
	done
}

@test "a script that could be the list or the command is not guessed at" {
	echo 'echo "got $1"' >job.sh
	chmod +x job.sh
	run -255 sdwm run ./job.sh <<<a
	assert_contains "$output" 'could be the list or the command'
	assert_equal "$(sdwm run ./job.sh {} <<<a)" "got a"
}

@test "commands get the user's shell, functions, environment and folder, and no input" {
	date() { echo "not the program: $1"; }
	export -f date
	printf 'echo script\n' >plain && chmod +x plain
	assert_equal "$(X=1 sdwm run -k ::: 'date now' '[[ $X = 1 ]] && pwd' cat ./plain <<<input | xargs)" \
		"not the program: now $PWD script"
	run -1 sdwm run ::: no-such-program
	assert_contains "$output" 'exit status 127'
}

@test "-j sets how many run at once, and {%} numbers their slots" {
	sdwm run -j5 'touch slot.{%}; until [ $(ls slot.* | wc -l) = 5 ]; do sleep 0.05; done; : {}' ::: {1..12}
	assert_equal "$(echo slot.*)" "slot.1 slot.2 slot.3 slot.4 slot.5"
}

@test "--keep-order holds later output back, byte for byte" {
	head -c 3000000 /dev/urandom >noise
	sdwm run -j3 -k ::: 'until [ -e last ]; do sleep 0.05; done; echo first' 'cat noise' true 'cat noise' 'cat noise; touch last' >out
	cat <(echo first) noise noise noise | cmp - out
}

@test "a gigabyte of output for a slow reader fits a small memory" {
	[ -n "${DWM_SANITIZED:-}" ] || ulimit -v 150000
	assert_equal "$(sdwm run -j2 'head -c {} /dev/zero' ::: 700M 200M 124M | { sleep 1 && wc -c; })" $((1 << 30))
}

@test "progress is a bar on a terminal, plain lines on request, and else absent" {
	run -0 env TERM=xterm script -qec 'sdwm run -j1 sleep ::: 0.4 0.4 0.4 0.4' /dev/null
	[[ $output =~ \[#+\.+\]\ [1-3]\ of\ 4\ done,\ about\ [0-9]+\ s\ left ]]
	run -0 sdwm run -j1 --progress sleep ::: 0.1 2.5
	[[ $output =~ ^sdwm:\ [01]\ of\ 2\ done.*2\ done\ in ]]
	assert_lacks "$output" $'\r'
	assert_equal "$(sdwm run sleep ::: 0.7 2>&1)" ""
}

@test "a command's text cannot drive the terminal through a message" {
	run -1 sdwm run false ::: $'\e[2J\nsdwm: forged'
	assert_lacks "$output" $'\e'
	assert_equal "${#lines[@]}" 2
}
