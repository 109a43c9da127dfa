# SPDX-License-Identifier: GPL-2.0-or-later
# Follows a guide on the sandbox, as its reader would. A test file loads helpers and this file, and sets GUIDE:
#
#	GUIDE=$TOP/docs/guides/user.md
#	@test "a list is run" {
#		guide_run 'Run a list of commands'
#		guide_output_matches
#		assert_equal "$(cat sums.txt | wc -l)" 40
#	}
#	@test "every section is run" { guide_is_covered; }
#
# A section reaches from its heading to the next heading of any level. Two kinds of fenced block in it count:
#
#	```sh title="job.sh"    A file, in any language. It is saved as alice, or as root if its path is absolute.
#	```console              Each "$ " line is run on ctl as alice, and each "# " line as root. A line that ends in a
#	                        backslash goes on in the next. The other lines are the output that the guide shows.
#
# Each command must succeed. Each user's variables and current folder last until the end of the test. After a command
# prints "Submitted batch job 7", the job is awaited and must complete. If the guide shows "Submitted batch job 12"
# there, the number 12 stands for 7 in the later commands, so show ids that the commands use for nothing else.
#
# guide_run HEADING                  Follows the section. GUIDE_OUTPUT is then all that its commands printed,
#                                    GUIDE_SHOWN all the output that it shows, and GUIDE_JOB the last job's id.
# guide_shows TEXT...                Each text is in both, apart from numbers, their units and spacing.
# guide_output_matches [REGEX...]    So is every line of GUIDE_SHOWN, except "..." and those that match a REGEX.
# guide_is_covered [HEADING...]      The test file has a guide_run 'HEADING' for each section with such a block,
#                                    except for the sections named.
#
# These come before guide_run and last for one test. A GLOB is matched against the whole command, as the guide has it.
#
# guide_rewrite FROM TO              Replaces a text in commands, files and file names, as /etc/slurm by $STATE/etc.
# guide_instead GLOB COMMAND...      Runs COMMAND in the test's shell instead, with the guide's command as its last
#                                    argument. Use ":" to skip. It also replaces the saving of a file, whose
#                                    "command" is "save NAME" and whose text is on the standard input.
# guide_before GLOB COMMAND...       Runs COMMAND in the test's shell first, such as a wait_until.
# guide_fails GLOB                   The command must fail.
# guide_job_reaches GLOB STATE       The command's job must reach a STATE other than COMPLETED, such as PENDING or
#                                    'FAILED|TIMEOUT'.
#
# guide_shell USER COMMAND           Runs a line of shell as the guide's commands are run.

declare -gA guide_rules=() guide_job_ids=()
declare -ga guide_rewrites=()

guide_rewrite() { guide_rewrites+=("$1" "$2"); }
guide_instead() { guide_rules["instead $1"]=$(printf '%q ' "${@:2}"); }
guide_before() { guide_rules["before $1"]=$(printf '%q ' "${@:2}"); }
guide_fails() { guide_rules["fails $1"]=yes; }
guide_job_reaches() { guide_rules["reaches $1"]=$2; }

# guide_rule KIND COMMAND: prints the rule of that kind for the command, if there is one.
guide_rule() {
	local key
	for key in "${!guide_rules[@]}"; do
		# shellcheck disable=SC2053 # the key is a glob
		if [[ "$1 $2" == $key ]]; then
			echo "${guide_rules[$key]}"
			return
		fi
	done
}

