# SPDX-License-Identifier: GPL-2.0-or-later
# What the parts of contrib/check-install share. Each runs as root, in a chroot of its own that has only Slurm.
set -euo pipefail

[ -d /srv/made ] || { echo "only contrib/check-install runs this" >&2 && exit 2; }
bats_require_minimum_version() { :; }
# shellcheck source=tests/cluster/helpers.bash
. "$(dirname "$0")/../cluster/helpers.bash"
BATS_TEST_FILENAME=$0 DWM_TEST_RUN=install
examples=$TOP/contrib/examples/languages
log=/srv/log
# Optimizing would only take longer. The packages are built with Debian's own flags.
# shellcheck disable=SC2034 # for the parts
quick=(CFLAGS=-O0 FCFLAGS=-O0)
trap '(($? == 0)) || show_logs; cluster_down' EXIT

ok() {
	echo "ok      $*"
}

# quietly COMMAND...: the output shows only on failure, and stays in $log.
quietly() {
	"$@" >$log 2>&1 || fail "failed: $*" "$(tail -n 40 $log)"
}

apt_get() {
	DEBIAN_FRONTEND=noninteractive quietly apt-get -y --no-install-recommends "$@"
}

# start_stock PREFIX: a cluster without DWM, whose users have PREFIX/bin on their PATH.
start_stock() {
	export DWM_PREFIX=$1
	cluster_up --stock n1:40 n2:40
}

restart_slurm() {
	local daemon
	for daemon in ctl n1 n2; do
		sandbox restart $daemon
	done
}

# enable_dwm PLUGINS DATA: as "Load the plugins" in docs/guides/admin.md.
enable_dwm() {
	sed -i "s|^PluginDir=|&$1/dwm-overlay:|" "$STATE/etc/slurm.conf"
	cp "$2/spank_dwm.conf" "$STATE/etc/plugstack.conf"
	cp "$2/dwm.conf.example" "$STATE/etc/dwm.conf"
	restart_slurm
	wait_for_speeds 180
	quietly user sdwm doctor
	ok "enabled; sdwm doctor finds no problem"
}

# assert_runs_commands SBATCH-OPTION...
assert_runs_commands() {
	quietly user sbatch --wait -N2 --output=list.out --error=list.err "$@" --wrap 'seq 20 | sdwm run -k echo' ||
		fail "$(<list.err)"
	assert_equal "$(<list.out)" "$(seq 20)"
	# shellcheck disable=SC2016 # for the job's shell
	quietly user sbatch --wait -N2 --output=pipeline.out --error=pipeline.err "$@" --wrap 'set -e
		id=$(sdwm submit echo first) && sdwm submit --after "$id" echo second >/dev/null && sdwm wait && sdwm exec echo third' ||
		fail "$(<pipeline.err)"
	assert_equal "$(xargs <pipeline.out)" 'first second third'
	ok "sbatch${*:+ $*} runs 20 commands with sdwm run, and a pipeline"
}

assert_placed_by_dwm() {
	assert_runs_commands --dwm
	assert_contains "$(<list.err)" 'placed by "fast"'
}

# assert_counts_primes SRUN-ARGUMENT...
assert_counts_primes() {
	assert_equal "$(user srun -N2 "$@" 100000 2>primes.err)" 9592 || fail "$(<primes.err)"
	ok "srun -N2 $* counts the primes"
}

build_primes() {
	# shellcheck disable=SC2016 # for the inner shell
	user sh -c 'LD_RUN_PATH=$(pkg-config --variable=libdir dwm) cc -o primes "$1" $(pkg-config --cflags --libs dwm)' \
		sh "$examples/primes.c"
}

# check_installation PREFIX: of "make install".
check_installation() {
	start_stock "$1"
	enable_dwm "$1/lib/slurm" "$1/share/slurm-dwm"
	assert_placed_by_dwm
	build_primes
	assert_counts_primes --dwm ./primes
	cluster_down
}
