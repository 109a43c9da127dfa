# Programs add $(SLURM_LIBS); plugins find libslurm's functions in the program that loads them.
noinst_LTLIBRARIES += libconf.la
libconf_la_SOURCES = src/conf/conf.c src/conf/conf.h src/conf/index.c src/conf/lines.c src/conf/lines.h src/conf/names.c \
	src/conf/site.c src/conf/site.h src/conf/sources.c src/conf/sources.h src/conf/gres.c src/conf/gres.h \
	src/conf/links.c src/conf/links.h src/conf/words.c src/conf/words.h

noinst_LTLIBRARIES += libtopology.la
libtopology_la_SOURCES = src/conf/topology.c src/conf/topology.h

unit_tests += tests/unit/conf_test
tests_unit_conf_test_SOURCES = tests/unit/conf_test.c tests/unit/scratch.h
tests_unit_conf_test_LDADD = libconf.la librequest.la $(SLURM_LIBS) -lm $(CMOCKA_LIBS)

unit_tests += tests/unit/request_test
tests_unit_request_test_SOURCES = tests/unit/request_test.c tests/unit/unit.h
tests_unit_request_test_LDADD = librequest.la $(CMOCKA_LIBS)
