# SPDX-License-Identifier: GPL-2.0-or-later
# DWM_SLURM_LIBRARY: finds Slurm's public headers and libslurm, under the prefix that is given or that of the srun on PATH.
# The headers count as the system's, since they do not pass DWM's warnings.
AC_DEFUN([DWM_SLURM_LIBRARY], [
AC_ARG_WITH([slurm],
    [AS_HELP_STRING([--with-slurm=PREFIX], [where Slurm is installed @<:@the one on PATH@:>@])],
    [dwm_slurm=$withval], [dwm_slurm=])
AS_CASE([$dwm_slurm],
    [yes|''], [dwm_slurm=$(command -v srun) && dwm_slurm=$(readlink -f "$dwm_slurm") && dwm_slurm=${dwm_slurm%/bin/*}
               test -f "$dwm_slurm/include/slurm/spank.h" || dwm_slurm=],
    [no], [],
    [test -f "$dwm_slurm/include/slurm/spank.h" ||
         AC_MSG_ERROR([--with-slurm: there is no $dwm_slurm/include/slurm/spank.h; give the prefix that Slurm was configured with])
     dwm_slurm=$(cd "$dwm_slurm" && pwd)])
AC_SUBST([SLURM_PREFIX], [$dwm_slurm])
dwm_slurm_ldflags=
AS_CASE([$dwm_slurm], [''|no|/usr], [],
    [CPPFLAGS="$CPPFLAGS -isystem $dwm_slurm/include"
     for dwm_folder in "$dwm_slurm/lib" "$dwm_slurm/lib64" "$dwm_slurm"/lib/*-linux-*; do
         test ! -e "$dwm_folder/libslurm.so" || dwm_slurm_ldflags="-L$dwm_folder -Wl,-rpath,$dwm_folder"
     done])
AS_IF([test "$dwm_slurm" != no],
    [AC_CHECK_HEADER([slurm/spank.h],
        [AC_CHECK_LIB([slurm], [slurm_init], [AC_SUBST([SLURM_LIBS], ["$dwm_slurm_ldflags -lslurm"])], [], [$dwm_slurm_ldflags])])])
AS_IF([test -z "$SLURM_LIBS"],
    [DWM_LACK([libslurm and slurm/spank.h: put Slurm's srun on PATH, or give --with-slurm=PREFIX], [libslurm-dev])])
])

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
    [AC_MSG_ERROR([$1 holds Slurm $dwm_source, but $dwm_installed is installed; for another Slurm, give --with-slurm=PREFIX])])
AC_MSG_RESULT([$dwm_source])
])
