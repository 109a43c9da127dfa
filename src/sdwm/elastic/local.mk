librun_la_SOURCES += \
	src/sdwm/elastic/env.c src/sdwm/elastic/env.h \
	src/sdwm/elastic/resized.c src/sdwm/elastic/resized.h \
	src/sdwm/elastic/shrink.c src/sdwm/elastic/shrink.h \
	src/sdwm/elastic/slurm.c src/sdwm/elastic/slurm.h
sdwm_SOURCES += src/sdwm/elastic/giver.c src/sdwm/elastic/join.c

unit_tests += tests/unit/elastic_test
tests_unit_elastic_test_SOURCES = tests/unit/elastic_test.c tests/unit/unit.h
tests_unit_elastic_test_LDADD = $(sdwm_LDADD) $(CMOCKA_LIBS)
