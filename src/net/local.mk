noinst_LTLIBRARIES += libnet.la libwormhole.la
libnet_la_SOURCES = src/net/net.c src/net/net.h src/net/shapes.c src/net/shapes.h src/net/flows.c src/net/flows.h \
	src/net/model.c src/net/model.h
libnet_la_LIBADD = -lm
libwormhole_la_SOURCES = src/net/wormhole.c src/net/wormhole.h

unit_tests += tests/unit/model_test
tests_unit_model_test_SOURCES = tests/unit/model_test.c tests/unit/unit.h
tests_unit_model_test_LDADD = libwormhole.la libnet.la $(CMOCKA_LIBS)

noinst_LTLIBRARIES += libcast.la
libcast_la_SOURCES = src/net/schedule.c src/net/schedule.h src/net/sites.c src/net/sites.h
libcast_la_LIBADD = -lm

unit_tests += tests/unit/cast_test
tests_unit_cast_test_SOURCES = tests/unit/cast_test.c tests/unit/unit.h
tests_unit_cast_test_LDADD = libcast.la $(CMOCKA_LIBS)
