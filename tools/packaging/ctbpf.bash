# Completion for ctbpf. The program itself knows the candidates.

_ctbpf() {
	local words=() word typed=${COMP_WORDS[COMP_CWORD]}

	# bash makes three words of --option=value.
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $word == = ]] || words+=("$word")
	done
	[[ $typed != = ]] || typed=''
	mapfile -t COMPREPLY < <("$1" --complete "${words[@]}" "$typed" 2>/dev/null)
	if [[ ${COMPREPLY[0]-} == :files ]]; then
		COMPREPLY=()
		compopt -o default
	fi
}

complete -F _ctbpf ctbpf
