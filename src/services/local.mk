noinst_LTLIBRARIES += libservices.la
libservices_la_SOURCES = \
	src/services/bcast/bcast.h \
	src/services/bcast/gauge.c src/services/bcast/gauge.h \
	src/services/bcast/messages.h \
	src/services/bcast/node.c \
	src/services/bcast/relay.c src/services/bcast/relay.h \
	src/services/bcast/root.c \
	src/services/bcast/survey.c src/services/bcast/survey.h \
	src/services/collective/messages.h \
	src/services/collective/program.h \
	src/services/collective/team.h \
	src/services/collective/node/busy.c \
	src/services/collective/node/calls.c \
	src/services/collective/node/rest.c \
	src/services/collective/node/results.c \
	src/services/collective/node/service.c \
	src/services/collective/node/state.h \
	src/services/collective/node/work.c \
	src/services/collective/root/calls.c \
	src/services/collective/root/losses.c src/services/collective/root/losses.h \
	src/services/collective/root/rests.c \
	src/services/collective/root/results.c \
	src/services/collective/root/service.c \
	src/services/collective/root/state.h \
	src/services/collective/root/work.c \
	src/services/commands/admission.c src/services/commands/admission.h \
	src/services/commands/commands.h \
	src/services/commands/idle.c src/services/commands/idle.h \
	src/services/commands/messages.h \
	src/services/commands/outbox.c src/services/commands/outbox.h \
	src/services/commands/outcome.c src/services/commands/outcome.h \
	src/services/commands/printer.c src/services/commands/printer.h \
	src/services/commands/report.c src/services/commands/report.h \
	src/services/commands/root.c \
	src/services/commands/run.c src/services/commands/run.h \
	src/services/commands/step.c src/services/commands/step.h \
	src/services/copy/copy.h \
	src/services/copy/messages.h \
	src/services/copy/node.c \
	src/services/copy/root.c \
	src/services/executors/channel.c \
	src/services/executors/executors.h \
	src/services/executors/held.c \
	src/services/executors/limit.c src/services/executors/limit.h \
	src/services/executors/pause.c \
	src/services/executors/review.c \
	src/services/executors/root.c \
	src/services/executors/roster.c \
	src/services/executors/state.h \
	src/services/executors/layout.c src/services/executors/layout.h \
	src/services/executors/node.c src/services/executors/node.h \
	src/services/executors/offer.c src/services/executors/offer.h \
	src/services/executors/messages.h \
	src/services/loans/borrower.c src/services/loans/borrower.h \
	src/services/loans/lender.c \
	src/services/loans/loans.h \
	src/services/loans/messages.h \
	src/services/loans/node.c \
	src/services/loans/terms.c src/services/loans/terms.h \
	src/services/loop/deal.c src/services/loop/deal.h \
	src/services/loop/forecast.c src/services/loop/forecast.h \
	src/services/loop/hands.c src/services/loop/hands.h \
	src/services/loop/loop.h \
	src/services/loop/messages.h \
	src/services/loop/node.c \
	src/services/loop/root.c \
	src/services/owners/messages.h \
	src/services/owners/node.c \
	src/services/owners/owners.h \
	src/services/owners/root.c \
	src/services/pool/mesh.c src/services/pool/mesh.h \
	src/services/pool/messages.h \
	src/services/pool/node.c \
	src/services/pool/piles.c src/services/pool/piles.h \
	src/services/pool/pool.h \
	src/services/pool/root.c \
	src/services/queue/account.c src/services/queue/account.h \
	src/services/queue/attempts.c \
	src/services/queue/callers.c src/services/queue/callers.h \
	src/services/queue/client.c \
	src/services/queue/command.c \
	src/services/queue/conduits.c src/services/queue/conduits.h \
	src/services/queue/deadlock.c \
	src/services/queue/endings.c \
	src/services/queue/families.c src/services/queue/families.h \
	src/services/queue/input.c \
	src/services/queue/messages.h \
	src/services/queue/nodes.c \
	src/services/queue/queue.h \
	src/services/queue/requests.c \
	src/services/queue/root.c \
	src/services/queue/spool.c src/services/queue/spool.h \
	src/services/queue/stalls.c \
	src/services/queue/state.h \
	src/services/queue/waits.c \
	src/services/script/call.c \
	src/services/script/messages.h \
	src/services/script/part.c src/services/script/part.h \
	src/services/script/roster.c src/services/script/roster.h \
	src/services/script/script.c src/services/script/script.h \
	src/services/status/digest.c src/services/status/digest.h \
	src/services/status/messages.h \
	src/services/status/queued.c src/services/status/queued.h \
	src/services/status/root.c \
	src/services/status/status.h \
	src/services/shrink/messages.h \
	src/services/shrink/root.c \
	src/services/shrink/shrink.h \
	src/services/usage/launchers.c src/services/usage/launchers.h \
	src/services/usage/messages.h \
	src/services/usage/node.c \
	src/services/usage/record.c src/services/usage/record.h \
	src/services/usage/report.c \
	src/services/usage/root.c \
	src/services/usage/metering.c src/services/usage/metering.h \
	src/services/usage/usage.h \
	src/services/watchdog/messages.h \
	src/services/watchdog/root.c \
	src/services/watchdog/session.c src/services/watchdog/session.h \
	src/services/watchdog/watchdog.h \
	src/services/workers/forks.c src/services/workers/forks.h \
	src/services/workers/messages.h \
	src/services/workers/node.c \
	src/services/workers/root.c \
	src/services/workers/workers.h

unit_tests += tests/unit/queue_store_test
tests_unit_queue_store_test_SOURCES = tests/unit/queue_store_test.c tests/unit/unit.h
tests_unit_queue_store_test_LDADD = libservices.la libwire.la $(CMOCKA_LIBS)

unit_tests += tests/unit/layout_test
tests_unit_layout_test_SOURCES = tests/unit/layout_test.c tests/unit/unit.h
tests_unit_layout_test_LDADD = $(broker_libraries) $(CMOCKA_LIBS)
