# Nothing goes to Slurm's own configuration folder: an admin copies these there.
pkgdata_DATA = contrib/packaging/dwm.conf.example contrib/packaging/spank_dwm.conf
CLEANFILES += contrib/packaging/spank_dwm.conf

contrib/packaging/spank_dwm.conf: contrib/packaging/spank_dwm.conf.in Makefile
	$(fill_template)

completiondir = $(datadir)/bash-completion/completions
completion_DATA = contrib/packaging/completion/sdwm
