noinst_LTLIBRARIES += libcast.la
libcast_la_SOURCES = src/net/schedule.c src/net/schedule.h src/net/sites.c src/net/sites.h
libcast_la_LIBADD = -lm

unit_tests += tests/unit/cast_test
tests_unit_cast_test_SOURCES = tests/unit/cast_test.c tests/unit/unit.h
tests_unit_cast_test_LDADD = libcast.la $(CMOCKA_LIBS)
