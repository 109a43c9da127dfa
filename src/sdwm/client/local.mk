librun_la_SOURCES += \
	src/sdwm/client/common.c src/sdwm/client/common.h \
	src/sdwm/client/enrolment.c src/sdwm/client/enrolment.h \
	src/sdwm/client/here.c src/sdwm/client/here.h \
	src/sdwm/client/interrupts.c src/sdwm/client/interrupts.h \
	src/sdwm/client/jobs.c src/sdwm/client/jobs.h \
	src/sdwm/client/line.c src/sdwm/client/line.h \
	src/sdwm/client/needs.c src/sdwm/client/needs.h \
	src/sdwm/client/reach.c src/sdwm/client/reach.h \
	src/sdwm/client/relay.c src/sdwm/client/relay.h \
	src/sdwm/client/relay_keeper.c src/sdwm/client/relay_task.c \
	src/sdwm/client/rendezvous.c src/sdwm/client/rendezvous.h \
	src/sdwm/client/script.c src/sdwm/client/script.h \
	src/sdwm/client/subprocess.c src/sdwm/client/subprocess.h
