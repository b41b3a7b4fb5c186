# Completion for the lo2s commands. The build fills in lo2s-run's options from their table.
# shellcheck shell=bash

# Prints the name of an option's value and its keywords. Fails if it takes no value.
_lo2s_value_of() {
	case $1 in
	# @VALUE_CASES@
	*) return 1 ;;
	esac
}

_lo2s_offer() {
	mapfile -t COMPREPLY < <(compgen "$@")
}

# Sets the caller's `word` and `option`. Bash makes three words of --option=value.
_lo2s_position() {
	word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]}
	if [[ $word == = ]]; then
		word=
	elif [[ $option == = ]]; then
		option=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	COMPREPLY=()
}

# An empty reply leaves the word to bash, which offers files.
_lo2s_run() {
	local word option value keywords i flags=(
		# @FLAGS@
	)
	_lo2s_position
	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		--recover) return ;;
		--) ((++i)) && break ;;
		= | :) ((++i)) ;;
		-*)
			if [[ ${COMP_WORDS[i + 1]} != = ]] && _lo2s_value_of "${COMP_WORDS[i]}" >/dev/null; then
				((++i))
			fi
			;;
		*) break ;;
		esac
	done
	if ((i < COMP_CWORD)); then
		if declare -F _command_offset >/dev/null; then
			_command_offset "$i"
		fi
	elif read -r value keywords < <(_lo2s_value_of "$option"); then
		case $value in
		DIR) _lo2s_offer -d -- "$word" ;;
		PID) _lo2s_offer -W "$(cd /proc && echo [0-9]*)" -- "$word" ;;
		*) _lo2s_offer -W "$keywords" -- "$word" ;;
		esac
	elif [[ $word == -* ]]; then
		_lo2s_offer -W "${flags[*]}" -- "$word"
	elif [[ $word != */* ]]; then
		_lo2s_offer -c -- "$word"
	fi
}

# These have few options, and their --help names them.
_lo2s_tool() {
	local word option
	_lo2s_position
	if [[ $1 == *lo2s-report && ($option == -f || $option == --format) ]]; then
		_lo2s_offer -W "text json html folded perfetto otf2-regions" -- "$word"
	elif [[ $word == -* ]]; then
		_lo2s_offer -W "$("$1" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]+')" -- "$word"
	fi
}

complete -o default -o filenames -F _lo2s_run lo2s lo2s-run
complete -o default -F _lo2s_tool lo2s-report lo2s-merge
