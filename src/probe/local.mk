noinst_LTLIBRARIES += libprobe.la
libprobe_la_SOURCES = src/probe/bench.c src/probe/bench.h src/probe/child.c src/probe/child.h \
	src/probe/kernels.c src/probe/kernels.h src/probe/layout.c src/probe/layout.h src/probe/load.c \
	src/probe/load.h src/probe/quota.c src/probe/quota.h
libprobe_la_SOURCES += src/probe/devices.c src/probe/devices.h src/probe/gpu.c src/probe/gpu.h \
	src/probe/opencl.c src/probe/opencl.h
libprobe_la_SOURCES += src/probe/contention.c src/probe/contention.h src/probe/hierarchy.c \
	src/probe/hierarchy.h src/probe/scheduling.c src/probe/scheduling.h
libprobe_la_LIBADD = libprobetext.la $(HWLOC_LIBS) -lm -ldl

unit_tests += tests/unit/probe_test
tests_unit_probe_test_SOURCES = tests/unit/probe_test.c tests/unit/scratch.h
tests_unit_probe_test_LDADD = libprobe.la $(CMOCKA_LIBS)

unit_tests += tests/unit/load_test
tests_unit_load_test_SOURCES = tests/unit/load_test.c tests/unit/unit.h
tests_unit_load_test_LDADD = libprobe.la $(CMOCKA_LIBS)
tests_unit_load_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=probe_process_threads

unit_tests += tests/unit/contention_test
tests_unit_contention_test_SOURCES = tests/unit/contention_test.c tests/unit/scratch.h
tests_unit_contention_test_LDADD = libprobe.la $(CMOCKA_LIBS)

unit_tests += tests/unit/gpu_test
tests_unit_gpu_test_SOURCES = tests/unit/gpu_test.c tests/unit/scratch.h
tests_unit_gpu_test_LDADD = libprobe.la libconf.la libplace.la librequest.la libheartbeat.la libwireauth.la libwire.la \
	$(SLURM_LIBS) $(CMOCKA_LIBS)

unit_tests += tests/unit/driver_test
tests_unit_driver_test_SOURCES = tests/unit/driver_test.c tests/unit/unit.h
tests_unit_driver_test_LDADD = libprobe.la libwire.la $(CMOCKA_LIBS)
tests_unit_driver_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=dlopen,--wrap=dlsym,--wrap=posix_spawn
