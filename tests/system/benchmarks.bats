#!/usr/bin/env bats
# How the benchmarks judge what they have measured.

load lib/harness
load ../../tools/benchmarks/lib/results.sh

@test "a stated loss excuses only a count that is short by no more than that" {
	local counted

	assert_equal "$(count_verdict 1000 1000 0)" exact
	assert_equal "$(count_verdict 995 1000 5)" 'loss stated'
	assert_equal "$(count_verdict -5 0 5)" 'loss stated'
	for counted in 994 1001 0 null ''; do
		assert_equal "$(count_verdict "$counted" 1000 5 || echo failed)" $'WRONG\nfailed'
	done
	assert_equal "$(count_verdict 999 1000 0)" WRONG
}
