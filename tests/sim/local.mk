# The loop service runs as it is; tests/sim stands in for all that it calls, bar these libraries. Of
# libservices.la the linker takes only the service's deal.c and hands.c.
sim_sources = tests/sim/events.c tests/sim/events.h tests/sim/loop_node.c tests/sim/loop_root.c tests/sim/node.c \
	tests/sim/root.c tests/sim/run.c tests/sim/run.h tests/sim/sim.h tests/sim/world.c
sim_libraries = libservices.la libsched.la libwirebroker.la libwire.la

check_PROGRAMS += tests/sim/simulate
tests_sim_simulate_SOURCES = tests/sim/simulate.c tests/sim/peers.c $(sim_sources)
tests_sim_simulate_LDADD = $(sim_libraries)

unit_tests += tests/sim/sim_test
tests_sim_sim_test_SOURCES = tests/sim/sim_test.c tests/sim/peers.c tests/unit/unit.h $(sim_sources)
tests_sim_sim_test_LDADD = $(sim_libraries) $(CMOCKA_LIBS)
