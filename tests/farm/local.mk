# The farm, the backlog and the grants run as they are. These files come before librun.la, and so replace its clock,
# input, ledger and messages to the user.
farm_world_sources = tests/farm/client.c tests/farm/client.h tests/farm/events.c tests/farm/events.h \
	tests/farm/root.c tests/farm/root.h tests/farm/workers.c tests/farm/workers.h tests/farm/world.c tests/farm/world.h
farm_world_libraries = librun.la libwire.la
farm_test_sources = tests/farm/checks.c tests/farm/checks.h tests/unit/unit.h $(farm_world_sources)
farm_test_libraries = $(farm_world_libraries) $(CMOCKA_LIBS)

unit_tests += tests/farm/slots_test tests/farm/grants_test tests/farm/dealer_test
tests_farm_slots_test_LDADD = libsched.la $(CMOCKA_LIBS)
tests_farm_grants_test_LDADD = libsched.la $(CMOCKA_LIBS)
tests_farm_dealer_test_LDADD = libsched.la $(CMOCKA_LIBS)

unit_tests += tests/farm/dealing_test tests/farm/failures_test tests/farm/losses_test tests/farm/speculate_test \
	tests/farm/messages_test tests/farm/random_test
tests_farm_dealing_test_SOURCES = tests/farm/dealing_test.c $(farm_test_sources)
tests_farm_dealing_test_LDADD = $(farm_test_libraries)
tests_farm_failures_test_SOURCES = tests/farm/failures_test.c $(farm_test_sources)
tests_farm_failures_test_LDADD = $(farm_test_libraries)
tests_farm_losses_test_SOURCES = tests/farm/losses_test.c $(farm_test_sources)
tests_farm_losses_test_LDADD = $(farm_test_libraries)
tests_farm_speculate_test_SOURCES = tests/farm/speculate_test.c $(farm_test_sources)
tests_farm_speculate_test_LDADD = $(farm_test_libraries)
tests_farm_messages_test_SOURCES = tests/farm/messages_test.c $(farm_test_sources)
tests_farm_messages_test_LDADD = $(farm_test_libraries)
tests_farm_random_test_SOURCES = tests/farm/random_test.c $(farm_test_sources)
tests_farm_random_test_LDADD = $(farm_test_libraries)

unit_tests += tests/farm/capacity_test tests/farm/contest_test tests/farm/needs_test
tests_farm_capacity_test_LDADD = libsched.la $(CMOCKA_LIBS)
tests_farm_contest_test_LDADD = libsched.la $(CMOCKA_LIBS)
tests_farm_needs_test_SOURCES = tests/farm/needs_test.c $(farm_test_sources)
tests_farm_needs_test_LDADD = $(farm_test_libraries)
