noinst_LTLIBRARIES += libreplay.la
libreplay_la_SOURCES = src/replay/replay.c src/replay/replay.h src/replay/backfill.c src/replay/backfill.h \
	src/replay/bits.h src/replay/calendar.c src/replay/calendar.h src/replay/forecast.c src/replay/forecast.h \
	src/replay/need.c src/replay/need.h src/replay/select.c src/replay/select.h src/replay/state.c src/replay/state.h \
	src/replay/steer.c src/replay/steer.h
libreplay_la_LIBADD = libplace.la -lm

unit_tests += tests/unit/replay_test
tests_unit_replay_test_SOURCES = tests/unit/replay_test.c
tests_unit_replay_test_LDADD = libreplay.la librequest.la libwire.la $(CMOCKA_LIBS)
