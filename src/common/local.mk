noinst_LTLIBRARIES += libcommon.la
libcommon_la_SOURCES = \
	src/common/clock.c src/common/clock.h \
	src/common/codec.c src/common/codec.h \
	src/common/command.c src/common/command.h \
	src/common/frame.c src/common/frame.h \
	src/common/gpuset.h \
	src/common/hostlist.c src/common/hostlist.h \
	src/common/listen.c src/common/listen.h \
	src/common/message.c src/common/message.h \
	src/common/needs.h \
	src/common/printable.h \
	src/common/process.c src/common/process.h \
	src/common/spawn.c src/common/spawn.h \
	src/common/write.h

unit_tests += tests/unit/frame_test tests/unit/message_test
tests_unit_frame_test_SOURCES = tests/unit/frame_test.c tests/unit/unit.h
tests_unit_frame_test_LDADD = libcommon.la $(CMOCKA_LIBS)
tests_unit_message_test_SOURCES = tests/unit/message_test.c tests/unit/unit.h
tests_unit_message_test_LDADD = libcommon.la $(CMOCKA_LIBS)
