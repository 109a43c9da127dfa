# SPDX-License-Identifier: GPL-2.0-or-later
# The kernels in contrib/examples, built as a user builds them. Answers are published ones, or worked out here in awk.
# shellcheck disable=SC2016,SC2154 # for awk; bats sets stderr

load helpers

setup_file() {
	cluster_up --dwm-conf 'NodeName=DEFAULT Speed=1' n1:max n2:max n3:max
	PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig make -s -j2 -f "$TOP/contrib/examples/Makefile"
	# docs/examples.md gives the reason for the ring.
	export OMPI_MCA_mpi_yield_when_idle=1 SLURM_PMIX_FENCE=ring
}

# Slurm 22.05 can lose Open MPI's own fence, as docs/design/brokers.md tells. A step that hangs is repeated only if a
# node has logged that fault.
mpi_step() {
	local log=$BATS_TEST_TMPDIR/step.err status
	for _ in 1 2 3; do
		status=0
		user timeout 60 srun -K1 --dwm=off --mpi=pmix -N3 -n4 "$@" 2>"$log" || status=$?
		((status == 124)) || break
		grep -q 'mpi/pmix.*Connection reject from' "$log" || break
	done
	cat "$log" >&2
	return $status
}

# version seq|dwm|mpi KERNEL ARG...
version() {
	case $1 in
	seq) "./$2-seq" "${@:3}" ;;
	dwm) user timeout 180 srun --dwm-report=report.json -N3 -n4 "./$2" "${@:3}" ;;
	mpi) mpi_step "./$2-mpi" "${@:3}" ;;
	esac
}

# assert_all_give ANSWER KERNEL ARG...
assert_all_give() {
	local each
	for each in seq dwm mpi; do
		run -0 --separate-stderr version $each "${@:2}"
		assert_equal "$each ${lines[-1]}" "$each $1"
	done
}

assert_length() {
	run -0 ./tsp-seq "$1"
	assert_equal "$1 ${lines[-1]}" "$1 $2"
}

# assert_refused TEXT MESSAGE: printf expands the text.
assert_refused() {
	printf '%b' "$1" >bad.tsp
	run -1 ./tsp-seq bad.tsp
	assert_contains "$output" "bad.tsp$2"
}

# matrix CITIES SEED RANGE: random symmetric distances.
matrix() {
	awk -v n="$1" -v seed="$2" -v range="$3" 'BEGIN {
		srand(seed)
		for (a = 0; a < n; a++)
			for (b = 0; b < a; b++)
				d[a, b] = d[b, a] = int(range * rand())
		for (a = 0; a < n; a++)
			for (b = 0; b < n; b++)
				printf "%d%s", d[a, b], b + 1 < n ? " " : "\n"
	}'
}

# explicit FORMAT: turns a matrix into a TSPLIB file.
explicit() {
	awk -v format="$1" '{ for (b = 1; b <= NF; b++) d[NR, b] = $b } END {
		print "TYPE: TSP\nDIMENSION: " NR "\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: " format "\nEDGE_WEIGHT_SECTION"
		for (i = 1; i <= NR; i++)
			for (j = 1; j <= NR; j++) {
				row = format ~ /COL/ ? j : i
				column = i + j - row
				if (format ~ /FULL/ || (row == column ? format ~ /DIAG/ : (row < column) == (format ~ /UPPER/)))
					printf "%d%s", d[row, column], ++count % 7 ? " " : "\n"
			}
		print "\nEOF"
	}'
}

# The shortest tour of a matrix, by dynamic programming over the sets of cities.
shortest() {
	awk '{ for (b = 1; b <= NF; b++) d[NR - 1, b - 1] = $b }
		function rest(set, a,    b, way, least) {
			if (set == 2 ^ NR - 1)
				return d[a, 0]
			if ((set, a) in known)
				return known[set, a]
			least = 1e18
			for (b = 1; b < NR; b++)
				if (int(set / 2 ^ b) % 2 == 0 && (way = d[a, b] + rest(set + 2 ^ b, b)) < least)
					least = way
			return known[set, a] = least
		}
		END { print rest(1, 0) }'
}

# tour_length FILE TOUR: for EUC_2D. Prints nothing unless the tour has each city once.
tour_length() {
	awk -v tour="$2" '/^[0-9]/ { x[$1] = $2; y[$1] = $3; cities++ } END {
		n = split(tour, order, " ")
		for (i = 1; i <= n; i++) {
			a = order[i]; b = order[i % n + 1]
			distinct += a in x && !seen[a]++
			sum += int(sqrt((x[a] - x[b]) ^ 2 + (y[a] - y[b]) ^ 2) + 0.5)
		}
		if (n == cities && distinct == n)
			print sum
	}' "$1"
}

