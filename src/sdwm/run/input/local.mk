librun_la_SOURCES += \
	src/sdwm/run/input/backlog.c src/sdwm/run/input/backlog.h \
	src/sdwm/run/input/failed.c src/sdwm/run/input/failed.h \
	src/sdwm/run/input/fill.c \
	src/sdwm/run/input/header.c src/sdwm/run/input/header.h \
	src/sdwm/run/input/input.c src/sdwm/run/input/input.h \
	src/sdwm/run/input/lines.c src/sdwm/run/input/lines.h \
	src/sdwm/run/input/list.c src/sdwm/run/input/list.h \
	src/sdwm/run/input/names.c src/sdwm/run/input/names.h \
	src/sdwm/run/input/parts.h \
	src/sdwm/run/input/paths.c src/sdwm/run/input/paths.h \
	src/sdwm/run/input/quoting.c src/sdwm/run/input/quoting.h \
	src/sdwm/run/input/rows.c src/sdwm/run/input/rows.h \
	src/sdwm/run/input/script.c src/sdwm/run/input/script.h \
	src/sdwm/run/input/shells.c src/sdwm/run/input/shells.h \
	src/sdwm/run/input/sources.c src/sdwm/run/input/sources.h \
	src/sdwm/run/input/template.c src/sdwm/run/input/template.h
