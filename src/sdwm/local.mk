sdwm_SOURCES = src/sdwm/sdwm.h src/sdwm/main.c src/sdwm/operands.c
sdwm_LDADD =
bin_PROGRAMS += sdwm
include src/sdwm/run/local.mk
include src/sdwm/bcast/local.mk
include src/sdwm/bridge/local.mk
include src/sdwm/elastic/local.mk
include src/sdwm/status/local.mk
include src/sdwm/queue/local.mk
include src/sdwm/watchdog/local.mk