@test "each Mandelbrot gives the checksum of the whole image, and writes the same picture" {
	local each checksum
	checksum=$(awk 'BEGIN {
		for (y = 0; y < 300; y++)
			for (x = 0; x < 40; x++) {
				for (count = re = im = 0; count < 200 && re * re + im * im <= 4; count++) {
					next_re = re * re - im * im + (-2 + 2.5 * x / 40)
					im = 2 * re * im + (1.25 - 2.5 * y / 300)
					re = next_re
				}
				sum += (x + 1) * (y + 1) * count
			}
		printf "%.0f\n", sum
	}')
	for each in seq dwm mpi; do
		run -0 --separate-stderr version $each mandelbrot 40 300 200 $each.pgm
		assert_equal "$output" "$checksum"
		cmp seq.pgm $each.pgm
	done
	assert_equal "$(head -n3 seq.pgm | xargs) $(tail -n+4 seq.pgm | wc -c)" "P5 40 300 255 12000"
}

@test "each matrix product has the checksum that follows from its factors" {
	assert_all_give "$(awk 'BEGIN {
		for (k = 0; k < 400; k++) {
			for (i = a = b = 0; i < 400; i++) {
				a += (i + 1) * ((i * k + i + 1) % 7)
				b += (i + 1) * ((k * i + 2 * k + 1) % 11)
			}
			sum += a * b
		}
		printf "%.0f\n", sum
	}')" matmul 400
}

@test "each N-queens gives the published counts" {
	assert_all_give 73712 queens 13
	assert_equal "$(seq 10 | xargs -n1 ./queens-seq | xargs)" "1 0 0 2 10 4 40 92 352 724"
}

@test "each UTS counts T1 exactly" {
	assert_all_give 4130071 uts T1
}

@test "each UTS counts T3 exactly, and DWM shares it among the nodes" {
	assert_all_give 4112897 uts T3
	jq -e '[.nodes[] | select(.items > 0)] | length > 1' report.json
}

@test "each TSP prints an optimal tour of an instance that takes a search" {
	local each
	./tsp-random 90 11 >random.tsp
	for each in seq dwm mpi; do
		run -0 --separate-stderr version $each tsp random.tsp
		# An integer program gave this optimum, which the first guess misses.
		assert_equal "$each ${lines[1]} $(tour_length random.tsp "${lines[0]}")" "$each 75232 75232"
	done
}

@test "a preset bound finds the optimum if it allows it, and else fails" {
	./tsp-random 90 11 >random.tsp
	assert_all_give 75232 tsp random.tsp 75232
	run -1 version dwm tsp random.tsp 75231
	assert_contains "$output" "no tour is as short as 75231"
}

@test "the TSP search agrees with dynamic programming, also with many ties and on tiny instances" {
	local seed
	for seed in {1..16}; do
		matrix $((seed < 12 ? seed : 11)) "$seed" $((seed % 2 ? 1000 : 4)) >distances
		explicit FULL_MATRIX <distances >"$seed.tsp"
		assert_length "$seed.tsp" "$(shortest <distances)"
	done
}

@test "each EDGE_WEIGHT_FORMAT gives the same tour" {
	local format length
	matrix 9 1 1000 >distances
	length=$(shortest <distances)
	for format in FULL_MATRIX {UPPER,LOWER}{,_DIAG}_{ROW,COL}; do
		explicit "$format" <distances >"$format.tsp"
		assert_length "$format.tsp" "$length"
	done
}

@test "each EDGE_WEIGHT_TYPE measures as TSPLIB defines" {
	local type distance from to
	while IFS=, read -r type distance from to; do
		printf 'DIMENSION: 2\nEDGE_WEIGHT_TYPE: %s\nNODE_COORD_SECTION\n2 %s\n1 %s\n' "$type" "$from" "$to" >"$type.tsp"
		assert_length "$type.tsp" $((2 * distance))
	done <<-END
		EUC_2D,5,1 1,4 5.4e0
		EUC_3D,7,0 0 0,2 3 -6
		CEIL_2D,6,1 1,4 5.1
		MAN_2D,8,0 0,3.3 -4.3
		MAN_3D,11,0 0 0,2 3 -6
		MAX_2D,5,0 0,3 -4.5
		MAX_3D,6,0 0 0,2 3 -6
		ATT,16,0 0,29 38
		GEO,223,0.30 10,-1.30 10
		XRAY1,2000,350 0 0,10 15 5
		XRAY2,1600,350 0 0,10 15 5
	END
}

