noinst_LTLIBRARIES += libwire.la libwireauth.la
libwire_la_SOURCES = src/wire/orders.h src/wire/origin.h \
	src/wire/gpus.c src/wire/gpus.h src/wire/job.h src/wire/placement.c src/wire/placement.h \
	src/wire/resources.c src/wire/resources.h src/wire/score.h src/wire/status.c src/wire/status.h \
	src/wire/strip.c src/wire/strip.h
libwire_la_SOURCES += src/wire/placed.c src/wire/placed.h src/wire/shrunk.c src/wire/shrunk.h \
	src/wire/job_nodes.c src/wire/job_nodes.h
libwire_la_LIBADD = libcommon.la -lm
libwireauth_la_SOURCES = src/wire/auth.c src/wire/auth.h src/wire/libmunge.c src/wire/libmunge.h src/wire/query.c
libwireauth_la_LIBADD = -ldl -lpthread -lm

unit_tests += tests/unit/wire_test
tests_unit_wire_test_SOURCES = tests/unit/wire_test.c tests/unit/unit.h
tests_unit_wire_test_LDADD = libwirebroker.la libwireauth.la libwire.la $(CMOCKA_LIBS)

noinst_LTLIBRARIES += libheartbeat.la
libheartbeat_la_SOURCES = src/wire/heartbeat.c src/wire/heartbeat.h src/wire/query.h
libheartbeat_la_LIBADD = $(SODIUM_LIBS)

unit_tests += tests/unit/records_test
tests_unit_records_test_SOURCES = tests/unit/records_test.c tests/unit/unit.h
tests_unit_records_test_LDADD = libheartbeat.la libwire.la $(CMOCKA_LIBS)

unit_tests += tests/unit/reduce_test tests/unit/deque_test
tests_unit_reduce_test_SOURCES = tests/unit/reduce_test.c tests/unit/unit.h
tests_unit_reduce_test_LDADD = libwirebroker.la libwire.la $(CMOCKA_LIBS)
tests_unit_deque_test_SOURCES = tests/unit/deque_test.c tests/unit/unit.h
tests_unit_deque_test_LDADD = libwirebroker.la libwire.la $(CMOCKA_LIBS)

unit_tests += tests/unit/deque_race_test
tests_unit_deque_race_test_LDADD = $(tests_unit_deque_test_LDADD)
