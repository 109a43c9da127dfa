# Nothing goes to Slurm's own configuration folder: an admin copies these there.
pkgdata_DATA = contrib/packaging/dwm.conf.example contrib/packaging/spank_dwm.conf
CLEANFILES += contrib/packaging/spank_dwm.conf

contrib/packaging/spank_dwm.conf: contrib/packaging/spank_dwm.conf.in Makefile
	$(fill_template)

# Not in pkgdatadir, which is packaged with the plugins: users of sdwm alone need these too.
pipelinedir = $(datadir)/sdwm/pipeline
pipeline_DATA = contrib/examples/pipeline/Makefile contrib/examples/pipeline/Snakefile \
	contrib/examples/pipeline/dwm.mk contrib/examples/pipeline/submit.sh
pipelineprofiledir = $(pipelinedir)/profile
pipelineprofile_DATA = contrib/examples/pipeline/profile/config.yaml

completiondir = $(datadir)/bash-completion/completions
completion_DATA = contrib/packaging/completion/sdwm
