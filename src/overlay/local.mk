noinst_LTLIBRARIES += liboverlay.la
liboverlay_la_SOURCES = \
	src/overlay/branches.c src/overlay/branches.h \
	src/overlay/buffer.c src/overlay/buffer.h \
	src/overlay/caps.c src/overlay/caps.h \
	src/overlay/clients.c src/overlay/clients.h \
	src/overlay/credit.c src/overlay/credit.h \
	src/overlay/dial.c src/overlay/dial.h \
	src/overlay/gate.c src/overlay/gate.h \
	src/overlay/handshake.c src/overlay/handshake.h \
	src/overlay/journal.c src/overlay/journal.h \
	src/overlay/link.c src/overlay/link.h \
	src/overlay/local.c src/overlay/local.h \
	src/overlay/messages.h \
	src/overlay/need.h \
	src/overlay/node.c src/overlay/node.h \
	src/overlay/parcel.c src/overlay/parcel.h \
	src/overlay/reactor.c src/overlay/reactor.h \
	src/overlay/root.c src/overlay/root.h \
	src/overlay/route.h \
	src/overlay/seal.c src/overlay/seal.h \
	src/overlay/shape.c src/overlay/shape.h \
	src/overlay/silence.h \
	src/overlay/socket.c src/overlay/socket.h \
	src/overlay/tree.c src/overlay/tree.h \
	src/overlay/tunnels.c src/overlay/tunnels.h \
	src/overlay/uplink.c src/overlay/uplink.h
liboverlay_la_LIBADD = libcast.la $(EVENT_LIBS) $(SODIUM_LIBS) -lm

overlay_test_libraries = liboverlay.la libwireauth.la libwire.la $(CMOCKA_LIBS)

unit_tests += tests/unit/credit_test tests/unit/gate_test tests/unit/handshake_test
tests_unit_credit_test_SOURCES = tests/unit/credit_test.c tests/unit/unit.h
tests_unit_credit_test_LDADD = $(overlay_test_libraries)
tests_unit_gate_test_SOURCES = tests/unit/gate_test.c tests/unit/unit.h
tests_unit_gate_test_LDADD = $(overlay_test_libraries)
tests_unit_handshake_test_SOURCES = tests/unit/handshake_test.c tests/unit/unit.h
tests_unit_handshake_test_LDADD = $(overlay_test_libraries)

unit_tests += tests/unit/journal_test tests/unit/seal_test tests/unit/shape_test
tests_unit_journal_test_SOURCES = tests/unit/journal_test.c tests/unit/unit.h
tests_unit_journal_test_LDADD = $(overlay_test_libraries)
tests_unit_seal_test_SOURCES = tests/unit/seal_test.c tests/unit/unit.h
tests_unit_seal_test_LDADD = $(overlay_test_libraries)
tests_unit_shape_test_SOURCES = tests/unit/shape_test.c tests/unit/unit.h
tests_unit_shape_test_LDADD = $(overlay_test_libraries)
