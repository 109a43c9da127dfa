# SPDX-License-Identifier: GPL-2.0-or-later
# DWM_FORTRAN: looks for a compiler that can build the Fortran module. FC=no does without.
AC_DEFUN([DWM_FORTRAN], [
AC_REQUIRE([AC_PROG_FC])
AC_LANG_PUSH([Fortran])
ac_ext=f90
AC_MSG_CHECKING([whether the Fortran module compiles])
cp "$srcdir/src/bindings/fortran/dwm.f90" conftest.f90
have_fortran=no
AS_IF([test -n "$FC" && test "$FC" != no], [AC_COMPILE_IFELSE([], [have_fortran=yes])])
rm -f conftest.f90
AC_MSG_RESULT([$have_fortran])
AC_LANG_POP([Fortran])
AM_CONDITIONAL([HAVE_FORTRAN], [test "$have_fortran" = yes])
AS_IF([test "$ac_cv_fc_compiler_gnu" = yes], [AC_SUBST([FORTRAN_WARNINGS], ['-std=f2018 -Wall -Wextra $(WERROR)'])])
# Not includedir: pkg-config drops -I/usr/include, where Fortran compilers do not look.
AC_SUBST([fortranmoddir], ['${libdir}/slurm-dwm/fortran'])
])

# DWM_PYTHON: chooses the folder of the Python package, which suits every Python from 3.9 on.
AC_DEFUN([DWM_PYTHON], [
AC_ARG_VAR([PYTHON], [the Python whose own folder under PREFIX/lib, if it has one, gets the package])
AC_PATH_PROG([PYTHON], [python3], [false])
AC_ARG_WITH([pythondir],
    [AS_HELP_STRING([--with-pythondir=DIR], [where the Python package goes])],
    [dwm_pythondir=$withval],
    [dwm_prefix=$prefix
     test "$dwm_prefix" != NONE || dwm_prefix=$ac_default_prefix
     dwm_site=$("$PYTHON" -c 'import site; print(*site.getsitepackages(), sep="\n")' |
         sed -n "s|^$dwm_prefix/lib/||p" | sed 1q)
     dwm_pythondir='${prefix}/lib/'${dwm_site:-python3/site-packages}])
AC_SUBST([dwm_pythondir])
])
