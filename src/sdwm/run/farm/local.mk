librun_la_SOURCES += \
	src/sdwm/run/farm/activity.c src/sdwm/run/farm/activity.h \
	src/sdwm/run/farm/asks.c src/sdwm/run/farm/asks.h \
	src/sdwm/run/farm/crew.c src/sdwm/run/farm/crew.h \
	src/sdwm/run/farm/deal.c src/sdwm/run/farm/deal.h \
	src/sdwm/run/farm/endings.c src/sdwm/run/farm/endings.h \
	src/sdwm/run/farm/farm.c src/sdwm/run/farm/farm.h \
	src/sdwm/run/farm/fit.c src/sdwm/run/farm/fit.h \
	src/sdwm/run/farm/floors.c src/sdwm/run/farm/floors.h \
	src/sdwm/run/farm/inbox.c \
	src/sdwm/run/farm/news.c src/sdwm/run/farm/news.h \
	src/sdwm/run/farm/pace.c src/sdwm/run/farm/pace.h \
	src/sdwm/run/farm/rest.c src/sdwm/run/farm/rest.h \
	src/sdwm/run/farm/shrinking.c src/sdwm/run/farm/shrinking.h \
	src/sdwm/run/farm/state.h \
	src/sdwm/run/farm/summary.c src/sdwm/run/farm/summary.h \
	src/sdwm/run/farm/suspects.c src/sdwm/run/farm/suspects.h \
	src/sdwm/run/farm/tail.h \
	src/sdwm/run/farm/waiting.c src/sdwm/run/farm/waiting.h
