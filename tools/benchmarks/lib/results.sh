# shellcheck shell=bash
# Keeps each round's figures, and judges targets by them. A figure that was not measured is "-".

declare -A results=()
targets_missed=0

# result_add TOOL METRIC VALUE
result_add() {
	results[$1/$2]+="$3"$'\n'
}

# result_discard TOOL
result_discard() {
	local key
	for key in "${!results[@]}"; do
		[[ $key != "$1"/* ]] || unset "results[$key]"
	done
}

# result_best TOOL METRIC: the lowest of the rounds, since disturbance only adds.
result_best() {
	printf '%s' "${results[$1/$2]:--}" | sort -g | sed -n 1p
}

# result_median TOOL METRIC
result_median() {
	printf '%s' "${results[$1/$2]:--}" | sort -g | awk '{ values[NR] = $1 } END { print values[int((NR + 1) / 2)] }'
}

# result_worst TOOL METRIC
result_worst() {
	printf '%s' "${results[$1/$2]:--}" | sort -g | tail -n 1
}

# calculate FORMAT EXPRESSION A [B]: evaluates an awk expression of a and b.
calculate() {
	if [[ $3 == - || ${4-} == - ]]; then
		echo -
	else
		awk -v a="$3" -v b="${4-}" "BEGIN { printf \"$1\\n\", $2 }"
	fi
}

# added TOOL METRIC: its best, less that of the tool `nothing`.
added() {
	calculate %.0f 'a - b' "$(result_best "$1" "$2")" "$(result_best nothing "$2")"
}

# target DESCRIPTION OURS THEIRS LIMIT: met when OURS is at most LIMIT times THEIRS.
target() {
	local ratio=- verdict=MISSED

	# Noise can make a small cost come out as none, or less.
	[[ $(calculate %d '(a > 0)' "$3") == 1 ]] && ratio=$(calculate %f 'a / b' "$2" "$3")
	case $(calculate %d "(a <= $4)" "$ratio") in
	1) verdict=met ;;
	-) verdict='NOT MEASURED' ;;
	esac
	printf '%-46s %6s  at most %-5s %s\n' "$1" "$(calculate %.3f a "$ratio")" "$4" "$verdict"
	[[ $verdict == met ]] || ((++targets_missed))
}

# count_verdict COUNTED MADE LOST: fails unless the count is exact, or short by no more than was lost.
count_verdict() {
	if [[ $1 == "$2" ]]; then
		echo exact
	elif [[ $1 =~ ^-?[0-9]+$ && $3 =~ ^[0-9]+$ ]] && (($1 < $2 && $2 - $1 <= $3)); then
		echo 'loss stated'
	else
		echo WRONG
		return 1
	fi
}

all_targets_met() {
	((targets_missed == 0))
}
