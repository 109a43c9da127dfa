librun_la_SOURCES += \
	src/sdwm/queue/collect.c src/sdwm/queue/collect.h \
	src/sdwm/queue/connection.c src/sdwm/queue/connection.h \
	src/sdwm/queue/ids.c src/sdwm/queue/ids.h \
	src/sdwm/queue/feed.c src/sdwm/queue/feed.h

sdwm_SOURCES += src/sdwm/queue/exec.c src/sdwm/queue/forward.c src/sdwm/queue/forward.h src/sdwm/queue/submit.c \
	src/sdwm/queue/list.c src/sdwm/queue/list.h src/sdwm/queue/usage.c src/sdwm/queue/usage.h src/sdwm/queue/wait.c

unit_tests += tests/unit/queue_client_test
tests_unit_queue_client_test_SOURCES = tests/unit/queue_client_test.c tests/unit/unit.h
tests_unit_queue_client_test_LDADD = librun.la $(CMOCKA_LIBS)
