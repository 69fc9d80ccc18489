#!/usr/bin/env bats
# Each version of each interpreter, on workloads with a known answer. The older ones are tagged `scripts`,
# and only `tools/check --full` runs them.

load lib/harness
load lib/scripts

prepare() {
	# It is a true neighbour.
	export TWIN_MAY_SHOW=yes
	favour_sandbox
}

@test "Debian's Python" {
	use_interpreter python debian
	check_layout
	check_everything
	check_caller coroutine handle
}

# bats test_tags=scripts
@test "Python 3.9" {
	use_interpreter python 3.9
	check_layout
	check_everything
	check_caller coroutine handle
}

# bats test_tags=scripts
@test "Python 3.10" {
	use_interpreter python 3.10
	check_layout
	check_everything
	check_caller coroutine handle
}

# bats test_tags=scripts
@test "Python 3.12" {
	use_interpreter python 3.12
	check_layout
	check_everything
	check_caller coroutine handle
}

# bats test_tags=scripts
@test "Python 3.13" {
	use_interpreter python 3.13
	check_layout
	check_everything
	check_caller coroutine handle
}

# bats test_tags=scripts
@test "Python 3.13, free-threaded" {
	use_interpreter python 3.13t
	check_layout
	check_everything
	check_caller coroutine handle
}

# bats test_tags=scripts
@test "Python 3.14" {
	use_interpreter python 3.14
	check_layout
	check_everything
	check_caller coroutine handle
}

@test "Python 3.14, free-threaded" {
	use_interpreter python 3.14t
	check_layout
	check_everything
	check_caller coroutine handle
}

@test "Python 3.15" {
	use_interpreter python 3.15
	check_layout
	check_everything
	check_caller coroutine handle
}

@test "Debian's Ruby" {
	use_interpreter ruby debian
	check_layout
	check_everything
	check_caller coroutine handle
}

# bats test_tags=scripts
@test "Ruby 3.2" {
	use_interpreter ruby 3.2
	check_layout
	check_everything
	check_caller coroutine handle
}

# bats test_tags=scripts
@test "Ruby 3.3" {
	use_interpreter ruby 3.3
	check_layout
	check_everything
	check_caller coroutine handle
}

# bats test_tags=scripts
@test "Ruby 3.4" {
	use_interpreter ruby 3.4
	check_layout
	check_everything
	check_caller coroutine handle
}

@test "Ruby 4.0" {
	use_interpreter ruby 4.0
	check_layout
	check_everything
	check_caller coroutine handle
}

@test "Debian's PHP" {
	use_interpreter php debian
	check_everything
	check_caller coroutine handle
}

# bats test_tags=scripts
@test "PHP 8.0" {
	use_interpreter php 8.0
	check_layout
	check_everything
}

# bats test_tags=scripts
@test "PHP 8.1" {
	use_interpreter php 8.1
	check_layout
	check_everything
	check_caller coroutine handle
}

@test "PHP 8.5" {
	use_interpreter php 8.5
	check_layout
	check_everything
	check_caller coroutine handle
}

# bats test_tags=scripts
@test "Debian's Ruby with YJIT" {
	use_interpreter ruby debian --yjit
	# That of Ruby 3.1 leaves the long loops to the interpreter.
	check_callback
	# One or two samples in 100 hit the pushes and pops around its blocks, where no rule fits.
	HAS_TINY_JIT_CODE=yes check_churn
	expect 'target | samples(any(.frames[]; .kind == "jit")) | at_least(10)'
}

# By default it compiles a method at its 30th call, which for heavy() is near the end of the trace.
EAGER_YJIT=(--yjit --yjit-call-threshold=5)

# bats test_tags=scripts
@test "Ruby 3.3 with YJIT" {
	use_interpreter ruby 3.3 "${EAGER_YJIT[@]}"
	check_compiled
}

# bats test_tags=scripts
@test "Ruby 3.4 with YJIT" {
	use_interpreter ruby 3.4 "${EAGER_YJIT[@]}"
	check_compiled
}

@test "Ruby 4.0 with YJIT" {
	use_interpreter ruby 4.0 "${EAGER_YJIT[@]}"
	check_compiled
}

@test "Debian's PHP with its tracing JIT" {
	use_php_jit debian tracing
	check_compiled
}

# bats test_tags=scripts
@test "PHP 8.0 with its tracing JIT" {
	use_php_jit 8.0 tracing
	check_compiled
}

# bats test_tags=scripts
@test "PHP 8.1 with its function JIT" {
	use_php_jit 8.1 function
	check_compiled
}

@test "PHP 8.5 with its tracing JIT" {
	use_php_jit 8.5 tracing
	check_compiled
}

# bats test_tags=scripts
@test "PHP 8.5 with its function JIT" {
	use_php_jit 8.5 function
	check_compiled
}
