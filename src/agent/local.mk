pkglibexec_PROGRAMS += dwm-agent
dwm_agent_SOURCES = src/agent/history.c src/agent/history.h src/agent/main.c src/agent/owner.c \
	src/agent/owner.h src/agent/sender.c \
	src/agent/sender.h src/agent/speed.c src/agent/speed.h src/agent/watch.c src/agent/watch.h \
	src/agent/gpus.c src/agent/gpus.h src/agent/inventory.c src/agent/inventory.h \
	src/agent/name.c src/agent/name.h src/agent/service.c src/agent/service.h src/agent/verdict.c src/agent/verdict.h
dwm_agent_LDADD = libshare.la libprobe.la libconf.la librequest.la libheartbeat.la libwireauth.la libwire.la $(SLURM_LIBS)

unit_tests += tests/unit/history_test
tests_unit_history_test_SOURCES = tests/unit/history_test.c tests/unit/scratch.h src/agent/history.c src/agent/verdict.c
tests_unit_history_test_LDADD = libprobe.la $(CMOCKA_LIBS)

unit_tests += tests/unit/service_test
tests_unit_service_test_SOURCES = tests/unit/service_test.c tests/unit/scratch.h src/agent/service.c
tests_unit_service_test_LDADD = libprobetext.la $(CMOCKA_LIBS)

unit_tests += tests/unit/speed_test
tests_unit_speed_test_SOURCES = tests/unit/speed_test.c tests/unit/scratch.h src/agent/history.c src/agent/speed.c \
	src/agent/verdict.c
tests_unit_speed_test_LDADD = $(dwm_agent_LDADD) $(CMOCKA_LIBS)
tests_unit_speed_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=probe_load_look

unit_tests += tests/unit/measuring_test
tests_unit_measuring_test_SOURCES = tests/unit/measuring_test.c tests/unit/scratch.h src/agent/history.c \
	src/agent/speed.c src/agent/verdict.c
tests_unit_measuring_test_LDADD = $(dwm_agent_LDADD) $(CMOCKA_LIBS)
tests_unit_measuring_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=probe_load_look,--wrap=probe_cpu_quota,--wrap=time \
	-Wl,--wrap=probe_child_start_bench,--wrap=probe_child_is_done,--wrap=probe_child_end,--wrap=probe_child_finish_bench
