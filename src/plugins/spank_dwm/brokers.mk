spank_dwm_la_SOURCES += src/plugins/spank_dwm/secret.c src/plugins/spank_dwm/secret.h \
	src/plugins/spank_dwm/profiler.c src/plugins/spank_dwm/profiler.h \
	src/plugins/spank_dwm/script.c src/plugins/spank_dwm/script.h \
	src/plugins/spank_dwm/srun.c src/plugins/spank_dwm/stepd.c \
	src/plugins/spank_dwm/verdict.c src/plugins/spank_dwm/verdict.h
spank_dwm_la_LIBADD += libprofiler.la libwirebroker.la
