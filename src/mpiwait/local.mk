noinst_LTLIBRARIES += libmpiwait.la
libmpiwait_la_SOURCES = src/mpiwait/mpiwait.h src/mpiwait/summary.c src/mpiwait/summary.h
libmpiwait_la_LIBADD = -lm

if BUILD_SLURM_PARTS
libmpiwait_la_SOURCES += src/mpiwait/module.c src/mpiwait/module.h src/mpiwait/mpiwait.c \
	src/mpiwait/rank.c src/mpiwait/rank.h src/mpiwait/space.c src/mpiwait/space.h \
	src/mpiwait/timesheet.c src/mpiwait/timesheet.h
libmpiwait_la_LIBADD += $(DW_LIBS)

noinst_LTLIBRARIES += libprofiler.la
libprofiler_la_SOURCES = src/mpiwait/events.c src/mpiwait/events.h src/mpiwait/profiler.c src/mpiwait/profiler.h

unit_tests += tests/unit/mpiwait_test tests/unit/profiler_test
tests_unit_mpiwait_test_SOURCES = tests/unit/mpiwait_test.c tests/unit/unit.h
tests_unit_mpiwait_test_LDADD = libmpiwait.la libcommon.la $(CMOCKA_LIBS)
tests_unit_profiler_test_SOURCES = tests/unit/profiler_test.c tests/unit/scratch.h
tests_unit_profiler_test_LDADD = libprofiler.la libcommon.la $(CMOCKA_LIBS)

# So that the other build's file is compiled and linted too.
check_LTLIBRARIES += libmpiwaitabsent.la
libmpiwaitabsent_la_SOURCES = src/mpiwait/absent.c
else
libmpiwait_la_SOURCES += src/mpiwait/absent.c
endif
