# SPDX-License-Identifier: GPL-2.0-or-later
AC_PREREQ([2.69])
AC_INIT([slurm-dwm], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_SRCDIR([src/common/codec.c])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-pax -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AS_CASE([$prefix], [*[[\ :\#]]*],
        [AC_MSG_ERROR([the prefix has a space, a colon or a hash sign, which libtool or slurm.conf cannot take])])

AC_PROG_CC
DWM_FORTRAN
DWM_PYTHON
AM_PROG_AR
LT_INIT([disable-static])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

DWM_LIBRARIES
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes && test -z "$lacks_for_slurm"])

AC_CONFIG_FILES([Makefile src/libdwm/dwm.pc src/bindings/fortran/dwm-fortran.pc])
AC_OUTPUT

DWM_SUMMARY
