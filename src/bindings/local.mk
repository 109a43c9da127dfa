# A compiled module suits one compiler only, so the source is there for the others.
include_HEADERS += src/bindings/fortran/dwm.f90

if HAVE_FORTRAN
lib_LTLIBRARIES += libdwm_fortran.la
libdwm_fortran_la_SOURCES = src/bindings/fortran/dwm.f90
libdwm_fortran_la_LIBADD = libdwm.la
libdwm_fortran_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0
AM_FCFLAGS = $(FORTRAN_WARNINGS)
nodist_fortranmod_HEADERS = dwm.mod
pkgconfig_DATA += src/bindings/fortran/dwm-fortran.pc
CLEANFILES += dwm.mod

dwm.mod: src/bindings/fortran/dwm.lo
	@touch -c $@
endif

pythonpackagedir = $(dwm_pythondir)/dwm
dist_pythonpackage_DATA = \
	src/bindings/python/dwm/__init__.py src/bindings/python/dwm/_bridge.py \
	src/bindings/python/dwm/_buffers.py src/bindings/python/dwm/_definitions.py \
	src/bindings/python/dwm/_executor.py src/bindings/python/dwm/_failures.py \
	src/bindings/python/dwm/_generators.py \
	src/bindings/python/dwm/_interpreter.py src/bindings/python/dwm/_iterator.py \
	src/bindings/python/dwm/_launcher.py src/bindings/python/dwm/_library.py \
	src/bindings/python/dwm/_local.py src/bindings/python/dwm/_manager.py \
	src/bindings/python/dwm/_needs.py src/bindings/python/dwm/_output.py \
	src/bindings/python/dwm/_pace.py src/bindings/python/dwm/_pickling.py \
	src/bindings/python/dwm/_protocol.py src/bindings/python/dwm/_remote.py \
	src/bindings/python/dwm/_session.py src/bindings/python/dwm/_work.py \
	src/bindings/python/dwm/py.typed

# The Python package finds its library and sdwm through these links.
install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(pythonpackagedir)"
	cd "$(DESTDIR)$(pythonpackagedir)" && \
		ln -sf "$$(realpath -m --relative-to=. "$(DESTDIR)$(libdir)")/libdwm.so.0" libdwm.so && \
		ln -sf "$$(realpath -m --relative-to=. "$(DESTDIR)$(bindir)")/sdwm" sdwm

# Users cannot write the compiled files, and each interpreter of a pool would compile the package anew.
install-data-hook:
	test -n "$(DESTDIR)" || "$(PYTHON)" -m compileall -q "$(pythonpackagedir)" || :

uninstall-local:
	rm -rf "$(DESTDIR)$(pythonpackagedir)/libdwm.so" "$(DESTDIR)$(pythonpackagedir)/sdwm" \
		"$(DESTDIR)$(pythonpackagedir)/__pycache__"
