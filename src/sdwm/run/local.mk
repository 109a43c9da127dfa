sdwm_SOURCES += src/sdwm/run/run.h src/sdwm/run/run.c src/sdwm/run/farm.c src/sdwm/run/guard.c src/sdwm/run/guard.h \
	src/sdwm/run/command.c src/sdwm/run/command.h src/sdwm/run/list.c src/sdwm/run/list.h \
	src/sdwm/run/output.c src/sdwm/run/output.h src/sdwm/run/words.c src/sdwm/run/words.h
sdwm_LDADD += libdwm.la libwire.la

unit_tests += tests/unit/run_test
tests_unit_run_test_SOURCES = tests/unit/run_test.c tests/unit/unit.h src/sdwm/run/list.c src/sdwm/run/words.c
tests_unit_run_test_LDADD = libwire.la $(CMOCKA_LIBS)
