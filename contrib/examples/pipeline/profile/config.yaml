# SPDX-License-Identifier: MIT
# A profile for Snakemake 7. docs/pipelines.md has the changes for later versions.
# The first "exec" is the shell's, so that a signal to Snakemake's child reaches sdwm.
cluster-sync: "exec sdwm exec -c {threads} --mem {resources.mem_mb}"
# For rules that do not say. Each job is also a Python interpreter, which takes about 60 MB.
default-resources: [mem_mb=300]
# How many may wait or run at once. DWM decides how many of them run.
jobs: 100
max-jobs-per-second: 100
keep-going: true
# For a shared file system's lag, in seconds.
latency-wait: 60
