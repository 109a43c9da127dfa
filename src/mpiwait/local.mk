noinst_LTLIBRARIES += libmpiwait.la
libmpiwait_la_SOURCES = src/mpiwait/mpiwait.h src/mpiwait/absent.c
