# SPDX-License-Identifier: GPL-2.0-or-later
# Each test causes one fault, and sdwm doctor must name it and its fix.
# shellcheck disable=SC2016 # commands are expanded inside the sandbox

load helpers
load operations

setup_file() {
	cluster_up --dwm-conf 'NodeName=DEFAULT Speed=1' --dwm-conf ReportInterval=1 n1:max n2:max
	wait_until 60 user sdwm doctor >/dev/null
	STOCK=$(stock_plugin_dir)
	export STOCK
}

# A test breaks a copy of the configuration, unless the daemons have to suffer too.
setup() {
	ETC=$WORK/etc-$BATS_TEST_NUMBER
	cp -r "$STATE/etc" "$ETC"
}

with_settings() {
	set_keys "$ETC/slurm.conf" "$@"
}

# doctor HOST: as an ordinary user, with the copy.
doctor() {
	on "$1" env SLURM_CONF="$ETC/slurm.conf" sdwm doctor
}

# finds HOST PROBLEM FIX
finds() {
	run -1 doctor "$1"
	assert_contains "$(grep ^PROBLEM <<<"$output")" "$2" || fail "$output"
	assert_contains "$(grep '^ *fix:' <<<"$output")" "$3"
}

is_healthy() {
	doctor "$1" >/dev/null
}

# says HOST TEXT
says() {
	[[ $(doctor "$1") == *"$2"* ]]
}

@test "a sound cluster has no problems, seen from the controller or from a node" {
	wait_until 60 says ctl 'n[1-2]: speed and load are reported'
	run -0 doctor ctl
	assert_equal "${lines[-1]}" 'no problems'
	run -0 doctor n1
	assert_contains "$output" 'this node reaches the controller on UDP port 6821'
}

@test "mistakes in dwm.conf" {
	printf '%s\n' Port=none 'NodeName=n7 Speed=1' 'PartitionName=mian DefaultPolicy=off' >>"$ETC/dwm.conf"
	finds ctl 'dwm.conf:3: ignoring Port=none' 'scontrol reconfigure'
	assert_contains "$output" 'dwm.conf:4: Slurm has no node n7'
	assert_contains "$output" 'dwm.conf:5: Slurm has no partition mian'
	assert_equal "${lines[-1]}" '3 problems'
}

@test "settings that a configless cluster's nodes would not get" {
	with_settings SlurmctldParameters=enable_configless
	finds ctl 'dwm.conf, which sets ReportInterval=' plugstack.conf
	sed -i 's/$/ ReportInterval=1/' "$ETC/plugstack.conf"
	is_healthy ctl
}

@test "a select plugin, an overlay and a SPANK plugin for another Slurm" {
	copy_for_other_slurm "$PREFIX/lib/slurm/select_dwm.so" old/select_dwm.so
	with_settings "PluginDir=$WORK/old:$STOCK"
	finds ctl 'select_dwm.so was built for Slurm 21.08.8' 'rebuild DWM'

	copy_for_other_slurm "$PREFIX/lib/slurm/dwm-overlay/select_cons_tres.so" old/dwm-overlay/select_cons_tres.so
	with_settings SelectType=select/cons_tres "PluginDir=$WORK/old/dwm-overlay:$STOCK:$PREFIX/lib/slurm"
	finds ctl 'so Slurm uses stock cons_tres' 'rebuild DWM'

	copy_for_other_slurm "$PREFIX/lib/slurm/spank_dwm.so" old/spank_dwm.so
	echo "optional $WORK/old/spank_dwm.so" >"$ETC/plugstack.conf"
	finds ctl 'spank_dwm.so was built for Slurm 21.08.8' 'rebuild DWM'
}

@test "a PluginDir that misses a plugin, or hides the overlay" {
	with_settings "PluginDir=$STOCK"
	finds n1 'no folder of PluginDir has select_dwm.so' 'install DWM here'
	with_settings "PluginDir=$PREFIX/lib/slurm"
	finds n1 "no folder of PluginDir has Slurm's own" "add Slurm's plugin folder"
	with_settings SelectType=select/cons_tres "PluginDir=$STOCK:$PREFIX/lib/slurm/dwm-overlay:$PREFIX/lib/slurm"
	finds ctl 'hides the overlay' 'first in PluginDir'
	mkdir cut
	head -c 2000 "$PREFIX/lib/slurm/select_dwm.so" >cut/select_dwm.so
	with_settings SelectType=select/dwm "PluginDir=$WORK/cut:$STOCK"
	finds n1 'cannot be read as a plugin' 'install DWM again'
}

@test "a feature that needs the overlay" {
	with_settings MaxNodeCount=10
	finds ctl 'Slurm refuses MaxNodeCount' 'use the overlay'
}

