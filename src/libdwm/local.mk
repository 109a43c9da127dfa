lib_LTLIBRARIES += libdwm.la
include_HEADERS += src/libdwm/dwm.h
libdwm_la_SOURCES = src/libdwm/channel.c src/libdwm/channel.h src/libdwm/error.c src/libdwm/error.h \
	src/libdwm/loop.c src/libdwm/pool.c src/libdwm/start.c src/libdwm/start.h src/libdwm/step.c \
	src/libdwm/work.c src/libdwm/work.h src/libdwm/session.c \
	src/libdwm/session.h src/libdwm/wireup.c src/libdwm/wireup.h
libdwm_la_LIBADD = libwirebroker.la libwire.la -ldl
libdwm_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0 -export-symbols-regex '^dwm_'

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = src/libdwm/dwm.pc
