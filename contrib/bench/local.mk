noinst_PROGRAMS += contrib/bench/fleet
contrib_bench_fleet_SOURCES = contrib/bench/fleet.c
contrib_bench_fleet_LDADD = libheartbeat.la libwireauth.la libwire.la
