pkglibexec_PROGRAMS += sdwm-admin
sdwm_admin_SOURCES = src/sdwm/admin/admin.h src/sdwm/admin/ask.c src/sdwm/admin/ask.h src/sdwm/admin/bench.c \
	src/sdwm/admin/compat.h src/sdwm/admin/main.c src/sdwm/admin/nodes.c src/sdwm/admin/why.c \
	src/sdwm/admin/bench_gpus.c src/sdwm/admin/bench_gpus.h src/agent/inventory.c src/sdwm/operands.c \
	src/sdwm/admin/this_node.c src/sdwm/admin/this_node.h src/sdwm/admin/help.c src/sdwm/admin/help.h
sdwm_admin_LDADD = libprobe.la libreport.la libtopology.la libconf.la libwormhole.la libnet.la librequest.la \
	libwireauth.la libwire.la $(SLURM_LIBS)

sdwm_admin_SOURCES += src/sdwm/admin/doctor.c src/sdwm/admin/doctor.h src/sdwm/admin/doctor_cluster.c \
	src/sdwm/admin/doctor_elf.c src/sdwm/admin/doctor_nodes.c src/sdwm/admin/doctor_plugins.c \
	src/sdwm/admin/doctor_settings.c src/agent/sender.c
sdwm_admin_LDADD += libheartbeat.la -ldl

sdwm_admin_SOURCES += src/sdwm/admin/model.c src/sdwm/admin/model.h src/sdwm/admin/model_chart.c \
	src/sdwm/admin/model_options.c src/sdwm/admin/model_print.c

sdwm_admin_SOURCES += src/sdwm/admin/nodes.h src/sdwm/admin/nodes_prometheus.c src/sdwm/admin/nodes_select.c \
	src/sdwm/admin/report.c
sdwm_admin_SOURCES += src/sdwm/admin/placed.c src/sdwm/admin/placed.h

noinst_LTLIBRARIES += libsacct.la
libsacct_la_SOURCES = src/sdwm/admin/sacct.c src/sdwm/admin/sacct.h src/sdwm/admin/sacct_columns.c \
	src/sdwm/admin/sacct_columns.h src/sdwm/admin/sacct_rows.c src/sdwm/admin/sacct_rows.h \
	src/sdwm/admin/sacct_values.c src/sdwm/admin/sacct_values.h
libsacct_la_LIBADD = $(CSV_LIBS) -lm

unit_tests += tests/unit/sacct_test
tests_unit_sacct_test_SOURCES = tests/unit/sacct_test.c tests/unit/unit.h
tests_unit_sacct_test_LDADD = libsacct.la libwire.la $(CMOCKA_LIBS)

sdwm_admin_SOURCES += src/sdwm/admin/replay.c src/sdwm/admin/replay.h src/sdwm/admin/replay_assumptions.c \
	src/sdwm/admin/replay_jobs.c src/sdwm/admin/replay_print.c src/sdwm/admin/replay_site.c
sdwm_admin_LDADD += libsacct.la libreplay.la -lpthread
