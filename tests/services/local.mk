# SPDX-License-Identifier: GPL-2.0-or-later
# Objects come before libraries, so the stand-in takes the place of the overlay's files and of the clock.
fake_overlay = tests/services/fake.c tests/services/fake.h tests/services/fake_parts.h \
	tests/services/fake_link.c tests/services/fake_node.c tests/services/fake_root.c tests/services/fake_time.c \
	tests/services/fake_ranks.c tests/services/fake_ranks.h \
	tests/services/fake_workers.c tests/services/fake_workers.h tests/unit/unit.h
fake_libraries = $(broker_libraries) $(CMOCKA_LIBS)
fake_flags = $(AM_LDFLAGS) -Wl,--wrap=wire_status_read

unit_tests += tests/services/bcast_test
tests_services_bcast_test_SOURCES = tests/services/bcast_test.c $(fake_overlay)
tests_services_bcast_test_LDADD = $(fake_libraries)
tests_services_bcast_test_LDFLAGS = $(fake_flags)

unit_tests += tests/services/collective_test
tests_services_collective_test_SOURCES = tests/services/collective_test.c $(fake_overlay)
tests_services_collective_test_LDADD = $(fake_libraries)
tests_services_collective_test_LDFLAGS = $(fake_flags)

unit_tests += tests/services/commands_test
tests_services_commands_test_SOURCES = tests/services/commands_test.c $(fake_overlay)
tests_services_commands_test_LDADD = $(fake_libraries)
tests_services_commands_test_LDFLAGS = $(fake_flags)

unit_tests += tests/services/commands_printer_test
tests_services_commands_printer_test_SOURCES = tests/services/commands_printer_test.c $(fake_overlay)
tests_services_commands_printer_test_LDADD = $(fake_libraries)
tests_services_commands_printer_test_LDFLAGS = $(fake_flags)

unit_tests += tests/services/commands_sharing_test
tests_services_commands_sharing_test_SOURCES = tests/services/commands_sharing_test.c $(fake_overlay)
tests_services_commands_sharing_test_LDADD = $(fake_libraries)
tests_services_commands_sharing_test_LDFLAGS = $(fake_flags)

unit_tests += tests/services/copy_test
tests_services_copy_test_SOURCES = tests/services/copy_test.c $(fake_overlay)
tests_services_copy_test_LDADD = $(fake_libraries)
tests_services_copy_test_LDFLAGS = $(fake_flags)

unit_tests += tests/services/disorder_test
tests_services_disorder_test_SOURCES = tests/services/disorder_test.c $(fake_overlay)
tests_services_disorder_test_LDADD = $(fake_libraries)
tests_services_disorder_test_LDFLAGS = $(fake_flags)

unit_tests += tests/services/executors_node_test
tests_services_executors_node_test_SOURCES = tests/services/executors_node_test.c $(fake_overlay)
tests_services_executors_node_test_LDADD = $(fake_libraries)
tests_services_executors_node_test_LDFLAGS = $(fake_flags)

unit_tests += tests/services/loop_test
tests_services_loop_test_SOURCES = tests/services/loop_test.c $(fake_overlay)
tests_services_loop_test_LDADD = $(fake_libraries)
tests_services_loop_test_LDFLAGS = $(fake_flags)

unit_tests += tests/services/losses_test
tests_services_losses_test_SOURCES = tests/services/losses_test.c tests/unit/unit.h
tests_services_losses_test_LDADD = $(broker_libraries) $(CMOCKA_LIBS)

unit_tests += tests/services/node_calls_test
tests_services_node_calls_test_SOURCES = tests/services/node_calls_test.c $(fake_overlay)
tests_services_node_calls_test_LDADD = $(fake_libraries)
tests_services_node_calls_test_LDFLAGS = $(fake_flags)

unit_tests += tests/services/owners_test
tests_services_owners_test_SOURCES = tests/services/owners_test.c $(fake_overlay)
tests_services_owners_test_LDADD = $(fake_libraries)
tests_services_owners_test_LDFLAGS = $(fake_flags)

unit_tests += tests/services/pool_test
tests_services_pool_test_SOURCES = tests/services/pool_test.c $(fake_overlay)
tests_services_pool_test_LDADD = $(fake_libraries)
tests_services_pool_test_LDFLAGS = $(fake_flags)

unit_tests += tests/services/root_calls_test
tests_services_root_calls_test_SOURCES = tests/services/root_calls_test.c $(fake_overlay)
tests_services_root_calls_test_LDADD = $(fake_libraries)
tests_services_root_calls_test_LDFLAGS = $(fake_flags)

unit_tests += tests/services/usage_test
tests_services_usage_test_SOURCES = tests/services/usage_test.c $(fake_overlay)
tests_services_usage_test_LDADD = $(fake_libraries)
tests_services_usage_test_LDFLAGS = $(fake_flags)

unit_tests += tests/services/workers_test
tests_services_workers_test_SOURCES = tests/services/workers_test.c $(fake_overlay)
tests_services_workers_test_LDADD = $(fake_libraries)
tests_services_workers_test_LDFLAGS = $(fake_flags)
