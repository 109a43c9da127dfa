# SPDX-License-Identifier: GPL-2.0-or-later
# In a job: output while commands run, --wd, $PARALLEL, and a script that has no srun.
# shellcheck disable=SC2016 # scripts expand their own variables

load helpers
load run_job

setup_file() {
	cluster_up --dwm-conf 'NodeName=DEFAULT Speed=1' --conf SchedulerParameters=batch_sched_delay=0 n1:max n2:max
	install_waits
}

# Each command goes on only once the output that it expects is in the file.
@test "output flows while commands run, as under parallel" {
	batch <<-'END'
		for tool in 'sdwm run' 'parallel --will-cite'; do
			mkdir "${tool%% *}" && cd "${tool%% *}"
			$tool -j2 --lb --tag 'case {} in
				a) printf "1\nhalf "; await "grep -q b.2 lines" && echo whole;;
				b) await "grep -q a.1 lines" && echo 2;; esac' ::: a b >lines
			$tool -j2 --lb -k 'case {} in
				a) await "[ -e early ]" && echo first && await "grep -q first ordered";;
				b) echo early; touch early; await "grep -q early ordered" && echo late;; esac' ::: a b >ordered
			$tool -u 'printf {}; await "[ -s bytes ]" && echo b' ::: a >bytes
			$tool -u -v 'await "[ -s announced ]" && echo' ::: a >announced
			cd ..
		done
	END
	diff -r parallel sdwm
	assert_equal "$(<sdwm/lines)" $'a\t1\nb\t2\na\thalf whole'
	assert_equal "$(xargs <sdwm/ordered)" 'first early late'
}

@test "a progress meter flows, and so does the output of srun sdwm run" {
	batch <<-'END'
		printf '%s\n' 'printf "%s\r" "$1"; grep -q % meter' >tick
		sdwm run --lb --tag 'await "sh tick {}"' ::: 5% >meter
		srun -o ordered sdwm run -k --lb --tag 'echo early; await "grep -q {}.early ordered" && echo late' ::: a b
		srun -o bytes sdwm run -u 'printf {}; await "[ -s bytes ]" && echo b' ::: a
		srun --label sdwm run --lb 'echo {} >&2; await "grep -q {} labelled"' ::: hello 2>labelled
	END
	assert_contains "$(<meter)" $'5%\t5%\r5%\t5%\r'
	assert_equal "$(<ordered)" $'a\tearly\na\tlate\nb\tearly\nb\tlate'
	assert_equal "$(<bytes)" ab
	assert_contains "$(<labelled)" '0: hello'
}

@test "a command whose worker is lost prints its lines again, and is logged once" {
	batch <<-'END'
		sdwm run --lb --joblog log 'printf "{}\nhalf "
			if mkdir lost 2>/dev/null; then await "[ -s lines ]"; kill -9 $PPID; sleep 999; fi; echo whole' ::: begun >lines
	END
	assert_equal "$(<lines)" $'begun\nbegun\nhalf whole'
	assert_contains "$(<err)" 'command 1 has started again'
	assert_equal "$(tail -n +2 log | cut -f1,7,8)" $'1\t0\t0'
}

@test "--wd, from \$PARALLEL too, which holds for its own run only" {
	batch <<-'END'
		for tool in 'sdwm run' 'parallel --will-cite'; do
			PARALLEL='-k --wd "work/{.}"' $tool 'pwd; printenv PWD; : {}' ::: a.x 'b $(c)' d/e >"${tool%% *}"
			printf '#!/bin/sh\necho found\n' >work/a/program && chmod +x work/a/program
			$tool --wd work/a ./program ::: 1 >>"${tool%% *}"
			$tool --wd '{//}' 'pwd; : {}' ::: "$PWD/work/file" >>"${tool%% *}"
			$tool 'pwd; : {}' ::: 1 >>"${tool%% *}"
			rm -r work
		done
		touch file
		sdwm run --wd 'file/{}' touch "$PWD/ran" ::: a || echo $? >status
	END
	diff parallel sdwm
	assert_contains "$(<sdwm)" "$PWD/work/b \$(c)"
	assert_equal "$(<status)" 1
	assert_contains "$(<err)" file/a
	[ ! -e ran ]
}

@test "without srun each client says how to run on this node, and that works" {
	batch <<-'END'
		mkdir bin && ln -s "$(command -v bash)" "$(command -v sdwm)" bin
		echo 'echo $SLURM_JOB_ID $SLURMD_NODENAME >$1' >where
		bash where expected
		(
			PATH=$PWD/bin
			sdwm run bash where ::: ran 2>run.err || echo $? >status
			! sdwm exec bash where ran 2>exec.err
			! sdwm submit bash where ran 2>submit.err
			export DWM_LOCAL=1
			sdwm run bash where ::: run.out
			sdwm exec bash where exec.out
			sdwm submit bash where submit.out
			sdwm wait
		)
	END
	assert_equal "$(<status)" 255
	[ ! -e ran ]
	for client in run exec submit; do
		assert_contains "$(<$client.err)" 'set DWM_LOCAL=1'
		diff expected $client.out
	done
}
