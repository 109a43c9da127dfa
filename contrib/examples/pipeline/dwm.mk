# SPDX-License-Identifier: MIT
# Include this in a Makefile, and each line of a recipe runs through "sdwm exec". A rule says what it needs:
#
#     %.bam: private CPUS = 8
#     %.bam: private MEM = 4G
#
# GPUS and TIME_LIMIT work likewise. With HERE = yes, a recipe runs beside make itself, as one that calls
# $(MAKE) should. Without "private", a rule's prerequisites would inherit its needs.
CPUS = 1
# The environment may have a variable of the same name for another purpose.
dwm_option = $(if $(filter environment%,$(origin $1)),,$($1:%=--$2=%))
dwm_needs = -c $(CPUS) $(call dwm_option,MEM,mem) $(call dwm_option,GPUS,gpus) $(call dwm_option,TIME_LIMIT,time)
dwm_is_here = $(filter yes,$(HERE))

# The Makefile's own SHELL and .SHELLFLAGS read the recipes. A rule that needs others sets RECIPE_SHELL.
RECIPE_SHELL = $(dwm_shell)
dwm_shell := $(SHELL) $(.SHELLFLAGS)
# They may be set after the include, and make expands GPATH once it has read all the files.
GPATH += $(eval dwm_shell := $$(SHELL) $$(.SHELLFLAGS))

# These are set for every target and not globally, so that $(shell ...) outside recipes stays on this node.
%: override SHELL = $(if $(dwm_is_here),env,sdwm)
%: override .SHELLFLAGS = $(if $(dwm_is_here),,exec $(dwm_needs) --) $(RECIPE_SHELL)
# On NFS, make could otherwise miss that another node has written the target.
%: export DWM_REFRESH = $@

# Half a target would pass for a whole one in the next run.
.DELETE_ON_ERROR:
