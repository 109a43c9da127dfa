
# What the brokers share with libdwm and the SPANK plugin.
noinst_LTLIBRARIES += libwirebroker.la
libwirebroker_la_SOURCES = src/wire/call.c src/wire/call.h src/wire/launch.c src/wire/launch.h src/wire/protocol.h \
	src/wire/reduce.c src/wire/reduce.h src/wire/deque.c src/wire/deque.h src/wire/usage.h \
	src/wire/ended.h src/wire/watchdog.c src/wire/watchdog.h

noinst_LTLIBRARIES += libdeadline.la
libdeadline_la_SOURCES = src/conf/deadline.c src/conf/deadline.h
libdeadline_la_LIBADD = -lm

unit_tests += tests/unit/deadline_test
tests_unit_deadline_test_SOURCES = tests/unit/deadline_test.c tests/unit/unit.h
tests_unit_deadline_test_LDADD = libdeadline.la $(CMOCKA_LIBS)

noinst_LTLIBRARIES += libbroker.la
libbroker_la_SOURCES = src/broker/services.c src/broker/services.h src/broker/starter.c src/broker/starter.h
broker_libraries = libbroker.la libservices.la liboverlay.la libdeadline.la libsched.la libreport.la libmeter.la \
	libwirebroker.la libwireauth.la libwire.la

pkglibexec_PROGRAMS += dwm-broker
dwm_broker_SOURCES = src/broker/main.c
dwm_broker_LDADD = $(broker_libraries)

unit_tests += tests/unit/starter_test
tests_unit_starter_test_SOURCES = tests/unit/starter_test.c tests/unit/unit.h
tests_unit_starter_test_LDADD = libbroker.la $(overlay_test_libraries)
