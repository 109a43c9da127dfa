# SPDX-License-Identifier: MIT
# Counts the words of each file in samples/, in three stages. In a job: make -j100 -k
include $(dir $(lastword $(MAKEFILE_LIST)))dwm.mk

samples := $(patsubst samples/%.txt,%,$(wildcard samples/*.txt))
$(shell mkdir -p words sorted counts)

all: $(samples:%=counts/%)

words/%: samples/%.txt
	grep -o '[[:alpha:]]\+' $< >$@

sorted/%: private CPUS = 2
sorted/%: private MEM = 200M
sorted/%: words/%
	sort --parallel=$(CPUS) -S 100M $< >$@

counts/%: sorted/%
	uniq -c $< >$@

.PHONY: all
# Keeps the files of the first two stages.
.SECONDARY:
