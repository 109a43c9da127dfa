noinst_LTLIBRARIES += libmpiwait.la
libmpiwait_la_SOURCES = src/mpiwait/mpiwait.h

if BUILD_SLURM_PARTS
libmpiwait_la_SOURCES += src/mpiwait/account.c src/mpiwait/account.h src/mpiwait/module.c src/mpiwait/module.h \
	src/mpiwait/mpiwait.c src/mpiwait/rank.c src/mpiwait/rank.h src/mpiwait/space.c src/mpiwait/space.h \
	src/mpiwait/summary.c src/mpiwait/summary.h
libmpiwait_la_LIBADD = $(DW_LIBS) -lm

noinst_LTLIBRARIES += libprofiler.la
libprofiler_la_SOURCES = src/mpiwait/events.c src/mpiwait/events.h src/mpiwait/profiler.c src/mpiwait/profiler.h
else
libmpiwait_la_SOURCES += src/mpiwait/absent.c
endif
