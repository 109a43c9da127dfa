# SPDX-License-Identifier: GPL-2.0-or-later
# DWM_SLURM: finds the plugin folder, and the source that holds Slurm's private headers.
AC_DEFUN([DWM_SLURM], [
AC_ARG_WITH([slurm-plugindir],
    [AS_HELP_STRING([--with-slurm-plugindir=DIR], [where the plugins go @<:@LIBDIR/slurm@:>@])],
    [slurmplugindir=$withval], [slurmplugindir='${libdir}/slurm'])
AC_SUBST([slurmplugindir])

AC_ARG_WITH([slurm-source],
    [AS_HELP_STRING([--with-slurm-source=DIR], [unpacked source of the installed Slurm, for select/dwm])],
    [AS_IF([test "$withval" != no], [DWM_SLURM_SOURCE([$withval])])])
AC_SUBST([SLURM_SOURCE])
AM_CONDITIONAL([HAVE_SLURM_SOURCE], [test -n "$SLURM_SOURCE"])
])

# DWM_SLURM_SOURCE(DIR): Slurm's records change between micro versions, so DIR must match exactly.
AC_DEFUN([DWM_SLURM_SOURCE], [
AS_IF([test -n "$lacks_for_slurm"],
    [AC_MSG_ERROR([--with-slurm-source asks for the plugins, which need:$lacks_for_slurm])])
AS_IF([test ! -f "$1/src/slurmctld/slurmctld.h" || test ! -f "$1/META"],
    [AC_MSG_ERROR([$1 is not an unpacked Slurm source: it lacks META or src/slurmctld/slurmctld.h])])
SLURM_SOURCE=$(cd "$1" && pwd)
AC_MSG_CHECKING([that the Slurm source matches the installed headers])
AC_COMPUTE_INT([dwm_number], [SLURM_VERSION_NUMBER], [[#include <slurm/slurm_version.h>]])
dwm_installed=$(printf %d.%02d.%d $((dwm_number / 65536)) $((dwm_number / 256 % 256)) $((dwm_number % 256)))
dwm_source=$(sed -n -E 's/^\s*(Major|Minor|Micro):\s*//p' "$SLURM_SOURCE/META" | paste -sd.)
AS_IF([test "$dwm_source" != "$dwm_installed"],
    [AC_MSG_ERROR([$1 holds Slurm $dwm_source, but $dwm_installed is installed])])
AC_MSG_RESULT([$dwm_source])
])
