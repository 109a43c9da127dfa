# SPDX-License-Identifier: GPL-2.0-or-later
AC_PREREQ([2.69])
AC_INIT([slurm-dwm], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_SRCDIR([src/wire/codec.c])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-pax -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
DWM_FORTRAN
DWM_PYTHON
AM_PROG_AR
LT_INIT([disable-static])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

PKG_CHECK_MODULES([EVENT], [libevent_core >= 2.1])
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.4])
PKG_CHECK_MODULES([JSON], [json-c >= 0.14])
PKG_CHECK_MODULES([MUNGE], [munge])
PKG_CHECK_MODULES([PMIX], [pmix >= 3])
PKG_CHECK_VAR([PMIX_LIBDIR], [pmix], [libdir])
AC_DEFINE_UNQUOTED([DWM_PMIX_LIBDIR], ["$PMIX_LIBDIR"], [Where libdwm looks for libpmix last])
PKG_CHECK_MODULES([SODIUM], [libsodium])
AC_CHECK_LIB([csv], [csv_init], [AC_SUBST([CSV_LIBS], [-lcsv])], [AC_MSG_ERROR([libcsv is missing; on Debian it is libcsv-dev])])
AC_CHECK_HEADER([CL/cl.h], [], [AC_MSG_ERROR([the OpenCL headers are missing; on Debian they are opencl-c-headers])],
                [#define CL_TARGET_OPENCL_VERSION 120])
PKG_CHECK_MODULES([XXHASH], [libxxhash >= 0.8])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

DWM_SLURM

AC_CONFIG_FILES([Makefile src/libdwm/dwm.pc src/bindings/fortran/dwm-fortran.pc])
AC_OUTPUT

AS_IF([test -z "$SLURM_SOURCE"],
      [AC_MSG_NOTICE([select/dwm will not be built: it needs --with-slurm-source=DIR])])
AS_IF([test "$have_fortran" = no],
      [AC_MSG_NOTICE([only the source of the Fortran module will be installed: no FC compiles it])])
