noinst_LTLIBRARIES += librequest.la
librequest_la_SOURCES = src/place/request.c src/place/request.h
librequest_la_LIBADD = -lm

noinst_LTLIBRARIES += libplace.la
libplace_la_SOURCES = src/place/place.h src/place/choose.c src/place/explain.c src/place/rank.c src/place/rank.h \
	src/place/shortlist.c src/place/shortlist.h src/place/switches.c src/place/devices.c src/place/devices.h \
	src/place/forecast.c src/place/forecast.h src/place/plans.c src/place/plans.h \
	src/place/floor.c src/place/floor.h src/place/wait.c \
	src/place/range.c src/place/range.h src/place/tasks.c src/place/tasks.h \
	src/place/balance.c src/place/balance.h src/place/demand.c src/place/demand.h
libplace_la_LIBADD = libnet.la -lm

unit_tests += tests/unit/place_test
tests_unit_place_test_SOURCES = tests/unit/place_test.c tests/unit/place_fixture.h tests/unit/unit.h
tests_unit_place_test_LDADD = libplace.la librequest.la libwire.la $(CMOCKA_LIBS)

unit_tests += tests/unit/policy_test
tests_unit_policy_test_SOURCES = tests/unit/policy_test.c
tests_unit_policy_test_LDADD = $(tests_unit_place_test_LDADD)

unit_tests += tests/unit/comm_test
tests_unit_comm_test_SOURCES = tests/unit/comm_test.c
tests_unit_comm_test_LDADD = $(tests_unit_place_test_LDADD)

unit_tests += tests/unit/size_test
tests_unit_size_test_SOURCES = tests/unit/size_test.c
tests_unit_size_test_LDADD = $(tests_unit_place_test_LDADD)

unit_tests += tests/unit/balance_test
tests_unit_balance_test_SOURCES = tests/unit/balance_test.c
tests_unit_balance_test_LDADD = $(tests_unit_place_test_LDADD)