@test "a TSPLIB file may have CRLF, a byte order mark, any case, blank lines, either colon and no EOF" {
	local edit
	./tsp-random 12 1 >clean.tsp
	for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/.*/\L&/' G 's/: / : /' 's/: /:/' 's/ /\t/g; s/.*/ & /' '$d' \
		's/^TYPE.*/COMMENT: 3 words: EOF\n& (somebody)/' 's/^EOF/DISPLAY_DATA_SECTION\n1 2 3\n&/'; do
		sed "$edit" clean.tsp >edited.tsp
		assert_equal "$edit $(./tsp-seq edited.tsp)" "$edit $(./tsp-seq clean.tsp)"
	done
}

@test "a bad TSPLIB file is refused, with its line and the cause" {
	local points='DIMENSION: 2\r\nEDGE_WEIGHT_TYPE: EUC_2D\r\nNODE_COORD_SECTION\r\n1 0 0\r\n'
	local weights='DIMENSION: 2\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\nEDGE_WEIGHT_SECTION\n0 1\n'
	assert_refused '' ':1: the file ends without a NODE_COORD_SECTION'
	assert_refused '\037\213\0' ' is not plain text'
	assert_refused '\nTYPE: ATSP' ':2: the TYPE is ATSP'
	assert_refused 'DIMENSION: 501' ':1: DIMENSION must be a whole number from 1 to 500'
	assert_refused 'EDGE_WEIGHT_TYPE: SPECIAL' ':1: the EDGE_WEIGHT_TYPE SPECIAL is not supported'
	assert_refused 'NODE_COORD_SECTION' ':1: DIMENSION must come before NODE_COORD_SECTION'
	assert_refused "${points}EOF" ':5: DIMENSION is 2, but the cities end after 1'
	assert_refused "${points}1 1 1" ':5: city 1 is listed twice'
	assert_refused "${points}3 1 1" ":5: a city's number must be a whole number from 1 to 2"
	assert_refused "${points}2 1,5 1" ':5: expected a coordinate, not "1,5"'
	assert_refused "${points}2 1\n" ':5: a coordinate is missing'
	assert_refused "${points}2 1 1 1" ':5: EUC_2D takes 2 coordinates'
	assert_refused "${points}2 1e10 1" ':5: cities 1 and 2 are over 1000000000 apart'
	assert_refused "${points}2 1 1\n3 2 2" ':6: there are more numbers than 2 cities need'
	assert_refused "${points}2 1 1\nDIMENSION: 3" ':6: DIMENSION is given twice'
	assert_refused "${points}2 1 1\nFIXED_EDGES_SECTION" ':6: "FIXED_EDGES_SECTION" is not a supported keyword'
	assert_refused "${weights}" ':5: the distance from city 2 to city 1 is missing'
	assert_refused "${weights}1.5 0" ':6: the distance from city 2 to city 1 must be a whole number'
	assert_refused "${weights}2 0" ':6: the distance from city 2 to city 1 is 2, but the way back is 1'
}

@test "an instance of known length is solved, and so are TSPLIB's own if DWM_TEST_TSPLIB names them" {
	local folder=${DWM_TEST_TSPLIB:-} name length
	{
		printf 'DIMENSION: 36\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n'
		printf '%s\n' {1..6}0\ {1..6}0 | nl
	} >grid.tsp
	assert_length grid.tsp 360
	if [ -n "$folder" ]; then
		while read -r name length; do
			assert_length "$folder/$name.tsp" "$length"
		done <"$folder/optima.tsv"
	fi
}

@test "bad arguments are refused by name" {
	run -2 ./queens-seq 28
	assert_contains "$output" 'N must be a whole number from 1 to 27, not "28"'
	run -2 ./uts binomial 10 nan 2 1
	assert_contains "$output" 'Q must be a number from 0 to 1'
	run -2 ./tsp
	assert_contains "$output" 'FILE [LONGEST]'
}

@test "DWM adds at most half the statements that MPI does, as the table in the docs says" {
	run -0 "$TOP/contrib/bench/effort"
	assert_contains "$(<"$TOP/docs/benchmarks.md")" "$output"
}
