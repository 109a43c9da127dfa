spank_dwm_la_SOURCES += src/plugins/spank_dwm/secret.c src/plugins/spank_dwm/secret.h \
	src/plugins/spank_dwm/srun.c src/plugins/spank_dwm/stepd.c
spank_dwm_la_LIBADD += libwirebroker.la
