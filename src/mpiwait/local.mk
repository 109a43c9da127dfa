noinst_LTLIBRARIES += libmpiwait.la
libmpiwait_la_SOURCES = src/mpiwait/mpiwait.h src/mpiwait/absent.c

if BUILD_SLURM_PARTS
noinst_LTLIBRARIES += libprofiler.la
libprofiler_la_SOURCES = src/mpiwait/events.c src/mpiwait/events.h src/mpiwait/profiler.c src/mpiwait/profiler.h
endif
