noinst_LTLIBRARIES += librun.la
librun_la_SOURCES = \
	src/sdwm/run/defaults.c src/sdwm/run/defaults.h \
	src/sdwm/run/dispatcher.c src/sdwm/run/dispatcher.h \
	src/sdwm/run/help.c src/sdwm/run/help.h \
	src/sdwm/run/job.c src/sdwm/run/job.h \
	src/sdwm/run/options.c src/sdwm/run/options.h \
	src/sdwm/run/run.h \
	src/sdwm/run/session.c src/sdwm/run/session.h \
	src/sdwm/run/spool.c src/sdwm/run/spool.h
include src/sdwm/client/local.mk
include src/sdwm/run/farm/local.mk
include src/sdwm/run/input/local.mk
include src/sdwm/run/ledger/local.mk
include src/sdwm/run/start/local.mk
include src/sdwm/run/worker/local.mk
librun_la_LIBADD = libclient.la libdeadline.la liboverlay.la libreport.la libsched.la $(CSV_LIBS)

sdwm_SOURCES += src/sdwm/run/run.c
sdwm_LDADD += librun.la

unit_tests += tests/unit/run_test
tests_unit_run_test_SOURCES = tests/unit/run_test.c tests/unit/unit.h
tests_unit_run_test_LDADD = librun.la $(CMOCKA_LIBS)
