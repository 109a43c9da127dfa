noinst_LTLIBRARIES += librun.la
librun_la_SOURCES = src/sdwm/run/common.c src/sdwm/run/job.c src/sdwm/run/job.h src/sdwm/run/mail.h \
	src/sdwm/run/options.c src/sdwm/run/options.h src/sdwm/run/run.h src/sdwm/run/spool.c src/sdwm/run/spool.h \
	src/sdwm/run/farm/crew.c src/sdwm/run/farm/rest.c src/sdwm/run/farm/deal.c \
	src/sdwm/run/farm/dispatcher.c src/sdwm/run/farm/dispatcher.h src/sdwm/run/farm/farm.h \
	src/sdwm/run/farm/launch.c src/sdwm/run/farm/launch.h src/sdwm/run/farm/line.c src/sdwm/run/farm/line.h \
	src/sdwm/run/farm/replies.c src/sdwm/run/farm/verdict.c \
	src/sdwm/run/input/backlog.c src/sdwm/run/input/backlog.h src/sdwm/run/input/input.c src/sdwm/run/input/input.h \
	src/sdwm/run/input/quoting.c src/sdwm/run/input/quoting.h \
	src/sdwm/run/input/rows.c src/sdwm/run/input/rows.h src/sdwm/run/input/template.c src/sdwm/run/input/template.h \
	src/sdwm/run/ledger/halt.c src/sdwm/run/ledger/halt.h src/sdwm/run/ledger/history.c src/sdwm/run/ledger/history.h \
	src/sdwm/run/ledger/joblog.c src/sdwm/run/ledger/joblog.h src/sdwm/run/ledger/ledger.c \
	src/sdwm/run/ledger/ledger.h src/sdwm/run/ledger/output.c src/sdwm/run/ledger/output.h \
	src/sdwm/run/ledger/progress.c src/sdwm/run/ledger/progress.h src/sdwm/run/ledger/results.c \
	src/sdwm/run/ledger/results.h \
	src/sdwm/run/worker/child.c src/sdwm/run/worker/child.h src/sdwm/run/worker/command.c \
	src/sdwm/run/worker/command.h src/sdwm/run/worker/guard.c src/sdwm/run/worker/guard.h \
	src/sdwm/run/worker/gpus.c src/sdwm/run/worker/gpus.h \
	src/sdwm/run/worker/words.c src/sdwm/run/worker/words.h src/sdwm/run/worker/worker.c src/sdwm/run/worker/worker.h
librun_la_LIBADD = libclient.la libdeadline.la libsched.la $(CSV_LIBS)

sdwm_SOURCES += src/sdwm/run/run.c
sdwm_LDADD += librun.la

unit_tests += tests/unit/run_test
tests_unit_run_test_SOURCES = tests/unit/run_test.c tests/unit/unit.h
tests_unit_run_test_LDADD = librun.la $(CMOCKA_LIBS)
