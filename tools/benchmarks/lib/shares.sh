# shellcheck shell=bash
# Compares the functions of two profiles. Needs harness.sh and results.sh.
: "${scratch:?}"

# Takes folded stacks whose frames and count are parted by ";". Gives each frame's own percentage.
own_shares() {
	awk -F ';' '{ for (i = NF - 1; i && $i == ""; i--); if (i) { own[$i] += $NF; all += $NF } }
		END { for (name in own) printf "%.2f %s\n", 100 * own[name] / all, name }'
}

# compare_shares PEER POINTS PEERS_SHARES OUR_SHARES: the last two are files.
compare_shares() {
	printf '\n%7s %7s  FUNCTION\n' "$1" ctbpf
	sort -gr "$3" | awk -v worst="$scratch/worst" '
		{ share = $1; $1 = "" }
		NR == FNR { ours[$0] = share; next }
		FNR <= 10 {
			printf "%7.1f %7.1f %s\n", share, ours[$0], $0
			gap = share > ours[$0] ? share - ours[$0] : ours[$0] - share
			most = gap > most ? gap : most
		}
		END { print (FNR >= 10 ? most : "-") >worst }' "$4" -
	target "Points between ctbpf and $1, at most" "$(<"$scratch/worst")" 1 "$2"
}
