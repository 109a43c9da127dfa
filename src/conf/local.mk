# Programs add $(SLURM_LIBS); plugins find libslurm's functions in the program that loads them.
noinst_LTLIBRARIES += libconf.la
libconf_la_SOURCES = src/conf/conf.c src/conf/conf.h src/conf/lines.c src/conf/lines.h src/conf/site.c src/conf/site.h
