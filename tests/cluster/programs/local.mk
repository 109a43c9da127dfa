noinst_PROGRAMS += tests/cluster/programs/reporter
tests_cluster_programs_reporter_SOURCES = tests/cluster/programs/reporter.c
tests_cluster_programs_reporter_LDADD = libconf.la librequest.la libheartbeat.la libwireauth.la libwire.la $(SLURM_LIBS)
