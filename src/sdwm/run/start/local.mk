librun_la_SOURCES += \
	src/sdwm/run/start/caller.c src/sdwm/run/start/caller.h \
	src/sdwm/run/start/environment.c src/sdwm/run/start/environment.h \
	src/sdwm/run/start/orphans.c src/sdwm/run/start/orphans.h \
	src/sdwm/run/start/shell.c src/sdwm/run/start/shell.h \
	src/sdwm/run/start/srun.c src/sdwm/run/start/srun.h \
	src/sdwm/run/start/variables.c src/sdwm/run/start/variables.h \
	src/sdwm/run/start/workers.c src/sdwm/run/start/workers.h
