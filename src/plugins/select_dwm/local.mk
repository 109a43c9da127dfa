select_dir = src/plugins/select_dwm
EXTRA_DIST += $(select_dir)/exports.map

if HAVE_SLURM_SOURCE
select_cppflags = $(AM_CPPFLAGS) -I$(top_srcdir)/$(select_dir)/slurm-include -idirafter $(SLURM_SOURCE)
select_libs = libselect.la libstep.la libplace.la libconf.la librequest.la libheartbeat.la libwirebroker.la \
	libwireauth.la libwire.la
# The plugin's threads outlive its fini, so it is never unloaded.
select_ldflags = $(PLUGIN_LDFLAGS) -Wl,-z,nodelete -Wl,--version-script=$(top_srcdir)/$(select_dir)/exports.map

noinst_LTLIBRARIES += libselect.la
libselect_la_SOURCES = src/plugins/select_dwm/compat.h src/plugins/select_dwm/slurm-include/config.h \
	src/plugins/select_dwm/allocation.c src/plugins/select_dwm/allocation.h \
	src/plugins/select_dwm/answers.c src/plugins/select_dwm/answers.h \
	src/plugins/select_dwm/components.c src/plugins/select_dwm/components.h \
	src/plugins/select_dwm/cores.c src/plugins/select_dwm/cores.h \
	src/plugins/select_dwm/eligible.c src/plugins/select_dwm/eligible.h \
	src/plugins/select_dwm/fit.c src/plugins/select_dwm/fit.h \
	src/plugins/select_dwm/gpus.c src/plugins/select_dwm/gpus.h \
	src/plugins/select_dwm/gres.c src/plugins/select_dwm/gres.h \
	src/plugins/select_dwm/inner.c src/plugins/select_dwm/inner.h \
	src/plugins/select_dwm/job_env.c src/plugins/select_dwm/job_env.h \
	src/plugins/select_dwm/network.c src/plugins/select_dwm/network.h \
	src/plugins/select_dwm/questions.c src/plugins/select_dwm/reports.c \
	src/plugins/select_dwm/queue.c src/plugins/select_dwm/queue.h \
	src/plugins/select_dwm/shape.c src/plugins/select_dwm/shape.h \
	src/plugins/select_dwm/saved.c src/plugins/select_dwm/saved.h \
	src/plugins/select_dwm/service.c src/plugins/select_dwm/service.h \
	src/plugins/select_dwm/steer.c src/plugins/select_dwm/steer.h \
	src/plugins/select_dwm/survey.c src/plugins/select_dwm/survey.h \
	src/plugins/select_dwm/table.c src/plugins/select_dwm/table.h \
	src/plugins/select_dwm/topology.c src/plugins/select_dwm/topology.h \
	src/plugins/select_dwm/trials.c src/plugins/select_dwm/trials.h \
	src/plugins/select_dwm/why.c src/plugins/select_dwm/why.h \
	src/plugins/select_dwm/usage.c src/plugins/select_dwm/usage.h
libselect_la_SOURCES += src/plugins/select_dwm/tokens.c src/plugins/select_dwm/tokens.h
libselect_la_SOURCES += src/plugins/select_dwm/reasons.c src/plugins/select_dwm/reasons.h
libselect_la_SOURCES += src/plugins/select_dwm/record.c src/plugins/select_dwm/record.h
libselect_la_SOURCES += src/plugins/select_dwm/definitions.c src/plugins/select_dwm/definitions.h \
	src/plugins/select_dwm/kinds.c src/plugins/select_dwm/kinds.h
libselect_la_CPPFLAGS = $(select_cppflags)

slurmplugin_LTLIBRARIES += select_dwm.la
select_dwm_la_SOURCES = src/plugins/select_dwm/plugin.c
select_dwm_la_CPPFLAGS = $(select_cppflags)
select_dwm_la_LIBADD = $(select_libs) -ldl
select_dwm_la_LDFLAGS = $(select_ldflags)

# The same plugin under cons_tres's own name, for the front of PluginDir.
overlaydir = $(slurmplugindir)/dwm-overlay
overlay_LTLIBRARIES = select_cons_tres.la
select_cons_tres_la_SOURCES = $(select_dwm_la_SOURCES)
select_cons_tres_la_CPPFLAGS = $(select_cppflags) -DDWM_OVERLAY
select_cons_tres_la_LIBADD = $(select_dwm_la_LIBADD)
select_cons_tres_la_LDFLAGS = $(select_ldflags)
endif

unit_tests += tests/unit/kinds_test
tests_unit_kinds_test_SOURCES = tests/unit/kinds_test.c tests/unit/scratch.h src/plugins/select_dwm/kinds.c \
	src/plugins/select_dwm/saved.c src/plugins/select_dwm/table.c
tests_unit_kinds_test_LDADD = $(fuzz_select_libs) $(CMOCKA_LIBS)
tests_unit_kinds_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=clock_now_s

unit_tests += tests/unit/releases_test
tests_unit_releases_test_SOURCES = tests/unit/releases_test.c tests/unit/unit.h
tests_unit_releases_test_CPPFLAGS = $(AM_CPPFLAGS) -DRELEASES='"$(abs_top_srcdir)/tests/releases"'
tests_unit_releases_test_LDADD = $(tests_unit_conf_test_LDADD)

include src/plugins/spank_dwm/steps.mk
