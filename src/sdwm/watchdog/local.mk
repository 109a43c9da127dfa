pkglibexec_PROGRAMS += dwm-watchdog
dwm_watchdog_SOURCES = src/sdwm/watchdog/job.c src/sdwm/watchdog/job.h src/sdwm/watchdog/main.c
dwm_watchdog_CPPFLAGS = $(AM_CPPFLAGS)
dwm_watchdog_LDADD = librun.la
if BUILD_SLURM_PARTS
dwm_watchdog_CPPFLAGS += -DWITH_LIBSLURM
dwm_watchdog_LDADD += $(SLURM_LIBS)
endif
