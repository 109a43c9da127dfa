noinst_LTLIBRARIES += libsched.la
libsched_la_SOURCES = \
	src/sched/account.c src/sched/account.h \
	src/sched/choice.c src/sched/choice.h \
	src/sched/booker.c \
	src/sched/capacity.c src/sched/capacity.h src/sched/entries.h src/sched/search.c \
	src/sched/claims.h src/sched/contest.c \
	src/sched/copies.c src/sched/copies.h \
	src/sched/dealer.c src/sched/dealer.h \
	src/sched/estimates.c src/sched/estimates.h \
	src/sched/graph.c src/sched/graph.h \
	src/sched/grants.c src/sched/grants.h \
	src/sched/needs.c src/sched/needs.h \
	src/sched/lanes.c src/sched/lanes.h \
	src/sched/outlook.c src/sched/outlook.h \
	src/sched/packing.c src/sched/packing.h \
	src/sched/period.h \
	src/sched/planner.c src/sched/planner.h \
	src/sched/queue.c src/sched/queue.h \
	src/sched/quiet.c src/sched/quiet.h \
	src/sched/ranges.c src/sched/ranges.h \
	src/sched/rates.c src/sched/rates.h \
	src/sched/room.h \
	src/sched/rules.c src/sched/rules.h \
	src/sched/stint.c src/sched/stint.h \
	src/sched/sched.c src/sched/sched.h \
	src/sched/slots.c src/sched/slots.h \
	src/sched/split.c src/sched/split.h \
	src/sched/stock.c src/sched/stock.h \
	src/sched/surplus.c src/sched/surplus.h
libsched_la_LIBADD = -lm

unit_tests += tests/unit/quiet_test tests/unit/ranges_test tests/unit/sched_test
tests_unit_quiet_test_SOURCES = tests/unit/quiet_test.c tests/unit/unit.h
tests_unit_quiet_test_LDADD = libsched.la $(CMOCKA_LIBS)
tests_unit_ranges_test_SOURCES = tests/unit/ranges_test.c tests/unit/unit.h
tests_unit_ranges_test_LDADD = libsched.la $(CMOCKA_LIBS)
tests_unit_sched_test_SOURCES = tests/unit/sched_test.c tests/unit/unit.h
tests_unit_sched_test_LDADD = libsched.la $(CMOCKA_LIBS)

unit_tests += tests/unit/pipeline_test tests/unit/planner_test
tests_unit_pipeline_test_SOURCES = tests/unit/pipeline_test.c tests/unit/planner_rig.h tests/unit/unit.h
tests_unit_pipeline_test_LDADD = libsched.la $(CMOCKA_LIBS)
tests_unit_planner_test_SOURCES = tests/unit/planner_test.c tests/unit/planner_rig.h tests/unit/unit.h
tests_unit_planner_test_LDADD = libsched.la $(CMOCKA_LIBS)
