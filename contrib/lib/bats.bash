# SPDX-License-Identifier: GPL-2.0-or-later
# Runs files of cluster tests for contrib/check, and counts their results.
# shellcheck disable=SC2154 # contrib/check sets the shared variables

# Far above what any file takes; it turns a hang into a failure.
bats_timeout_s=480

# bats_longest_first FILE...: one to a line, by tests/cluster/seconds. A file that it lacks may be long.
bats_longest_first() {
	printf '%s\n' "$@" | awk 'NR == FNR { seconds[$2] = $1; next }
		{ name = $0; sub(/.*\//, "", name); print name in seconds ? seconds[name] : 9999, $0 }' "$top/tests/cluster/seconds" - |
		sort -srn -k1,1 | cut -d' ' -f2-
}

# A line such as "# check: from 25.05" names the first Slurm that has what the file tests.
bats_suits_slurm() {
	local first
	first=$(sed -n 's/^# check: from //p' "$1")
	printf '%s\n' "${first:-0}" "$(slurm_version)" | sort -CV
}

# bats_count FILE STATUS: a test that was skipped, or never reached, has failed.
bats_count() {
	local name=${1##*/} line planned=0 seen=0 before=${#failures[@]}
	while IFS= read -r line; do
		case $line in
		1..*) planned=${line#1..} && continue ;;
		'not ok '*) fail "$name: ${line#not ok * }" ;;
		'ok '*' # skip'*) fail "$name: ${line#ok * }" ;;
		'ok '*) pass "$name: ${line#ok * }" ;;
		*) echo "        $line" && continue ;;
		esac
		seen=$((seen + 1))
	done <"$logs/$name.tap"
	if ((${#failures[@]} == before && ($2 != 0 || seen == 0 || seen != planned))); then
		fail "$name: ran $seen of $planned tests, and ended with status $2"
	fi
}

# bats_run AT_ONCE FILE...
bats_run() {
	local at_once=$1 pid status
	local -A running=() began=()
	shift
	while (($# + ${#running[@]} > 0)); do
		if (($# > 0 && ${#running[@]} < at_once)); then
			timeout -k 10 "$bats_timeout_s" bats --tap --print-output-on-failure "$1" >"$logs/${1##*/}.tap" 2>&1 &
			running[$!]=$1 began[$!]=$SECONDS
			shift
			continue
		fi
		for pid in "${!running[@]}"; do
			! kill -0 "$pid" 2>/dev/null || continue
			wait "$pid"
			status=$?
			bats_count "${running[$pid]}" "$status"
			echo "$((SECONDS - began[$pid])) ${running[$pid]##*/}" >>"$logs/seconds"
			unset "running[$pid]"
		done
		sleep 0.2
	done
}

bats_remove_sandboxes() {
	local state
	for state in "$(DWM_SANDBOX=$DWM_TEST_RUN contrib/sandbox dir)"-*; do
		DWM_SANDBOX=${state##*/dwm-sandbox-} contrib/sandbox down
		fail "${state##*/} was left up"
	done
}
