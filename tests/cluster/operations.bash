# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of an admin's work share. Load it after helpers.

# set_keys FILE Key=Value...
set_keys() {
	local setting
	for setting in "${@:2}"; do
		sed -i "/^${setting%%=*}=/d" "$1"
		echo "$setting" >>"$1"
	done
}

set_slurm_conf() {
	set_keys "$STATE/etc/slurm.conf" "$@"
}

stock_plugin_dir() {
	sed -n 's/^PluginDir=\(.*:\)\?//p' "$STATE/etc/slurm.conf"
}

# restart_all NODE...
restart_all() {
	local daemon
	for daemon in ctl "$@"; do
		sandbox restart "$daemon"
	done
}

# start_job NODE: prints the id of a job whose step runs there until finish_job.
start_job() {
	local job
	# shellcheck disable=SC2016 # for the job's shell
	job=$(user sbatch --parsable --no-requeue --dwm -w "$1" --output=job-%j.out --wrap '
		srun sh -c "touch started-$SLURM_JOB_ID; until [ -e finish-$SLURM_JOB_ID ]; do sleep 0.2; done" &&
		srun echo second step') &&
		wait_until 60 test -e "started-$job" && echo "$job"
}

job_has_ended() {
	[ -z "$(admin squeue --noheader --jobs "$1")" ]
}

# finish_job ID: the job must still be running, and go on to succeed.
finish_job() {
	assert_equal "$(admin squeue --noheader --jobs "$1" --format=%T)" RUNNING
	touch "finish-$1"
	wait_until 60 job_has_ended "$1"
	assert_contains "$(admin scontrol show job "$1")" JobState=COMPLETED
	assert_contains "$(<"job-$1.out")" 'second step'
}

# write_benchmark FILE: a site's benchmark that gives node nN the score N, so speeds come only through agents.
write_benchmark() {
	printf '%s\n' '#!/bin/sh' 'uname -n | tr -d a-z' >"$1"
	chmod 755 "$1"
}

# copy_for_other_slurm PLUGIN COPY: the copy says that it was built for Slurm 21.08.8.
copy_for_other_slurm() {
	local address start offset
	address=$(nm -D "$1" | awk '$3 == "plugin_version" { print $1 }')
	read -r start offset < <(objdump -h "$1" | awk '$2 == ".rodata" { print $4, $6 }')
	install -D "$1" "$2"
	printf '\x08\x08\x15\x00' | dd of="$2" bs=1 seek=$((0x$address - 0x$start + 0x$offset)) conv=notrunc status=none
}

controller_logged() {
	grep -qF -- "$1" "$STATE/log/slurmctld.log"
}
