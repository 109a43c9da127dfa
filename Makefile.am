# SPDX-License-Identifier: GPL-2.0-or-later
# One make run builds everything; each folder lists its own targets and unit tests in local.mk.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/src -DDWM_LIBEXECDIR='"$(pkglibexecdir)"' \
	-DDWM_BINDIR='"$(bindir)"' -DDWM_PLUGINDIR='"$(slurmplugindir)"' \
	$(DW_CFLAGS) $(EVENT_CFLAGS) $(HWLOC_CFLAGS) $(JSON_CFLAGS) $(MUNGE_CFLAGS) $(PMIX_CFLAGS:-I%=-isystem %) $(SODIUM_CFLAGS)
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
EXTRA_DIST =
CLEANFILES =
check_PROGRAMS =
check_LTLIBRARIES =
unit_tests =

# Makes a file from the template that is its first prerequisite.
fill_template = $(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|[@]slurmplugindir@|$(slurmplugindir)|g' \
	-e 's|[@]pkglibexecdir@|$(pkglibexecdir)|g' -e 's|[@]pkgdatadir@|$(pkgdatadir)|g' \
	-e 's|[@]docdir@|$(docdir)|g' $< >$@

include src/common/local.mk
include src/wire/local.mk
include src/net/local.mk
include src/place/local.mk
include src/replay/local.mk
include src/sched/local.mk
include src/report/local.mk
include src/libdwm/local.mk
include src/bindings/local.mk
include src/overlay/local.mk
include src/services/local.mk
include src/mpiwait/local.mk
include src/meter/local.mk
include src/broker/local.mk
include docs/man/local.mk
include contrib/packaging/local.mk

# The rest is left out where its libraries are missing; see m4/dwm_libraries.m4.
if BUILD_SDWM
include src/sdwm/local.mk
endif

if BUILD_SLURM_PARTS
include src/conf/local.mk
include src/probe/local.mk
include src/share/local.mk
include src/agent/local.mk
include src/sdwm/admin/local.mk
include src/plugins/spank_dwm/local.mk
include src/plugins/select_dwm/local.mk
include contrib/bench/local.mk
include tests/cluster/programs/local.mk
include tests/sim/local.mk
include tests/farm/local.mk
include tests/faults/local.mk
include tests/fuzz/local.mk
include tests/services/local.mk
endif

if HAVE_CMOCKA
check_PROGRAMS += $(unit_tests)
TESTS = $(unit_tests)
endif

# The tarball has every file that git tracks, and their list, so that it can make a tarball in turn.
dist-hook:
	$(top_srcdir)/contrib/lib/list-sources >$(distdir)/MANIFEST
	tar -C $(top_srcdir) -cf - --verbatim-files-from -T - <$(distdir)/MANIFEST >$(distdir)/sources.tar
	tar -C $(distdir) -xf $(distdir)/sources.tar --skip-old-files --no-same-owner
	rm $(distdir)/sources.tar

AM_DISTCHECK_CONFIGURE_FLAGS = $(SLURM_PREFIX:%=--with-slurm=%) $(SLURM_SOURCE:%=--with-slurm-source=%)
