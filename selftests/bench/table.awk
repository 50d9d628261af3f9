# SPDX-License-Identifier: MIT
# Prints sample_cost.sh's rows as a table. A target is for the ratio of a row's figures:
# "<= 1/10", "< 1", or "~ 1/10" for within so much of 1. With -v judge=no it is left out.

function fraction(text, parts) {
	return split(text, parts, "/") == 2 ? parts[1] / parts[2] : text + 0
}

function holds(ours, peer, target, words, limit) {
	split(target, words, " ")
	limit = fraction(words[2]) * peer
	if (words[1] == "~")
		return ours - peer <= limit && peer - ours <= limit
	return words[1] == "<" ? ours < limit : ours <= limit
}

function verdict(ours, peer, target) {
	# A profiler cannot save work, so the machine was too noisy for this row.
	if (ours < 0 || peer < 0)
		return "noise"
	return target == "" ? "" : holds(ours, peer, target) ? "holds" : "MISSED"
}

function spelt(target, words) {
	split(target, words, " ")
	return words[1] == "~" ? "1 +- " fraction(words[2]) : target
}

function line(label, ours, peer, ratio, target, result, text) {
	text = sprintf("%-42s %10s %10s %6s  %-9s %s", label, ours, peer, ratio, target, result)
	sub(/ +$/, "", text)
	print text
}

BEGIN { FS = "\t" }

$1 == "title" {
	printf "\n%s\n", $3
	line($2 == "time" ? "Nanoseconds" : "Guest instructions", "pmusamp", "perf", "ratio",
	     "target", "")
}

$1 == "row" {
	target = judge == "no" ? "" : $5
	line($2, sprintf("%.0f", $3), sprintf("%.0f", $4), $4 > 0 ? sprintf("%.3f", $3 / $4) : "-",
	     spelt(target), verdict($3 + 0, $4 + 0, target))
}

$1 == "note" { print "(" $2 ")" }

# Whatever went wrong.
$1 !~ /^(title|row|note|point)$/ { print }
