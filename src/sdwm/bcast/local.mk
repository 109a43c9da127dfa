sdwm_SOURCES += src/sdwm/bcast/bcast.c src/sdwm/bcast/bcast.h src/sdwm/bcast/receive.c src/sdwm/bcast/send.c \
	src/sdwm/bcast/step.c