# Prints the guide as steps, each of four fields that end in a NUL: heading, kind, subject and text.
# The kind is "file", with its name and content, or a user, with a command and the output shown.
guide_steps() {
	awk '
		function flush() {
			if (kind != "") printf "%s%c%s%c%s%c%s%c", heading, 0, kind, 0, subject, 0, text, 0
			kind = text = ""
		}
		!fenced && /^#+ / { heading = $0; sub(/^#+ /, "", heading) }
		!fenced && /^ *```/ {
			fenced = 1; indent = index($0, "`"); console = /```console/
			if (match($0, /title="[^"]+"/)) { kind = "file"; subject = substr($0, RSTART + 7, RLENGTH - 8) }
			next
		}
		!fenced { next }
		/^ *```$/ { flush(); fenced = 0; next }
		{ $0 = substr($0, indent) }
		console && kind != "" && subject ~ /\\$/ { subject = subject "\n" $0; next }
		console && /^[$#] / { flush(); kind = /^#/ ? "root" : "alice"; subject = substr($0, 3); next }
		kind != "" { text = text $0 "\n" }
	' "${GUIDE:?}"
}

guide_rewritten() {
	local text=$1 i
	for ((i = 0; i < ${#guide_rewrites[@]}; i += 2)); do
		text=${text//"${guide_rewrites[i]}"/"${guide_rewrites[i + 1]}"}
	done
	printf '%s' "$text"
}

guide_with_real_job_ids() {
	local rest=$1
	while [[ $rest =~ ^([^[:alnum:]]*)([[:alnum:]]+)(.*)$ ]]; do
		printf '%s' "${BASH_REMATCH[1]}${guide_job_ids[${BASH_REMATCH[2]}]:-${BASH_REMATCH[2]}}"
		rest=${BASH_REMATCH[3]}
	done
	printf '%s' "$rest"
}

guide_shell() {
	local status=0
	before_command "$2"
	# shellcheck disable=SC2016 # for the inner shell
	timeout --foreground $((180 * ${DWM_PATIENCE:-1})) "$SANDBOX" in --user "$1" bash -c '
		GUIDE_STATE=$1 GUIDE_COMMAND=$2
		set --
		[ ! -e "$GUIDE_STATE" ] || . "$GUIDE_STATE"
		save() { export -p; declare -p PATH $(compgen -v | grep "^[a-z]"); printf "cd %q\n" "$PWD"; }
		trap "save >\"\$GUIDE_STATE\"" EXIT
		set -eo pipefail
		eval "$GUIDE_COMMAND"
	' bash "$WORK/.guide-$1-${BATS_TEST_NUMBER:-0}" "$2" 3>&- || status=$?
	# SIGPIPE is how "| head" ends a writer.
	((status == 141)) || return "$status"
}

guide_job_states() {
	admin squeue --noheader --array --states=all --jobs="$1" --format=%T | sort -u
}

# guide_job_has_settled ID STATE: the job, or each task of the array, is in that state or has ended.
guide_job_has_settled() {
	local states
	states=$(guide_job_states "$1") && [ -n "$states" ] &&
		! grep -Evx "$2" <<<"$states" | grep -Eqx 'PENDING|CONFIGURING|RUNNING|COMPLETING'
}

# guide_await_job COMMAND SHOWN PRINTED
guide_await_job() {
	local submitted='Submitted batch job ([0-9]+)' wanted states
	[[ $3 =~ $submitted ]] || return 0
	GUIDE_JOB=${BASH_REMATCH[1]}
	[[ ! $2 =~ $submitted ]] || guide_job_ids[${BASH_REMATCH[1]}]=$GUIDE_JOB
	wanted=$(guide_rule reaches "$1")
	wait_until 180 guide_job_has_settled "$GUIDE_JOB" "${wanted:=COMPLETED}" || return
	states=$(guide_job_states "$GUIDE_JOB")
	[[ $states =~ ^($wanted)$ ]] || fail "the job of \"$1\" is $states, not $wanted" "$(tail -n 20 ./*.out 2>&1)"
}

# guide_save NAME TEXT
guide_save() {
	local name instead owner=alice
	name=$(guide_rewritten "$1")
	instead=$(guide_rule instead "save $1")
	[[ $name != /* ]] || owner=root
	guide_rewritten "$2" >"$BATS_TEST_TMPDIR/guide-file"
	if [ -n "$instead" ]; then
		eval "$instead ${name@Q}"
	else
		guide_shell "$owner" "cat >${name@Q}"
	fi <"$BATS_TEST_TMPDIR/guide-file"
}

# guide_type USER COMMAND SHOWN
guide_type() {
	local command instead printed status=0 log=$BATS_TEST_TMPDIR/guide-output
	command=$(guide_rewritten "$(guide_with_real_job_ids "$2")")
	instead=$(guide_rule instead "$2")
	eval "$(guide_rule before "$2")"
	echo "$1\$ $command"
	# A file, because a pipe would stay open as long as a command in the background runs.
	rm -f "$log"
	if [ -n "$instead" ]; then
		eval "$instead ${command@Q}"
	else
		guide_shell "$1" "$command" || status=$?
	fi </dev/null >"$log" 2>&1
	printed=$(<"$log")
	[ -z "$printed" ] || echo "$printed"
	GUIDE_OUTPUT+=$printed$'\n' GUIDE_SHOWN+=$3
	if [ -n "$(guide_rule fails "$2")" ]; then
		((status != 0 && status != 124)) || fail "\"$2\" should have failed, but its status is $status"
	else
		((status == 0)) || fail "\"$2\" failed with status $status" || return
		guide_await_job "$2" "$3" "$printed"
	fi
}

guide_run() {
	local steps i found=false
	GUIDE_OUTPUT='' GUIDE_SHOWN=''
	mapfile -d '' steps < <(guide_steps)
	for ((i = 0; i < ${#steps[@]}; i += 4)); do
		[ "${steps[i]}" = "$1" ] || continue
		found=true
		if [ "${steps[i + 1]}" = file ]; then
			guide_save "${steps[@]:i+2:2}"
		else
			guide_type "${steps[@]:i+1:3}"
		fi
	done
	$found || fail "$GUIDE has no section \"$1\" with a command or a file"
}

# Leaves the words of each line. Numbers, their units, ranges of nodes, bars and spacing differ from run to run.
guide_wording() {
	sed -E 's/\[[0-9,-]+\]/0/g; s/\b[0-9a-f]{12,}\b/0/g; s/[0-9]+([.,:][0-9]+)*/0/g; s/0 ([KMGT]iB|B|ms|us|s|min|h)\b/0/g
		s/#+//g; s/[[:space:]]+/ /g; s/^ //; s/ $//' <<<"$1"
}

guide_shows() {
	local text
	for text; do
		[[ $(guide_wording "$GUIDE_SHOWN") == *"$(guide_wording "$text")"* ]] || fail "the guide does not show: $text" || return
		[[ $(guide_wording "$GUIDE_OUTPUT") == *"$(guide_wording "$text")"* ]] || fail "no command printed: $text" || return
	done
}

guide_output_matches() {
	local line printed IFS='|'
	printed=$(guide_wording "$GUIDE_OUTPUT")
	while IFS= read -r line; do
		[[ $line =~ ^\ *(\.\.\.)?$ ]] || { (($#)) && [[ $line =~ $* ]]; } ||
			grep -Fqx -- "$(guide_wording "$line")" <<<"$printed" ||
			fail "the guide shows a line that no command printed:" "$line" || return
	done <<<"$GUIDE_SHOWN"
}

guide_is_covered() {
	local steps i heading
	mapfile -d '' steps < <(guide_steps)
	((${#steps[@]} > 0)) || fail "$GUIDE has no commands" || return
	for ((i = 0; i < ${#steps[@]}; i += 4)); do
		heading=${steps[i]}
		grep -Fqx -- "$heading" < <(printf '%s\n' "$@") ||
			grep -Fq -e "guide_run '$heading'" -e "guide_run \"$heading\"" < <(grep -v '^\s*#' "$BATS_TEST_FILENAME") ||
			fail "no test runs the section \"$heading\"" || return
	done
}
