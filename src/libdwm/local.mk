lib_LTLIBRARIES += libdwm.la
include_HEADERS += src/libdwm/dwm.h
# sdwm run takes it whole, since it uses more than dwm.h.
noinst_LTLIBRARIES += libclient.la
libclient_la_SOURCES = src/libdwm/address.c src/libdwm/address.h src/libdwm/bcast.c \
	src/libdwm/lookup.c src/libdwm/lookup.h src/libdwm/brokers.c src/libdwm/brokers.h \
	src/libdwm/channel.c src/libdwm/channel.h src/libdwm/connection.c src/libdwm/connection.h \
	src/libdwm/error.c src/libdwm/error.h \
	src/libdwm/launcher.c src/libdwm/launcher.h src/libdwm/libpmix.c src/libdwm/libpmix.h \
	src/libdwm/loop.c \
	src/libdwm/meet.c src/libdwm/meet.h src/libdwm/pool.c src/libdwm/ranks.c src/libdwm/ranks.h \
	src/libdwm/session.c src/libdwm/session.h src/libdwm/start.c src/libdwm/start.h src/libdwm/step.c \
	src/libdwm/wireup.c src/libdwm/wireup.h src/libdwm/work.c src/libdwm/work.h
libclient_la_CPPFLAGS = $(AM_CPPFLAGS) \
	-DDWM_LIBDIR_TO_LIBEXECDIR='"$(shell realpath -ms --relative-to='$(libdir)' '$(pkglibexecdir)')"'
libclient_la_LIBADD = libwirebroker.la libwire.la -ldl
libdwm_la_SOURCES =
libdwm_la_LIBADD = libclient.la
# Its exit handler must outlast a dlclose.
libdwm_la_LDFLAGS = $(AM_LDFLAGS) -Wl,-z,nodelete -version-info 0:0:0 -export-symbols-regex '^dwm_'

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = src/libdwm/dwm.pc
