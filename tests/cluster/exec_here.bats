# SPDX-License-Identifier: GPL-2.0-or-later
# sdwm exec, submit, wait and cancel, as a script sees them. No cluster is needed.
# shellcheck disable=SC2016 # scripts expand their own variables

load helpers
load run_here

# script: runs standard input with bash -e, in a login session of its own, and so with a queue of its own.
script() {
	{
		echo 'await() { timeout 60 bash -c "until $1; do sleep 0.02; done"; }'
		echo 'status_of() { "$@" && echo 0 || echo $?; }'
		echo 'root_of_session() { pgrep -f "^dwm-broker root" | while read -r pid; do'
		echo '	! grep -qsaF "dwm-session.$UID.$$." "/proc/$pid/environ" || echo "$pid"; done; }'
		cat
	} >script.sh
	timeout 120 setsid --wait bash -e script.sh </dev/null 3>&-
}

@test "exec passes on words, folder, environment, output and exit status" {
	run -0 --separate-stderr script <<-'END'
		mkdir 'a b' && cd 'a b'
		sdwm exec printf '[%s]' 'two words' '' '$HOME' '*' ';' -c; echo
		NAME=$'x\ny' sdwm exec -- sh -c 'echo "$NAME ${PWD##*/} $OMP_NUM_THREADS"; echo complaint >&2'
		status_of sdwm exec sh -c 'exit 7'
		status_of sdwm exec 'echo no shell' 2>/dev/null
		status_of sdwm exec -t 0:01 sleep 1000 2>/dev/null
	END
	assert_equal "$output" $'[two words][][$HOME][*][;][-c]\nx\ny a b 1\n7\n127\n124'
	# shellcheck disable=SC2154 # run sets it
	assert_equal "$stderr" complaint
}

@test "exec dies of its command's signal, and of a closed pipe" {
	run -0 script <<-'END'
		python3 -c 'import subprocess as s; print(s.call(["sdwm", "exec", "sh", "-c", "kill -USR2 $$"]))'
		env --default-signal=PIPE sdwm exec yes | head -n1
		echo "${PIPESTATUS[0]}"
	END
	assert_equal "$output" $'-12\ny\n141'
}

@test "a pipe with more stages than CPUs ends, with its stages in any order" {
	run -0 script <<-'END'
		all=$(sdwm exec -c 60000 true 2>&1 | sed -n 's/.*at most \([0-9]*\).*/\1/p')
		{ await '[ -e up ]'; sdwm exec -c "$all" seq 3000000; } |
			sdwm exec -c "$all" sh -c 'touch up; exec cat' | cat | sdwm exec -c "$all" wc -l
	END
	assert_equal "$output" 3000000
}

@test "a stage whose memory the rest of its pipe holds ends with advice" {
	run -0 script <<-'END'
		most=$(sdwm exec --mem 1000T true 2>&1 | sed -n 's/.*at most \([0-9]*\)[.0-9]* \(.\)iB.*/\1\2/p')
		sdwm exec --mem "$most" sh -c 'touch up; exec yes' 2>/dev/null |
			{ await '[ -e up ]'; status_of sdwm exec --mem "$most" touch never; }
	END
	assert_contains "$output" $'put the whole pipe in one sdwm exec sh -c: touch never\n255'
	[ ! -e never ]
}

@test "exec keeps the order of two streams in one file, and says why a program may not be found" {
	run -0 script <<-'END'
		sdwm exec sh -c 'for i in 1 3 5; do echo $i; echo $((i + 1)) >&2; done' 2>&1 | xargs
		printf '#!/bin/sh\r\n' >crlf && chmod +x crlf
		for program in ./crlf crlf 'echo | wc' A=1; do sdwm exec "$program" || true; done
	END
	[[ $output == '1 2 3 4 5 6'*CRLF*'put ./ before'*'sh -c before'*'env before'* ]] || fail "$output"
}

@test "wait quotes a command as a shell would" {
	run -0 script <<-'END'
		sdwm submit sh -c 'true; exit 3'
		sdwm wait || true
	END
	assert_contains "$output" ": sh -c 'true; exit 3'"
}

@test "exec's output is live, signals reach its command, and SIGKILL ends that too" {
	run -0 script <<-'END'
		sdwm exec sh -c 'trap "echo warned" USR1; trap "exit 3" TERM; echo ready; while :; do sleep 0.05 & wait; done' >out 2>err &
		await 'grep -qs ready out'
		kill -USR1 $!
		await 'grep -q warned out'
		kill $!
		wait $! || echo $?
		sdwm exec sh -c 'sleep 1000 & echo $! >pids; echo $$ >>pids; touch up; wait' &
		await '[ -e up ]'
		disown
		kill -KILL $!
	END
	assert_equal "$output" 3
	wait_until 60 all_are_gone pids
}

