# The part of src/probe that needs no other library.
noinst_LTLIBRARIES += libprobetext.la
libprobetext_la_SOURCES = src/probe/process.c src/probe/process.h src/probe/text.c src/probe/text.h

noinst_LTLIBRARIES += libmeter.la
libmeter_la_SOURCES = \
	src/meter/totals.c src/meter/totals.h \
	src/meter/cgroup.c src/meter/cgroup.h \
	src/meter/family.c src/meter/family.h \
	src/meter/gpus.c src/meter/gpus.h \
	src/meter/member.c src/meter/member.h \
	src/meter/memory.c src/meter/memory.h \
	src/meter/meter.c src/meter/meter.h \
	src/meter/offsets.c src/meter/offsets.h \
	src/meter/orphans.c src/meter/orphans.h \
	src/meter/pids.c src/meter/pids.h \
	src/meter/ranks.c src/meter/ranks.h \
	src/meter/waiting.c src/meter/waiting.h \
	src/meter/cost.h
libmeter_la_LIBADD = libmpiwait.la libprobetext.la -ldl -lpthread -lm

unit_tests += tests/unit/meter_test tests/unit/meter_bytes_test tests/unit/meter_parts_test tests/unit/meter_gpus_test
tests_unit_meter_test_SOURCES = tests/unit/meter_test.c tests/unit/meter_rig.h
tests_unit_meter_test_LDADD = libmeter.la libwire.la $(CMOCKA_LIBS)
tests_unit_meter_bytes_test_LDADD = $(tests_unit_meter_test_LDADD)
tests_unit_meter_parts_test_SOURCES = tests/unit/meter_parts_test.c tests/unit/unit.h
tests_unit_meter_parts_test_LDADD = $(tests_unit_meter_test_LDADD)
tests_unit_meter_gpus_test_SOURCES = tests/unit/meter_gpus_test.c tests/unit/unit.h
tests_unit_meter_gpus_test_LDADD = $(tests_unit_meter_test_LDADD)
tests_unit_meter_gpus_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=dlopen,--wrap=dlsym
