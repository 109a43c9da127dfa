# What the brokers share with libdwm and the SPANK plugin.
noinst_LTLIBRARIES += libwirebroker.la
libwirebroker_la_SOURCES = src/wire/call.c src/wire/call.h src/wire/listen.c src/wire/listen.h src/wire/message.h

noinst_LTLIBRARIES += libbrokerlink.la
libbrokerlink_la_SOURCES = src/broker/broker.c src/broker/broker.h src/broker/dial.c src/broker/dial.h \
	src/broker/gate.c src/broker/gate.h src/broker/handshake.c src/broker/handshake.h \
	src/broker/link.c src/broker/link.h
libbrokerlink_la_LIBADD = $(EVENT_LIBS)

pkglibexec_PROGRAMS += dwm-broker
dwm_broker_SOURCES = src/broker/main.c src/broker/tree_shape.h \
	src/broker/node.c src/broker/node.h src/broker/node_loop.c src/broker/node_tasks.c src/broker/node_tree.c \
	src/broker/root.c src/broker/root.h src/broker/root_loop.c src/broker/root_report.c
dwm_broker_LDADD = libbrokerlink.la libsched.la libreport.la libwirebroker.la libwireauth.la libwire.la

unit_tests += tests/unit/broker_test
tests_unit_broker_test_SOURCES = tests/unit/broker_test.c tests/unit/unit.h
tests_unit_broker_test_LDADD = libbrokerlink.la libwirebroker.la libwireauth.la libwire.la $(CMOCKA_LIBS)