@test "exec takes no more of a file or a pipe than its command has read" {
	run -0 script <<-'END'
		seq 4 >list
		while read -r x; do sdwm exec echo -n "$x"; done <list
		cat list | while read -r x; do sdwm exec echo -n "$x"; done
		while read -r x; do sdwm exec sh -c 'read -r y; printf " $0+$y"' "$x"; done <list
		cat list | while read -r x; do sdwm exec sh -c 'read -r y; printf " $0+$y"' "$x"; done
		head -c 5000000 /dev/urandom >big
		sdwm exec cat <big | cmp - big
		cat big | sdwm exec cat | cmp - big
		coproc sdwm exec cat
		for word in ping pong; do echo $word >&"${COPROC[1]}" && read -r x <&"${COPROC[0]}" && printf " $x"; done
	END
	assert_equal "$output" '12341234 1+2 3+4 1+2 3+4 ping pong'
}

@test "exec reads a terminal in the foreground, and leaves it alone from the background" {
	cat >typist.py <<-'END'
		import os, pty, sys
		child, terminal = pty.fork()
		if not child:
		    os.execvp("bash", ["bash", "-mec", """
		        until read -r -t 0; do sleep 0.02; done
		        sdwm exec echo behind >>out & wait $!
		        read -r line; echo "shell $line" >>out
		        sdwm exec sh -c 'read -r line; echo "command $line"' >>out"""])
		os.write(terminal, b"one\ntwo\n")
		sys.exit(os.waitpid(child, 0)[1] != 0)
	END
	timeout 120 python3 typist.py 3>&-
	assert_equal "$(<out)" $'behind\nshell one\ncommand two'
}

@test "submitted commands follow their dependencies, and wait counts what has not succeeded" {
	run -0 --separate-stderr script <<-'END'
		status_of sdwm wait
		a=$(sdwm submit sh -c 'echo a >>order')
		b=$(sdwm submit --after "$a" -o 'out.%i' sh -c 'echo b >>order; echo to a file')
		bad=$(sdwm submit --after "$a" sh -c 'echo why >&2; exit 3')
		sdwm submit --after "$b,$bad" touch never >/dev/null
		nested=$(sdwm submit --after "$b" sh -c 'sdwm submit echo nested >/dev/null')
		status_of sdwm wait "$b"
		status_of sdwm wait
		cat order "out.$b"
		long=$(sdwm submit sh -c 'echo $$ >pids; exec sleep 1000')
		await '[ -s pids ]'
		sdwm cancel "$long"
		status_of sdwm wait "$long"
	END
	assert_equal "$output" $'0\n0\nnested\n2\na\nb\nto a file\n1'
	assert_contains "$stderr" $'why\nsdwm: command 3: exit status 3'
	assert_contains "$stderr" 'command 4: not run'
	[ ! -e never ]
	all_are_gone pids
}

@test "one call queues a file of commands, each after its own" {
	run -0 script <<-'END'
		printf '\357\273\277# first stage\r\necho 1 >a\r\n\r\nfalse\r\n' | sdwm submit --file - >ids
		printf '%s\n' 'cp a b' 'touch never' >second
		sdwm submit --file second --after-each ids | xargs
		status_of sdwm wait 2>/dev/null
		cat b
	END
	assert_equal "$output" $'3 4\n2\n1'
	[ ! -e never ]
}

@test "lists in which different commands are commented out are not paired" {
	run -0 script <<-'END'
		pair() {
			printf '%b\n' "$1" | sed 's/^[a-c]$/echo &/' | sdwm submit --file - >ids
			printf '%b\n' "$2" | sed 's/^[a-c]$/echo &/' >second
			sdwm submit --file second --after-each ids >/dev/null 2>>err && echo paired || echo refused
		}
		pair 'a\n#b\nc' 'a\nb\n#c'
		pair '#a\nb\nc' 'a\nb\n#c'
		pair 'a\nb\n#c' '#a\nb\nc'
		pair '# title\na\n\nc' '# title\n\nb\nc'
		pair 'a\n#b\nc' '# title\na\n\nc'
		pair '# title\na\n\nb\nc' 'a\nb\nc\n\n'
		tr '\n' , <ids | tr -s 0-9 N
		sdwm wait >/dev/null 2>&1 || true
	END
	assert_equal "$(xargs <<<"$output")" 'refused refused refused refused paired paired ,N,,N,N,'
	assert_contains "$(<err)" 'second:3 and ids:2 are blank lines or comments in different places'
}

