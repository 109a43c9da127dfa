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
dist_pythonpackage_DATA = src/bindings/python/dwm/__init__.py src/bindings/python/dwm/_buffers.py \
	src/bindings/python/dwm/_iterator.py src/bindings/python/dwm/_library.py \
	src/bindings/python/dwm/_session.py src/bindings/python/dwm/_work.py src/bindings/python/dwm/py.typed

# The Python package finds its library through this link.
install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(pythonpackagedir)"
	cd "$(DESTDIR)$(pythonpackagedir)" && \
		ln -sf "$$(realpath -m --relative-to=. "$(DESTDIR)$(libdir)")/libdwm.so.0" libdwm.so

uninstall-local:
	rm -rf "$(DESTDIR)$(pythonpackagedir)/libdwm.so" "$(DESTDIR)$(pythonpackagedir)/__pycache__"
