# SPDX-License-Identifier: GPL-2.0-or-later
# DWM_LIBRARIES: finds the libraries of each part. A part also needs those of the parts before it, and is left out
# if any is missing. The lacks_for_* variables name the missing ones.
AC_DEFUN([DWM_LIBRARIES], [
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing])])
dwm_lacks=
DWM_MODULE([EVENT], [libevent_core], [2.1], [libevent-dev])
DWM_MODULE([JSON], [json-c], [0.14], [libjson-c-dev])
DWM_MODULE([MUNGE], [munge], [0.5], [libmunge-dev])
DWM_MODULE([PMIX], [pmix], [3], [libpmix-dev])
DWM_MODULE([SODIUM], [libsodium], [1], [libsodium-dev])
AS_IF([test -n "$dwm_lacks"], [AC_MSG_ERROR([even libdwm cannot be built without:$dwm_lacks
docs/install.md says how to get them without root.])])
PKG_CHECK_VAR([PMIX_LIBDIR], [pmix], [libdir])
AC_DEFINE_UNQUOTED([DWM_PMIX_LIBDIR], ["$PMIX_LIBDIR"], [Where libdwm looks for libpmix last])
PKG_CHECK_VAR([MUNGE_LIBDIR], [munge], [libdir])
AC_DEFINE_UNQUOTED([DWM_MUNGE_LIBDIR], ["$MUNGE_LIBDIR"], [Where DWM looks for libmunge last])

DWM_LIBRARY([CSV], [csv], [csv.h], [csv_init], [libcsv-dev])
DWM_MODULE([XXHASH], [libxxhash], [0.8], [libxxhash-dev])
lacks_for_sdwm=$dwm_lacks
AM_CONDITIONAL([BUILD_SDWM], [test -z "$lacks_for_sdwm"])

DWM_SLURM_LIBRARY
DWM_MODULE([HWLOC], [hwloc], [2.4], [libhwloc-dev])
DWM_MODULE([DW], [libdw], [0.178], [libdw-dev])
AC_CHECK_HEADER([CL/cl.h], [], [DWM_LACK([the OpenCL headers], [opencl-c-headers])],
    [#define CL_TARGET_OPENCL_VERSION 120])
lacks_for_slurm=$dwm_lacks
AM_CONDITIONAL([BUILD_SLURM_PARTS], [test -z "$lacks_for_slurm"])
DWM_SLURM
])

# DWM_LACK(WHAT, DEBIAN-PACKAGE)
AC_DEFUN([DWM_LACK], [dwm_lacks="$dwm_lacks
    $1 (on Debian, $2)"])

# DWM_MODULE(VARIABLE, MODULE, LEAST-VERSION, DEBIAN-PACKAGE)
AC_DEFUN([DWM_MODULE], [PKG_CHECK_MODULES([$1], [$2 >= $3], [], [DWM_LACK([$2 $3 or later], [$4])])])

# DWM_LIBRARY(VARIABLE, NAME, HEADER, FUNCTION, DEBIAN-PACKAGE): for one that pkg-config may not know.
AC_DEFUN([DWM_LIBRARY], [
AC_CHECK_HEADER([$3], [AC_CHECK_LIB([$2], [$4], [AC_SUBST([$1_LIBS], [-l$2])])])
AS_IF([test -z "$$1_LIBS"], [DWM_LACK([lib$2 and $3, through LDFLAGS and CPPFLAGS], [$5])])
])

# DWM_SUMMARY: says what is left out, and why.
AC_DEFUN([DWM_SUMMARY], [
AS_IF([test -n "$lacks_for_sdwm"], [AC_MSG_WARN([sdwm will not be built; it needs:$lacks_for_sdwm])])
AS_IF([test -n "$lacks_for_slurm"],
    [AC_MSG_WARN([the plugins, and sdwm's subcommands for admins, such as nodes and doctor, will not be built; they need:$lacks_for_slurm])],
    [test -z "$SLURM_SOURCE"],
    [AC_MSG_WARN([select/dwm will not be built; it needs --with-slurm-source=DIR])])
AS_IF([test "$have_fortran" = no],
    [AC_MSG_NOTICE([only the source of the Fortran module will be installed: no FC compiles it])])
])
