librun_la_SOURCES += \
	src/sdwm/run/worker/child.c src/sdwm/run/worker/child.h \
	src/sdwm/run/worker/command.c src/sdwm/run/worker/command.h \
	src/sdwm/run/worker/fence.c src/sdwm/run/worker/fence.h \
	src/sdwm/run/worker/gpus.c src/sdwm/run/worker/gpus.h \
	src/sdwm/run/worker/guard.c src/sdwm/run/worker/guard.h \
	src/sdwm/run/worker/leftovers.c src/sdwm/run/worker/leftovers.h \
	src/sdwm/run/worker/orders.c src/sdwm/run/worker/orders.h \
	src/sdwm/run/worker/replies.c src/sdwm/run/worker/replies.h \
	src/sdwm/run/worker/setup.c src/sdwm/run/worker/setup.h \
	src/sdwm/run/worker/signals.c src/sdwm/run/worker/signals.h \
	src/sdwm/run/worker/stepd.c src/sdwm/run/worker/stepd.h \
	src/sdwm/run/worker/task.c src/sdwm/run/worker/task.h \
	src/sdwm/run/worker/words.c src/sdwm/run/worker/words.h \
	src/sdwm/run/worker/worker.c src/sdwm/run/worker/worker.h
