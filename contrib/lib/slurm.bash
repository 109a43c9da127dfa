# SPDX-License-Identifier: GPL-2.0-or-later
# Which Slurm to build for and to test on: Debian's, or the one that DWM_SLURM names. Each has a build of its own.
# shellcheck disable=SC2034 # for the scripts that source this

slurm_version() {
	sed -n -E 's/^\s*(Major|Minor|Micro):\s*//p' "$slurm_source/META" | paste -sd.
}

slurm_select() {
	local checkout
	checkout=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd -P)
	slurm_prefix='' slurm_source=$checkout/.deps/slurm build=$checkout/.build
	[ -n "${DWM_SLURM:-}" ] || return 0
	slurm_prefix=$(realpath -m "$DWM_SLURM") slurm_source=$(realpath -m "${DWM_SLURM_SOURCE:-.}")
	if [ ! -x "$slurm_prefix/sbin/slurmctld" ] || [ ! -e "$slurm_prefix/include/slurm/slurm.h" ]; then
		echo "DWM_SLURM is $DWM_SLURM, but must be a prefix with sbin/slurmctld and include/slurm/slurm.h" >&2
		exit 2
	elif [ ! -e "$slurm_source/src/slurmctld/slurmctld.h" ]; then
		echo "with DWM_SLURM, DWM_SLURM_SOURCE must name the folder with that Slurm's source" >&2
		exit 2
	fi
	build+=/slurm-$(slurm_version)
	export DWM_SLURM=$slurm_prefix DWM_SLURM_SOURCE=$slurm_source
}

# slurm_cc ARG...: compiles and links a program that uses libslurm.
slurm_cc() {
	local folder flags=()
	for folder in ${slurm_prefix:+"$slurm_prefix/lib" "$slurm_prefix/lib64"}; do
		[ ! -e "$folder/libslurm.so" ] || flags=(-isystem "$slurm_prefix/include" -L"$folder" "-Wl,-rpath,$folder")
	done
	"${CC:-cc}" "${flags[@]}" "$@" -lslurm
}

# What a build must be made anew for.
slurm_identity() {
	if [ -n "$slurm_prefix" ]; then echo "$slurm_prefix $slurm_source"; else cat "$slurm_source/.version"; fi
}

slurm_select
