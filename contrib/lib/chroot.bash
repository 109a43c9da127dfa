# SPDX-License-Identifier: GPL-2.0-or-later
# Makes and enters chroots of Debian, from the mirror in the machine's apt settings.
# shellcheck disable=SC2154 # the caller sets top, and defines die

chroots=${DWM_CHROOTS:-/var/cache/slurm-dwm}
system_path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
PATH=$PATH:$system_path

debian_mirror() {
	# shellcheck disable=SC2016 # apt expands this
	apt-get indextargets --format '$(REPO_URI)' 'Identifier: Packages' 'Origin: Debian' 'Label: Debian' | sed -n 1p
}

# debootstrap, and apt in the chroot, read a proxy only from the environment.
export_apt_proxy() {
	local http='' https=''
	eval "$(apt-config shell http Acquire::http::Proxy https Acquire::https::Proxy)"
	[ -z "$http" ] || export http_proxy=$http
	[ -z "$https" ] || export https_proxy=$https
}

# It gets its name last, so that an interrupted run leaves nothing that looks whole.
chroot_bootstrap() {
	local suite=$1 root=$2 mirror partial=$2.partial
	[ -n "$(debian_mirror)" ] || apt-get -qq update
	mirror=$(debian_mirror)
	[ -n "$mirror" ] || die "apt has no Debian mirror to take $suite from"
	echo "${0##*/}: making $root"
	rm -rf --one-file-system "$partial"
	unshare --mount debootstrap --variant=minbase --force-check-gpg "$suite" "$partial" "$mirror" >"$root.log" 2>&1 ||
		die "debootstrap failed; see $root.log"
	# No package may start a service from here. A chroot that a crash spoils can be made again.
	install -m 755 /dev/stdin "$partial/usr/sbin/policy-rc.d" <<<$'#!/bin/sh\nexit 101'
	echo force-unsafe-io >"$partial/etc/dpkg/dpkg.cfg.d/slurm-dwm"
	mv "$partial" "$root"
}

# chroot_open SUITE NAME: sets `root` to the chroot of that name, which is made if need be and is this run's alone.
chroot_open() {
	((EUID == 0)) || die "a chroot needs root; use sudo"
	umask 022
	"$top/contrib/setup" --chroot
	[ -e "/usr/share/debootstrap/scripts/$1" ] || die "debootstrap knows no suite $1"
	mkdir -p "$chroots"
	root=$(realpath "$chroots")/$2
	exec {chroot_lock}>"$root.lock"
	flock --nonblock $chroot_lock || die "another run is using $root"
	export_apt_proxy
	[ -d "$root" ] || chroot_bootstrap "$1" "$root"
}

# chroot_run ROOT FOLDER COMMAND...: in a private mount namespace. Nothing stays mounted, so ROOT is safe to delete.
chroot_run() {
	cp -L --remove-destination /etc/resolv.conf /etc/hosts "$1/etc"
	# shellcheck disable=SC2016 # for the inner shell
	env -i PATH=$system_path HOME=/root LANG=C.UTF-8 ${http_proxy:+"http_proxy=$http_proxy"} \
		${https_proxy:+"https_proxy=$https_proxy"} unshare --mount bash -ec '
		mount --bind "$1" "$1"
		for folder in /proc /sys /dev; do mount --rbind $folder "$1$folder"; done
		exec chroot "$1" env --chdir="$2" "${@:3}"' chroot "$@" {chroot_lock}>&-
}