@test "a switch back that would leave slurmctld unable to read its saved jobs" {
	with_settings SelectType=select/cons_tres "PluginDir=$STOCK"
	finds ctl 'may not read its saved jobs' "keep that plugin's folder in PluginDir"
}

@test "no PMIx" {
	library=$(realpath "$(pkg-config --variable=libdir pmix)/libpmix.so.2")
	on --root n1 mount --bind /dev/null "$library"
	finds n1 'no PMIx: libpmix.so.2 does not load' "install PMIx's library"
	on --root n1 umount "$library"
	mkdir without-pmix
	ln -s "$STOCK"/*.so without-pmix
	rm without-pmix/mpi_pmix*
	with_settings "PluginDir=$PREFIX/lib/slurm:$WORK/without-pmix"
	finds n1 'no PMIx' "install Slurm's PMIx plugin"
}

@test "PMIx without the name by which Slurm opens it" {
	folder=$(pkg-config --variable=libdir pmix)
	mkdir pmix-runtime
	cp -a "$folder"/libpmix.so.* pmix-runtime
	on --root n1 mount --bind "$WORK/pmix-runtime" "$folder"
	run doctor n1
	on --root n1 umount "$folder"
	assert_contains "$output" 'libpmix-dev on Debian), and restart slurmd'
	assert_lacks "$output" 'plugin for it are installed'
}

@test "the fix for a missing plugin names the installed file" {
	: >"$ETC/plugstack.conf"
	rm "$ETC/dwm.conf"
	finds n1 'does not load spank_dwm.so' "optional $PREFIX/lib/slurm/spank_dwm.so"
}

@test "no munged, one with another key, and no libmunge" {
	with_settings AuthType=auth/munge CredType=cred/munge AuthInfo=socket=/run/other/socket
	finds n1 'munge fails on this host' 'start munged'
	on --root n1 sh -c 'mkdir /run/other && cd /run/other && (umask 077 && head -c 64 /dev/urandom >key) &&
		munged --socket=$PWD/socket --key-file=$PWD/key --pid-file=$PWD/pid --seed-file=$PWD/seed --log-file=$PWD/log'
	if [ "${DWM_SANDBOX_MUNGE:-}" = no ]; then
		finds n1 'refused the auth/slurm credential' 'the same slurm.key'
	else
		finds n1 'refused the munge credential' 'the same munge key'
	fi
	library=$(realpath "$(pkg-config --variable=libdir munge)/libmunge.so.2")
	on --root n1 mount --bind /dev/null "$library"
	run doctor n1
	on --root n1 umount "$library"
	assert_contains "$output" 'Cannot load libmunge.so.2'
}

@test "a blocked TCP port" {
	on --root n1 ip rule add ipproto tcp dport 6821 prohibit
	finds n1 'but DWM does not, on TCP port 6821' 'open that port'
	on --root n1 ip rule delete ipproto tcp dport 6821 prohibit
}

@test "a blocked UDP port" {
	on --root n1 ip rule add ipproto udp dport 6821 blackhole
	finds n1 'no answer from the controller on UDP port 6821' 'open that port'
	on --root n1 ip rule delete ipproto udp dport 6821 blackhole
	wait_until 60 is_healthy ctl
}

@test "the plugin missing on one node" {
	install -D "$PREFIX/lib/slurm/select_dwm.so" without-spank/select_dwm.so
	# Each host has its own mounts.
	on --root n2 mount --bind "$WORK/without-spank" "$PREFIX/lib/slurm"
	sandbox restart n2
	wait_until 60 says ctl 'n2: slurmd runs'
	finds ctl 'n2: slurmd runs, but no report reaches the controller' 'run sdwm doctor there'
	finds n2 'spank_dwm.so is missing on this host' 'install DWM here'
	on --root n2 umount --lazy "$PREFIX/lib/slurm"
	sandbox restart n2
	wait_until 60 is_healthy n2
}

@test "a site's benchmark that is missing" {
	printf '%s\n' ReportInterval=1 BenchmarkProgram=/opt/none | tee "$ETC/dwm.conf" >"$STATE/etc/dwm.conf"
	admin scontrol reconfigure
	wait_until 60 figure_is n1 speed '. == null'
	wait_until 60 says ctl 'the benchmark failed'
	finds n1 'cannot run BenchmarkProgram=/opt/none' 'install it on this node'
	assert_contains "$output" 'the benchmark failed'
}

@test "a controller that was not restarted with DWM" {
	set_slurm_conf SelectType=select/cons_tres
	sandbox restart ctl
	finds ctl 'runs with select/cons_tres and without DWM' 'restart slurmctld'
}
