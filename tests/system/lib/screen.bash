# A terminal of 80 by 24 in tmux, with a shell that runs ctbpf. $OUT gets what is on it.

in_tmux() {
	LC_ALL=C.UTF-8 tmux -u -S "$BATS_TEST_TMPDIR/tmux" -f /dev/null "$@"
}

screen_open() {
	need_command tmux
	(cgroup_exec "$SANDBOX_CGROUP/terminal" env LC_ALL=C.UTF-8 PS1='$ ' PATH="${CTBPF%/*}:$PATH" \
		tmux -u -S "$BATS_TEST_TMPDIR/tmux" -f /dev/null new-session -d -x 80 -y 24 -c "$BATS_TEST_TMPDIR" \
		dash -i) 3>&- 4>&-
	in_tmux set-option escape-time 0
}

press() {
	in_tmux send-keys "$@"
}

screen_has() {
	in_tmux capture-pane -p >"$OUT" && grep -qE -e "$1" "$OUT"
}

screen_lacks() {
	! screen_has "$1"
}

# see PATTERN: waits for it.
see() {
	wait_until screen_has "$1"
}

# row_is NUMBER PATTERN: the first container is row 1.
row_is() {
	screen_has . && sed -n "$(($1 + 2))p" "$OUT" | grep -qE "$2"
}

terminal_state() {
	in_tmux display-message -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}'
	stty -g -F "$(in_tmux display-message -p '#{pane_tty}')"
}

terminal_is() {
	[[ $(terminal_state) == "$1" ]]
}

top_pid() {
	pgrep --parent "$(in_tmux display-message -p '#{pane_pid}')" ctbpf
}
