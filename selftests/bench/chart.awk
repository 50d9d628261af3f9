# SPDX-License-Identifier: MIT
# Draws sample_cost.sh's points as an SVG: what profiling adds to a program, against the
# sampling rate. Both axes are logarithmic. A point is a series, a period, what the
# profiler added and what the program took alone.

function decades(value) {
	return log(value) / log(10)
}

function x_of(rate) {
	return LEFT + WIDTH * decades(rate / LEAST_RATE) / decades(MOST_RATE / LEAST_RATE)
}

function y_of(percent) {
	return TOP + HEIGHT * (high - decades(percent)) / (high - low)
}

function text(x, y, words, attributes) {
	gsub(/&/, "\\&amp;", words)
	gsub(/</, "\\&lt;", words)
	printf "<text x='%.1f' y='%.1f' %s>%s</text>\n", x, y, attributes, words
}

function rule(x1, y1, x2, y2) {
	printf "<path d='M%.1f %.1fL%.1f %.1f' stroke='#ddd'/>\n", x1, y1, x2, y2
}

function draw_axes(power, percent, rates, nr, i) {
	for (power = low; power <= high; power++) {
		percent = exp(power * log(10))
		rule(LEFT, y_of(percent), LEFT + WIDTH, y_of(percent))
		text(LEFT - 8, y_of(percent) + 4, sprintf("%g%%", percent), "text-anchor='end'")
	}
	nr = split("3 10 30 100 300", rates, " ")
	for (i = 1; i <= nr; i++) {
		rule(x_of(rates[i]), TOP, x_of(rates[i]), TOP + HEIGHT)
		text(x_of(rates[i]), TOP + HEIGHT + 18, rates[i], "text-anchor='middle'")
	}
	text(LEFT + WIDTH / 2, TOP + HEIGHT + 40, "Samples in a million instructions",
	     "text-anchor='middle'")
}

# The profiler has the colour, and the way of sampling the dashes.
function draw_series(name, colour, dashes, path, i, x, y) {
	colour = name ~ /^perf/ ? "#c2570c" : "#1d5fb4"
	dashes = name ~ /interrupts/ ? "7 4" : name ~ /histogram/ ? "2 3" : "none"
	for (i = 1; i <= nr_points[name]; i++) {
		x = x_of(rate_at[name, i])
		y = y_of(percent_at[name, i])
		path = path sprintf("%s%.1f %.1f", i == 1 ? "M" : "L", x, y)
		printf "<circle cx='%.1f' cy='%.1f' r='3' fill='%s'/>\n", x, y, colour
	}
	# Beside its first point, which has the highest rate, and below the last label.
	y = y_of(percent_at[name, 1])
	label_y = y > label_y + 16 ? y : label_y + 16
	printf "<path d='%s' fill='none' stroke='%s' stroke-width='2' stroke-dasharray='%s'/>\n",
	       path, colour, dashes
	text(LEFT + WIDTH + 10, label_y + 4, name, "fill='" colour "'")
}

function highest_left(name, best) {
	for (name in nr_points)
		if (!(name in drawn) && (best == "" || percent_at[name, 1] > percent_at[best, 1]))
			best = name
	return best
}

BEGIN {
	FS = "\t"
	LEFT = 64; TOP = 64; WIDTH = 500; HEIGHT = 320
	LEAST_RATE = 3; MOST_RATE = 500
	low = 0; high = 1
}

$1 == "title" { unit = $2; machine = $3 }

$1 == "point" && $4 > 0 && $5 > 0 {
	nr = ++nr_points[$2]
	rate_at[$2, nr] = 1000000 / $3
	percent_at[$2, nr] = 100 * $4 / $5
	while (decades(percent_at[$2, nr]) < low)
		low--
	while (decades(percent_at[$2, nr]) > high)
		high++
}

END {
	printf "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' %s>\n",
	       LEFT + WIDTH + 180, TOP + HEIGHT + 56, "font-family='sans-serif' font-size='13'"
	print "<rect width='100%' height='100%' fill='white'/>"
	text(LEFT, 24, "What profiling adds to a program's " \
	     (unit == "time" ? "wall time" : "instructions, on an emulated PMU"),
	     "font-size='16' font-weight='bold'")
	text(LEFT, 44, machine, "fill='#555'")
	draw_axes()
	while ((name = highest_left()) != "") {
		draw_series(name)
		drawn[name] = 1
	}
	print "</svg>"
}
