slurmplugin_LTLIBRARIES += spank_dwm.la
spank_dwm_la_SOURCES = src/plugins/spank_dwm/spank_dwm.h src/plugins/spank_dwm/dispatch.c \
	src/plugins/spank_dwm/floor.c src/plugins/spank_dwm/settings.c src/plugins/spank_dwm/slurmd.c \
	src/plugins/spank_dwm/shrunk.c src/plugins/spank_dwm/yield.c
spank_dwm_la_LIBADD = libshare.la libprobetext.la libconf.la librequest.la libwire.la
spank_dwm_la_LDFLAGS = $(PLUGIN_LDFLAGS) \
	-export-symbols-regex '^(slurm_spank_.*|plugin_(name|type|version)|spank_plugin_version)$$'
include src/plugins/spank_dwm/brokers.mk
