# SPDX-License-Identifier: GPL-2.0-or-later
# One make run builds everything; each folder lists its own targets and unit tests in local.mk.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/src -DDWM_LIBEXECDIR='"$(pkglibexecdir)"' \
	$(EVENT_CFLAGS) $(HWLOC_CFLAGS) $(JSON_CFLAGS) $(MUNGE_CFLAGS) $(PMIX_CFLAGS:-I%=-isystem %) $(SODIUM_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	-Wno-unused-parameter -Wno-format-truncation -fno-semantic-interposition -pthread $(WERROR)
AM_LDFLAGS = -Wl,--as-needed
PLUGIN_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared

bin_PROGRAMS =
pkglibexec_PROGRAMS =
lib_LTLIBRARIES =
noinst_PROGRAMS =
noinst_LTLIBRARIES =
slurmplugin_LTLIBRARIES =
include_HEADERS =
EXTRA_DIST = README README.md LICENSES docs
CLEANFILES =
check_PROGRAMS =
unit_tests =

include src/wire/local.mk
include src/conf/local.mk
include src/net/local.mk
include src/place/local.mk
include src/probe/local.mk
include src/share/local.mk
include src/sched/local.mk
include src/report/local.mk
include src/libdwm/local.mk
include src/bindings/local.mk
include src/agent/local.mk
include src/broker/local.mk
include src/sdwm/local.mk
include src/sdwm/admin/local.mk
include src/plugins/spank_dwm/local.mk
include src/plugins/select_dwm/local.mk
include contrib/bench/local.mk
include tests/cluster/programs/local.mk
include tests/sim/local.mk
include tests/fuzz/local.mk

if HAVE_CMOCKA
check_PROGRAMS += $(unit_tests)
TESTS = $(unit_tests)
endif
