noinst_PROGRAMS += contrib/bench/fleet
contrib_bench_fleet_SOURCES = contrib/bench/fleet.c
contrib_bench_fleet_LDADD = libheartbeat.la libwireauth.la libwire.la

noinst_PROGRAMS += contrib/bench/askers
contrib_bench_askers_SOURCES = contrib/bench/askers.c src/sdwm/admin/ask.c
contrib_bench_askers_LDADD = libconf.la librequest.la libwireauth.la libwire.la $(SLURM_LIBS)

check_PROGRAMS += contrib/bench/speculate-driver
contrib_bench_speculate_driver_SOURCES = contrib/bench/speculate.c $(farm_world_sources)
contrib_bench_speculate_driver_LDADD = $(farm_world_libraries)

noinst_PROGRAMS += contrib/bench/workloads-driver
contrib_bench_workloads_driver_SOURCES = contrib/bench/workloads.c
contrib_bench_workloads_driver_LDADD = libreplay.la libsacct.la libconf.la librequest.la libwire.la $(SLURM_LIBS)
