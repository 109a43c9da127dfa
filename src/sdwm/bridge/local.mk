sdwm_SOURCES += src/sdwm/bridge/bridge.c
