noinst_LTLIBRARIES += libcommon.la
libcommon_la_SOURCES = src/common/clock.c src/common/clock.h src/common/codec.c src/common/codec.h \
	src/common/command.c src/common/command.h src/common/hostlist.c src/common/hostlist.h \
	src/common/listen.c src/common/listen.h src/common/printable.h src/common/write.h
