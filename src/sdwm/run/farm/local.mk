librun_la_SOURCES += \
	src/sdwm/run/farm/activity.c \
	src/sdwm/run/farm/crew.c \
	src/sdwm/run/farm/deal.c \
	src/sdwm/run/farm/dispatcher.c src/sdwm/run/farm/dispatcher.h \
	src/sdwm/run/farm/farm.h \
	src/sdwm/run/farm/held.c \
	src/sdwm/run/farm/launch.c src/sdwm/run/farm/launch.h \
	src/sdwm/run/farm/line.c src/sdwm/run/farm/line.h \
	src/sdwm/run/farm/pace.c \
	src/sdwm/run/farm/replies.c \
	src/sdwm/run/farm/rest.c \
	src/sdwm/run/farm/summary.c src/sdwm/run/farm/summary.h \
	src/sdwm/run/farm/suspects.c \
	src/sdwm/run/farm/verdict.c
