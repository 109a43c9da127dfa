# SPDX-License-Identifier: GPL-2.0-or-later
# The brokers run as they are. process.c and network.c define all of reactor.h, clock.h and socket.h, so the linker
# leaves the real ones in their archives.
unit_tests += tests/faults/faults_test
tests_faults_faults_test_SOURCES = tests/faults/faults_test.c tests/unit/unit.h \
	tests/faults/client.c tests/faults/client.h \
	tests/faults/cluster.c tests/faults/cluster.h \
	tests/faults/dice.c tests/faults/dice.h \
	tests/faults/faults.c tests/faults/faults.h \
	tests/faults/network.c tests/faults/network.h \
	tests/faults/process.c tests/faults/process.h \
	tests/faults/program.c tests/faults/program.h \
	tests/faults/rank.c tests/faults/rank.h \
	tests/faults/runs.c tests/faults/runs.h \
	tests/faults/schedules.c tests/faults/schedules.h \
	tests/faults/stream.c tests/faults/stream.h \
	tests/faults/verdict.c tests/faults/verdict.h \
	tests/faults/worker.c tests/faults/worker.h \
	tests/faults/workload.h \
	tests/faults/wraps.c tests/faults/wraps.h
tests_faults_faults_test_LDADD = $(broker_libraries) $(CMOCKA_LIBS) $(SODIUM_LIBS)
tests_faults_faults_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=deque_create,--wrap=deque_close,--wrap=wire_status_read \
	-Wl,--wrap=crypto_kx_keypair,--wrap=crypto_kx_client_session_keys,--wrap=crypto_kx_server_session_keys
