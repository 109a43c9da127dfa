# Draws the rows of contrib/bench/shared: two panels of bars, one for the owners and one for the parallel job.

function text(x, y, anchor, words) {
	printf "<text x=\"%d\" y=\"%d\" text-anchor=\"%s\">%s</text>\n", x, y, anchor, words
}

function bar(x, y, width, side) {
	printf "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"13\" fill=\"%s\"/>\n", x, y, width, side == "dwm" ? "#1f6fb2" : "#c9762b"
}

function panel(x, title, column,    i, s, side, y) {
	text(x, 20, "start", title)
	for (i = 1; i <= count; i++)
		for (s = 0; s < 2; s++) {
			side = s ? "dwm" : "stock"
			y = 38 * i - 4 + 14 * s
			bar(x, y, value[side, labels[i], column] * scale, side)
			text(x + 4 + value[side, labels[i], column] * scale, y + 11, "start", sprintf("%.2f", value[side, labels[i], column]))
		}
	printf "<path d=\"M%.1f 28V%d\" stroke=\"#222\" stroke-dasharray=\"2 3\"/>\n", x + scale, 38 * count + 28
}

BEGIN {
	names["cpu"] = "CPU-bound"; names["disk"] = "Disk-bound"; names["mixed"] = "Mixed"
}

$3 != "first" {
	label = names[$2] ", " $3 " of the nodes"
	if ($1 == "dwm")
		labels[++count] = label
	for (column = 4; column <= 6; column += 2) {
		value[$1, label, column] = $column
		most = $column > most ? $column : most
	}
}

END {
	scale = 220 / most
	printf "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 760 %d\" font-family=\"sans-serif\" font-size=\"12\">\n", 38 * count + 64
	print "<title>Slowdown of owners and of a parallel job on shared nodes</title>"
	print "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>"
	for (i = 1; i <= count; i++)
		text(190, 38 * i + 14, "end", labels[i])
	panel(200, "Owner's time ÷ its time alone", 4)
	panel(490, "Job's time ÷ its time with no owner", 6)
	y = 38 * count + 40
	bar(200, y, 13, "stock"); text(218, y + 11, "start", "Stock Slurm, MPI")
	bar(350, y, 13, "dwm"); text(368, y + 11, "start", "DWM, Shared=yes")
	print "</svg>"
}