@test "wait counts a submit that had a mistake, unless it was typed at a prompt" {
	run -0 --separate-stderr script <<-'END'
		sdwm submit --mem lots touch never || true
		status_of sdwm wait
		sdwm submit --frobnicate true || sdwm submit --file missing || sdwm submit --help >/dev/null
		status_of sdwm wait
		sdwm submit sh -c 'sdwm submit -o %j true; sdwm wait; echo inner $?' >/dev/null
		status_of sdwm wait
	END
	assert_equal "$(xargs <<<"$output")" '1 2 inner 1 1'
	assert_contains "$stderr" 'a mistake in its options or files: sdwm submit --mem lots touch never'
	timeout 120 python3 -c 'import pty; pty.spawn(["bash", "-mc", "sdwm submit --typo; sdwm wait; echo $? >status"])' </dev/null 3>&-
	assert_equal "$(<status)" 0
}

@test "mistakes are refused with the reason, and nothing runs" {
	run -0 script <<-'END'
		refused() { [ "$(status_of sdwm "${@:2}" 2>err)" = 255 ] && grep -qF -- "$1" err || echo "${*:2}: $(<err)"; }
		printf '%s\n' 'touch never' 'touch never' >two
		echo 1 >one
		refused 'nothing has been submitted' wait 1
		refused 'command is missing' exec -c1
		refused 'usage: sdwm exec' exec --frobnicate touch never
		refused 'usage: sdwm cancel' cancel
		refused --mem exec --mem lots touch never
		refused CPUs exec -c 60000 touch never
		refused CPUs submit -c 60000 touch never
		refused 'has no id' submit --after '' touch never
		refused 'has no id' wait ''
		refused 'not a list of ids' submit --after afterok:1 touch never
		refused 99 submit --after 99 touch never
		refused 99 wait 99
		refused 99 cancel 99
		refused 'fewer lines' submit --file two --after-each one
		refused 'more lines' submit --file one --after-each <(seq 2)
		refused %i submit --file two -o out
		refused %i submit --file two -o out.%%i
		refused %j submit -o %j.out touch never
		refused 'bash -c' exec cp <(echo) never
		! sdwm submit tee never <two 2>err || echo input
		grep -q 'reads no input' err
		refused ': touch never' exec -c 60000 touch never
		[ "$(status_of sdwm wait 2>err)" = 10 ]
		grep -q 'refused: there is no command 99: touch never' err
		sdwm wait
	END
	assert_equal "$output" ''
	[ ! -e never ]
}

@test "the brokers stay for the script that has submitted, and then leave" {
	run -0 script <<-'END'
		id=$(sdwm submit true)
		sdwm wait
		grep -lsaF "dwm-session.$UID.$$." /proc/[0-9]*/environ | cut -d/ -f3 >pids
		sleep 3
		sdwm wait "$id"
	END
	wait_until 60 all_are_gone pids
}

@test "after the root is killed, no later call passes for a success, and no id is given again" {
	run -0 --separate-stderr script <<-'END'
		id=$(sdwm submit sleep 1000)
		root=$(root_of_session)
		kill -KILL "$root"
		await "! grep -qs '^State:.[^Z]' /proc/$root/status"
		status_of sdwm wait
		sdwm exec echo still works
		status_of sdwm wait
		status_of sdwm submit --after "$id" true
		status_of sdwm submit true
	END
	assert_equal "$output" $'255\nstill works\n255\n255\n255'
	assert_equal "$(grep -c 'lost with it' <<<"$stderr")" 4
}

@test "dwm.mk keeps a Makefile's own shell and flags, and leaves others' variables alone" {
	cat >Makefile <<-'END'
		include $(RECIPES)/dwm.mk
		HERE := $(CURDIR)
		SHELL := /bin/bash
		.SHELLFLAGS := -o pipefail -c
		hidden: ; @false | cat >$@
		odd%: ; @echo "$${DWM_ORIGIN:+queued}" "$$DWM_REFRESH" '$$(touch never)' "a  b"
	END
	RECIPES=$TOP/contrib/examples/pipeline run -0 script <<-'END'
		unset MAKEFLAGS MAKELEVEL
		status_of make hidden 2>/dev/null
		GPUS=0,1 make SHELL=/bin/bash 'odd`touch never`'
	END
	assert_equal "$output" $'2\nqueued odd`touch never` $(touch never) a  b'
	[ ! -e hidden ]
	[ ! -e never ]
}
