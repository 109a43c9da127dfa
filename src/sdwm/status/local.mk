noinst_LTLIBRARIES += libstatus.la
libstatus_la_SOURCES = src/sdwm/status/json.c src/sdwm/status/screen.c src/sdwm/status/screen.h \
	src/sdwm/status/text.c src/sdwm/status/view.c src/sdwm/status/view.h

sdwm_SOURCES += src/sdwm/status/status.c
sdwm_LDADD += libstatus.la librun.la

unit_tests += tests/unit/status_test
tests_unit_status_test_SOURCES = tests/unit/status_test.c tests/unit/unit.h
tests_unit_status_test_LDADD = libstatus.la libservices.la librun.la $(CMOCKA_LIBS)
