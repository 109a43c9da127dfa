
# What the brokers share with libdwm and the SPANK plugin.
noinst_LTLIBRARIES += libwirebroker.la
libwirebroker_la_SOURCES = src/wire/call.c src/wire/call.h src/wire/message.h \
	src/wire/reduce.c src/wire/reduce.h src/wire/slot.c src/wire/slot.h

noinst_LTLIBRARIES += libdeadline.la
libdeadline_la_SOURCES = src/conf/deadline.c src/conf/deadline.h
libdeadline_la_LIBADD = -lm

unit_tests += tests/unit/deadline_test
tests_unit_deadline_test_SOURCES = tests/unit/deadline_test.c tests/unit/unit.h
tests_unit_deadline_test_LDADD = libdeadline.la $(CMOCKA_LIBS)

noinst_LTLIBRARIES += libbrokerlink.la
libbrokerlink_la_SOURCES = src/broker/broker.c src/broker/broker.h src/broker/dial.c src/broker/dial.h \
	src/broker/gate.c src/broker/gate.h src/broker/handshake.c src/broker/handshake.h \
	src/broker/link.c src/broker/link.h src/broker/branches.c src/broker/branches.h \
	src/broker/journal.c src/broker/journal.h src/broker/parcel.h \
	src/broker/buffer.c src/broker/buffer.h src/broker/caps.c src/broker/caps.h \
	src/broker/gauge.c src/broker/gauge.h src/broker/relay.c src/broker/relay.h \
	src/broker/node/starter.c src/broker/node/starter.h src/broker/node/uplink.c src/broker/node/uplink.h \
	src/broker/root/shape.c src/broker/root/shape.h src/broker/root/tree.c src/broker/root/tree.h
libbrokerlink_la_LIBADD = libcast.la $(EVENT_LIBS) $(SODIUM_LIBS)

pkglibexec_PROGRAMS += dwm-broker
dwm_broker_SOURCES = src/broker/main.c \
	src/broker/node/node.h src/broker/node/calls.c src/broker/node/life.c src/broker/node/loop.c \
	src/broker/node/mesh.c src/broker/node/pool.c src/broker/node/results.c src/broker/node/tasks.c \
	src/broker/node/work.c src/broker/node/mail.c src/broker/node/deal.c src/broker/node/rest.c \
	src/broker/node/cast.c src/broker/node/busy.c src/broker/root/timeline.c \
	src/broker/root/root.h src/broker/root/calls.c src/broker/root/loop.c src/broker/root/losses.c \
	src/broker/root/members.c src/broker/root/pool.c src/broker/root/report.c src/broker/root/results.c \
	src/broker/root/work.c src/broker/root/lodger.c src/broker/root/dispatch.c src/broker/root/forecast.c \
	src/broker/root/owners.c src/broker/root/cast.c src/broker/root/survey.c \
	src/broker/root/printer.c src/broker/root/printer.h
dwm_broker_LDADD = libbrokerlink.la libdeadline.la libsched.la libreport.la libwirebroker.la libwireauth.la libwire.la $(SODIUM_LIBS) -lpthread

unit_tests += tests/unit/broker_test
tests_unit_broker_test_SOURCES = tests/unit/broker_test.c tests/unit/unit.h
tests_unit_broker_test_LDADD = libbrokerlink.la libwirebroker.la libwireauth.la libwire.la $(CMOCKA_LIBS)

unit_tests += tests/unit/starter_test
tests_unit_starter_test_SOURCES = tests/unit/starter_test.c tests/unit/unit.h
tests_unit_starter_test_LDADD = $(tests_unit_broker_test_LDADD)

unit_tests += tests/unit/tree_test
tests_unit_tree_test_SOURCES = tests/unit/tree_test.c tests/unit/unit.h
tests_unit_tree_test_LDADD = libbrokerlink.la libwire.la $(CMOCKA_LIBS)

unit_tests += tests/unit/secret_test
tests_unit_secret_test_SOURCES = tests/unit/secret_test.c tests/unit/unit.h
tests_unit_secret_test_LDADD = $(tests_unit_broker_test_LDADD) $(SODIUM_LIBS)
