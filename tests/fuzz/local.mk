# SPDX-License-Identifier: GPL-2.0-or-later
# A target is NAME.c, seeds/NAME/, and two lines here: one adds it to fuzz_targets, and one gives its LDADD.
# contrib/fuzz links libFuzzer first, whose main then takes the place of the driver's.
fuzz_targets =
unit_tests += $(fuzz_targets)
EXTRA_DIST += tests/fuzz/seeds

if HAVE_CMOCKA
check_LTLIBRARIES += libfuzz.la
endif
libfuzz_la_SOURCES = tests/fuzz/driver.c tests/fuzz/exits.c tests/fuzz/figures.h tests/fuzz/fuzz.c tests/fuzz/fuzz.h \
	tests/fuzz/includes.c
libfuzz_la_CPPFLAGS = $(AM_CPPFLAGS) -DFUZZ_SEEDS='"$(abs_top_srcdir)/tests/fuzz/seeds"'
libfuzz_la_LIBADD = $(CMOCKA_LIBS) -lm

fuzz_conf_libs = libconf.la librequest.la $(SLURM_LIBS)
fuzz_select_libs = $(fuzz_conf_libs) libheartbeat.la libwireauth.la libwire.la
fuzz_overlay_libs = liboverlay.la libwireauth.la libwire.la

fuzz_targets += tests/fuzz/heartbeat
tests_fuzz_heartbeat_LDADD = libfuzz.la libheartbeat.la libwireauth.la libwire.la

fuzz_targets += tests/fuzz/placement
tests_fuzz_placement_LDADD = libfuzz.la libwire.la

fuzz_targets += tests/fuzz/call
tests_fuzz_call_LDADD = libfuzz.la libwirebroker.la libwire.la

fuzz_targets += tests/fuzz/strip
tests_fuzz_strip_LDADD = libfuzz.la libwire.la

fuzz_targets += tests/fuzz/messages
tests_fuzz_messages_LDADD = libfuzz.la libwirebroker.la libwire.la

# Includes every file that declares a message. Each build looks again, so that a new one cannot be missed.
$(tests_fuzz_messages_OBJECTS): tests/fuzz/messages.inc
tests/fuzz/messages.inc: look-for-messages
	@$(MKDIR_P) $(@D)
	@(cd $(top_srcdir)/src && grep -rlE --include='*.[ch]' '^\s*MESSAGE\w*\(' *) | LC_ALL=C sort | \
		sed 's/.*/#include "&"/' >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
.PHONY: look-for-messages
CLEANFILES += tests/fuzz/messages.inc

fuzz_targets += tests/fuzz/caller
tests_fuzz_caller_LDADD = libfuzz.la librun.la

fuzz_targets += tests/fuzz/roster
tests_fuzz_roster_LDADD = libfuzz.la librun.la

fuzz_targets += tests/fuzz/answer
tests_fuzz_answer_SOURCES = tests/fuzz/answer.c src/sdwm/admin/ask.c
tests_fuzz_answer_LDADD = libfuzz.la $(fuzz_select_libs)

fuzz_targets += tests/fuzz/controller
tests_fuzz_controller_SOURCES = tests/fuzz/controller.c src/plugins/select_dwm/questions.c \
	src/plugins/select_dwm/reports.c src/plugins/select_dwm/table.c
tests_fuzz_controller_LDADD = libfuzz.la $(fuzz_select_libs)
tests_fuzz_controller_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=usleep

fuzz_targets += tests/fuzz/handshake
tests_fuzz_handshake_LDADD = libfuzz.la $(fuzz_overlay_libs)

fuzz_targets += tests/fuzz/frames
tests_fuzz_frames_LDADD = libfuzz.la $(fuzz_overlay_libs)

fuzz_targets += tests/fuzz/flags
tests_fuzz_flags_LDADD = libfuzz.la librequest.la

fuzz_targets += tests/fuzz/conf
tests_fuzz_conf_LDADD = libfuzz.la $(fuzz_conf_libs)
tests_fuzz_conf_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=glob,--undefined=__wrap_glob

fuzz_targets += tests/fuzz/gres
tests_fuzz_gres_LDADD = libfuzz.la $(fuzz_conf_libs)
tests_fuzz_gres_LDFLAGS = $(tests_fuzz_conf_LDFLAGS)

fuzz_targets += tests/fuzz/topology
tests_fuzz_topology_LDADD = libfuzz.la libtopology.la libnet.la $(fuzz_conf_libs)
tests_fuzz_topology_LDFLAGS = $(tests_fuzz_conf_LDFLAGS)

fuzz_targets += tests/fuzz/speeds
tests_fuzz_speeds_SOURCES = tests/fuzz/speeds.c src/plugins/select_dwm/saved.c src/plugins/select_dwm/table.c
tests_fuzz_speeds_LDADD = libfuzz.la $(fuzz_select_libs)
tests_fuzz_speeds_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=clock_now_s

fuzz_targets += tests/fuzz/benchmarks
tests_fuzz_benchmarks_SOURCES = tests/fuzz/benchmarks.c src/agent/history.c src/agent/verdict.c
tests_fuzz_benchmarks_LDADD = libfuzz.la libprobe.la libwire.la

fuzz_targets += tests/fuzz/tasks
tests_fuzz_tasks_LDADD = libfuzz.la librun.la

fuzz_targets += tests/fuzz/template
tests_fuzz_template_LDADD = libfuzz.la librun.la

fuzz_targets += tests/fuzz/options
tests_fuzz_options_LDADD = libfuzz.la librun.la
tests_fuzz_options_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=exit

fuzz_targets += tests/fuzz/joblog
tests_fuzz_joblog_LDADD = libfuzz.la librun.la
tests_fuzz_joblog_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=exit

fuzz_targets += tests/fuzz/report
tests_fuzz_report_LDADD = libfuzz.la libreport.la libwire.la

fuzz_targets += tests/fuzz/sacct
tests_fuzz_sacct_LDADD = libfuzz.la libsacct.la libwire.la
