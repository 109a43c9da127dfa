# SPDX-License-Identifier: MIT
# Include this in a Makefile, and each line of a recipe runs through "sdwm exec". A rule says what it needs:
#
#     %.bam: private CPUS = 8
#     %.bam: private MEM = 4G
#
# GPUS and TIME_LIMIT work likewise. With HERE = yes, a recipe runs beside make itself, as one that calls
# $(MAKE) should. Without "private", a rule's prerequisites would inherit its needs.
CPUS = 1
dwm_needs = -c $(CPUS) $(MEM:%=--mem=%) $(GPUS:%=--gpus=%) $(TIME_LIMIT:%=--time=%)
# What reads the recipes. Set it after the include, as in: RECIPE_SHELL = /bin/bash -o pipefail -c
RECIPE_SHELL = /bin/sh -c

# These are set for every target and not globally, so that $(shell ...) outside recipes stays on this node.
%: SHELL = $(if $(HERE),env,sdwm)
%: .SHELLFLAGS = $(if $(HERE),,exec $(dwm_needs) --) $(RECIPE_SHELL)
# On NFS, make could otherwise miss that another node has written the target.
%: export DWM_REFRESH = $@

# Half a target would pass for a whole one in the next run.
.DELETE_ON_ERROR:
