#!/bin/sh
# SPDX-License-Identifier: MIT
# Counts the words of each file in samples/, in three stages, with no other program to keep track.
#SBATCH --nodes=2 --ntasks-per-node=2 --mem=1G
set -e
mkdir -p words sorted counts
for sample in samples/*.txt; do
	name=$(basename "$sample" .txt)
	words=$(sdwm submit -o "words/$name" grep -o '[[:alpha:]]\+' "$sample")
	sorted=$(sdwm submit --after "$words" -c 2 --mem 200M sort --parallel=2 -S 100M -o "sorted/$name" "words/$name")
	sdwm submit --after "$sorted" uniq -c "sorted/$name" "counts/$name" >/dev/null
done
sdwm wait
