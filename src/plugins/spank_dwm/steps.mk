noinst_LTLIBRARIES += libstep.la
libstep_la_SOURCES = src/place/step.c src/place/step.h

# A step's request is one of Slurm's private records.
noinst_LTLIBRARIES += libspanksteps.la
libspanksteps_la_SOURCES = src/plugins/spank_dwm/steps.h
if HAVE_SLURM_SOURCE
libspanksteps_la_SOURCES += src/plugins/spank_dwm/steps.c src/plugins/spank_dwm/step_request.c \
	src/plugins/spank_dwm/step_request.h src/plugins/spank_dwm/redirect.c src/plugins/spank_dwm/redirect.h
libspanksteps_la_CPPFLAGS = $(select_cppflags)
# So that the other build's file is compiled and linted too.
check_LTLIBRARIES += libspankunplaced.la
libspankunplaced_la_SOURCES = src/plugins/spank_dwm/steps_unplaced.c
else
libspanksteps_la_SOURCES += src/plugins/spank_dwm/steps_unplaced.c
endif
spank_dwm_la_LIBADD += libspanksteps.la libstep.la libwireauth.la

unit_tests += tests/unit/step_place_test tests/unit/job_nodes_test
tests_unit_step_place_test_SOURCES = tests/unit/step_place_test.c tests/unit/unit.h
tests_unit_step_place_test_LDADD = libstep.la librequest.la libwire.la $(CMOCKA_LIBS)
tests_unit_job_nodes_test_SOURCES = tests/unit/job_nodes_test.c tests/unit/unit.h
tests_unit_job_nodes_test_LDADD = libwire.la $(CMOCKA_LIBS)
