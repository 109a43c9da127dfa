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
	refused "add --colsep ';'" 'name;size\na;1\n' --csv --colsep , --header : echo {size}
	refused "add --colsep ','" 'name,size\na,1\n' --header : echo {2}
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

# Each would split, expand or run something if a shell read it as code.
HOSTILE=("a b;\$(touch hit)'" '`touch hit`"\' $'two\nlines' "\\'; touch hit; #" '' '-n *' 'x ~ !! {a,b} é' 'a=1,b')

# all_stay_text ARG...: the command that these give prints its argument in brackets.
all_stay_text() {
	assert_equal "$* $(sdwm run -k "$@" ::: "${HOSTILE[@]}" 2>&1)" "$* $(printf '[%s]' "${HOSTILE[@]}")"
	[ ! -e hit ]
}

@test "an argument stays text in the script of a second shell, however that is quoted" {
	printf '#!/bin/sh\nprintf "[%%s]" "$@"\n' >show && chmod +x show
	while IFS= read -r template <&4; do
		all_stay_text "$template"
	done 4<<-'END'
		bash -c "./show {}"
		bash -c './show {}'
		bash -c $'true\n./show \'{}\''
		bash -c $'./show \x22{}\042'
		bash -c ./show\ {}
		bash -c './show '{}
		bash -c "./sh"'ow "'{}\"
		bash -c "./show '{}'"
		bash -c "./show \"{}\""
		bash -c './show "{1}"'
		bash -c "./show \$'{}'"
		bash -c 'x=$(printf %s {}); ./show "$x"'
		bash -c 'x="`printf %s {}`"; ./show "$x"'
		bash -c $'# don\'t\n./show {}'
		bash -c "cd '$(pwd)' && cd $PWD && ./show {}"
		bash -c 'bash -c "./show {}"'
		sh -c "sh -c 'sh -c \"./show {}\"'"
		printf %s "$(sh -c "./show {}")"
		printf %s "`sh -c \"./show {}\"`"
		x=`sh -c "./show \\"{}\\""`; printf %s "$x"
		true && (if true; then X=1 sh 2>/dev/null -c './show {}' 2>&1; fi) | cat
	END
	all_stay_text -q bash -c './show {}'
	all_stay_text -q sh -c "./show '{}'"
	all_stay_text -I @ 'sh -c "./show @"'
	assert_equal "$(sdwm run --header : 'sh -c "./show {x.} {y/}"' ::: x 'a;b.c' ::: y 'd/e f')" '[a;b][e f]'
	assert_equal "$(sdwm run "{1} -c './show {2}'" ::: bash sh ::: 'a b')" '[a b][a b]'
	assert_equal "$(sdwm run "bash -c './show {x,{}}'" ::: a,b)" '[x][a,b]'
}

@test "a second shell is known with any path, options and wrappers" {
	for shell in 'dash -c' '/bin/sh -c' 'bash -ec' 'bash --norc -o pipefail -c' 'bash -euo pipefail -c' 'bash -c -e --' \
		'bash +x -O extglob -c' 'bash --rcfile /dev/null -c' '"$BASH" -c' '${PARALLEL_SHELL:-sh} -c' '$(command -v sh) -c' \
		'env -i A=1 timeout 20 nice sh -c' 'echo x | xargs sh -c' 'flock lock -c' 'flock -w 20 lock sh -c' eval; do
		all_stay_text "$shell 'printf \"[%s]\" {}'"
	done
}

@test "a whole script is still a command, and the words after a script are plain words" {
	for template in 'bash -c {}' 'sh -c "{}"' "sh -c ' {} '" 'bash -c' 'sh -c "sh -c {}"' 'eval {}' "sh -c 'cd . && eval {}'"; do
		assert_equal "$template $(sdwm run "$template" ::: 'echo a; echo "b  c"')" "$template a"$'\nb  c'
	done
	assert_equal "$(sdwm run 'sh -c "{}"' ::: 'echo a;' ::: echo ::: 'b  c')" $'a\nb c'
	all_stay_text 'sh -c '\''printf "[%s]" "$1"'\'' sh {}'
	all_stay_text 'sh -c '\''printf "[%s]" "$0"'\'
	all_stay_text 'export a={}; sh -c '\''printf "[%s]" "$a"'\'
}

@test "an argument that a second shell could not keep as text is refused before anything runs" {
	for template in $'bash -c "cat <<E\n{}\nE"' "bash -c 'echo \${X:-{}}'" "bash -c 'echo \$(({}))'" 'bash -c "echo $(echo {})"' \
		'bash -c "echo `echo {}`"' "bash -c 'echo \\{}'"; do
		run -255 sdwm run "touch early; $template" ::: 7 'a;touch hit'
		assert_contains "$output" 'arguments:2: this argument needs quotes'
		assert_equal "$(sdwm run "$template" ::: 7)" 7
	done
	assert_equal "$(find . -name early -o -name hit)" ''
}

# table_gives TABLE OUTPUT [ARG...]: the table is for printf.
table_gives() {
	local command=("${@:3}")
	(($# > 2)) || command=(--csv --header : echo '{run id}/{rate}')
	# shellcheck disable=SC2059
	printf "$1" >table
	assert_equal "$1 $(sdwm run -k -a table "${command[@]}" 2>&1 | paste -sd' ')" "$1 $2"
}

@test "a table's separator and header are found by the command's names" {
	for separator in ',' ';' '\t' '|'; do
		for above in '' 'sep=,\r\n' '\357\273\277"sep=,"\n' 'Sweep 3\n\n' 'Sweep 3,,\n,,\n' '# made by 5" disk\n# "so\n' \
			'# note,Run ID,rate\n' 'Rate\n' 'author,me\nrate,high\n\n'; do
			table="${above}Run ID,rate,note\na,1,\"x,y\"\nb,2,\n"
			table_gives "${table//,/$separator}" 'a/1 b/2'
		done
	done
	table_gives '"Run ID";"rate"\n"a";0,5\n' a/0,5
	table_gives '# Run ID,rate\na,1\n' a/1
	table_gives 'Run ID,rate\na,1\n\357\273\277Run ID,rate\nb,2\n' 'a/1 b/2'
	table_gives 'Rate\nid;rate\na;1\n' 1 --csv --header : echo {rate}
	table_gives 'key,rate\nkey,1\n' key --csv --header : echo {key}
	table_gives 'Sweep\nid\trate\na\t1\n' 1 --header : echo {rate}
	table_gives 'Sweep\nid;rate\na;1\n' 1 --csv --header : "echo '{rate}'"
	table_gives '"id"\t"rate"\n"a b"\t1\n' 'a b/1' --header : echo {id}/{rate}
	table_gives '"id"\t"rate"\n"a b"\t1\n' 'a b/1' --colsep '\t' --header : echo {id}/{rate}
	table_gives 'id\trate\n"a\t1\n' '"a/1' --header : echo {id}/{rate}
	table_gives 'id,rate\n"a,b",1\n' a,b/1 --header : echo {id}/{rate}
	table_gives 'sep=;\na,b;1\n' 1/a,b --csv echo {2}/{1}
	table_gives 'sep=;\na;1\n' 1/a --colsep ';' echo {2}/{1}
	printf 'Seeds\nseed\tx\n7\t8\n' >seeds
	table_gives 'Sweep\nid;rate\na;1\n' 1/7 --csv --header : echo {rate}/{seed} :::: seeds
}

@test "a table with semicolons starts before it ends" {
	{
		printf 'file;size\nfirst;1\n'
		wait_until 20 test -e first && echo 'second;2'
	} | sdwm run --csv --header : touch {file}
	[ -e second ]
}

@test "a mistyped name, or a table with two readings, is refused with the cause" {
	refused() {
		# shellcheck disable=SC2059
		printf "$2" >table
		run -255 sdwm run --csv --header : "${@:3}" :::: table
		assert_contains "$output" "$1"
	}
	table='Run ID,learning rate,Größe (µm)\na,1,2\n'
	for name in 'learning rat' learning_rate ' learning rate' 'laerning rate/.'; do
		for template in "echo {$name}" "echo \"{$name}\"" "echo '{$name}'"; do
			refused "no column {$name}; did you mean {learning rate}?" "$table" "$template"
		done
	done
	refused 'did you mean {Größe (µm)}?' "$table" 'echo {Größe (m)}'
	refused 'did you mean {learning rate}?' "Sweep\n${table//,/;}" 'echo {run id} {learning rat}'
	refused 'did you mean {Run ID}?' "$table" --tagstring '{RunID}' 'echo {1}'
	refused 'no column {batch size}' "$table" 'echo {1} {batch size}'
	refused 'no column {batch}' "$table" "sh -c 'echo {1} {batch}'"
	table_gives "$table" 'xa ya b c 1 {batch size} {RunID}' --csv --header : \
		"{ echo {x,y}{1} {b..c} | awk \"{print}\"; echo {2} '{batch size}' {''RunID}; }"
	refused 'more than one column has the name {a}' 'a,b,a\n1,2,3\n' echo {a}
	refused 'lines 2 and 4 could each be the header' 'Sweep\nrate,high\n\nid,rate\na,1\n' echo {rate}
	refused "separated by ';' or by '|'" 'a;b|a\n1;2|3\n' echo {a}
	refused 'looks like a title' 'Sweep,\nid,rate\na,1\n' echo {2}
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
	assert_contains "$output" 'open files (ulimit -Hn)'
}

@test "no argument leads --results out of its folder, or into another's" {
	long=$(printf 'x%.0s' {1..300})
	sdwm run --results r echo ::: .. ../.. '' "${long}a" "${long}b"
	assert_equal "$(find . -name stdout | grep -c '^./r/1/[^/]*/stdout$')" 5
}

@test "--results keeps the output of every repeat, in the same place after a resume" {
	long=$(printf 'x%.0s' {1..255})
	sdwm run --results r 'echo {#}' ::: a a 'a\#2' a "$long" "$long"
	assert_equal "$(cat r/1/{a,'a\#2','a\\#2','a\#4',"$long"}/stdout r/1/x*'\#6'/stdout | xargs)" '1 2 3 4 5 6'
	printf 'a,b\na,c\na,b\n' | sdwm run --results columns --colsep , 'echo {#}'
	assert_equal "$(cat columns/1/a/2/{b,c,'b\#3'}/stdout | xargs)" '1 2 3'
	template='echo {#}; [ {#} != 2 ] || [ -e fixed ] && echo ok'
	run -1 sdwm run --results again --joblog log "$template" ::: a a
	touch fixed
	sdwm run --results again --joblog log --resume-failed "$template" ::: a a a
	assert_equal "$(cat again/1/{a,'a\#2','a\#3'}/stdout | xargs)" '1 ok 2 ok 3 ok'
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
	printf '%s\n' true 'until grep -q "1 of 2" shown; do sleep 0.05; done' >list
	TERM=xterm timeout 60 script -qec 'sdwm run -j1 list' /dev/null >shown
	[[ $(<shown) =~ \[#+\.+\]\ 1\ of\ 2\ done,\ about\ [0-9]+\ s\ left ]]
	timeout 60 sdwm run -j1 --progress list 2>shown
	[[ $(<shown) =~ ^sdwm:\ [01]\ of\ 2\ done.*2\ done\ in ]]
	assert_lacks "$(<shown)" $'\r'
	assert_equal "$(sdwm run sleep ::: 0.7 2>&1)" ""
}

@test "a command's text cannot drive the terminal through a message" {
	run -1 sdwm run false ::: $'\e[2J\nsdwm: forged'
	assert_lacks "$output" $'\e'
	assert_equal "${#lines[@]}" 2
}

@test "a row of data is never taken for the header, which would drop the rows above it" {
	printf '%s\n' id,split 1,train 2,test 3,val >cell.csv
	printf '%s\n' split train test val >column.csv
	printf '%s\n' id,lr 1,0.1 id,lr,test 3,0.3,7 >joined.csv
	for table in cell column joined; do
		[ $table = joined ] && names='{id} {test}' || names='{test}'
		run -255 sdwm run --csv --header : "touch ran; echo $names" :::: $table.csv
		assert_contains "$output" "$table.csv:3: this line has the column names that the command uses, but line 1 above it"
	done
	[ ! -e ran ]
}
