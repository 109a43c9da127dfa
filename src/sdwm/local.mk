sdwm_SOURCES = src/sdwm/sdwm.h src/sdwm/main.c
sdwm_LDADD =
# bin_PROGRAMS += sdwm
