pkglibexec_PROGRAMS += sdwm-admin
sdwm_admin_SOURCES = src/sdwm/admin/admin.h src/sdwm/admin/ask.c src/sdwm/admin/ask.h src/sdwm/admin/bench.c \
	src/sdwm/admin/main.c src/sdwm/admin/nodes.c src/sdwm/admin/why.c
sdwm_admin_LDADD = libprobe.la libreport.la libconf.la librequest.la libwireauth.la libwire.la $(SLURM_LIBS)
