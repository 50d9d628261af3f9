# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Bash completion for pmusamp and smpl_pebs. Where it offers nothing, bash offers file names.

# An option that ends in ':' takes a value.
_pmusamp_options() {
	case $1 in
	smpl_pebs) echo -e: --event: -c: --count: -d --data --batch: --strict ;;
	record)
		echo -p: --pid: -a --all-cpus -C: --cpu: -e: --event: -c: --count: -F: --freq: \
			--jitter: -g --call-graph: -d --data --off-cpu --paused --format: --batch: \
			--lossless -m: --mmap-pages: --strict -o: --output: -q --quiet
		;;
	report)
		echo -i: --input: -s: --sort: --inclusive --inline -S: --symbol: -e: --event: \
			--percent-limit: --as:
		;;
	annotate) echo -i: --input: --full --source: ;;
	stat) echo -e: --event: -p: --pid: -a --all-cpus -C: --cpu: -o: --output: ;;
	ctl) echo --timeout: ;;
	esac
	echo -h --help
}

_pmusamp_processes() {
	local directories=(/proc/[0-9]*)

	echo "${directories[@]#/proc/}"
}

_pmusamp_values() {
	case $1 in
	--as) echo text json folded flamegraph dot callgrind ;;
	--batch) echo auto on off ;;
	--call-graph) echo fp dwarf ;;
	--format) echo default pebs pebs_p4 histogram ;;
	-s | --sort)
		echo function line file binary instruction command process thread cpu variable level
		;;
	-p | --pid) _pmusamp_processes ;;
	esac
}

# _pmusamp_offer WORD COMPGEN-ARGUMENT...
_pmusamp_offer() {
	mapfile -t COMPREPLY < <(compgen "${@:2}" -- "$1")
}

_pmusamp() {
	local command=${1##*/} word=$2 at=1 ended='' options

	COMPREPLY=()
	if [[ $command != smpl_pebs ]]; then
		if ((COMP_CWORD == 1)); then
			_pmusamp_offer "$word" -W \
				'record report annotate stat ctl list doctor --help --version'
			return
		fi
		command=${COMP_WORDS[at++]}
	fi
	options=" $(_pmusamp_options "$command" | tr '\n' ' ')"

	# Find the first operand. Bash splits --as=json and cycles:u into three words each.
	while ((at < COMP_CWORD)) && [[ ! $ended ]]; do
		case ${COMP_WORDS[at]} in
		--) ended=yes ;;
		-*)
			if [[ $options == *" ${COMP_WORDS[at]}: "* ]]; then
				local option=${COMP_WORDS[at++]}

				[[ ${COMP_WORDS[at]} != = ]] || ((at++))
				while [[ ${COMP_WORDS[at + 1]-} == : ]]; do
					((at += 2))
				done
				if ((at >= COMP_CWORD)); then
					_pmusamp_offer "$word" -W "$(_pmusamp_values "$option")"
					return
				fi
			fi
			;;
		*) break ;;
		esac
		((at++))
	done

	case $command in
	smpl_pebs | record | stat)
		# The words after the command to run are that command's.
		((at == COMP_CWORD)) || return 0
		[[ $word == */* ]] || _pmusamp_offer "$word" -c
		;;
	ctl)
		if ((at == COMP_CWORD)); then
			_pmusamp_offer "$word" -W 'list on off dump zero'
		else
			_pmusamp_offer "$word" -W "$(_pmusamp_processes)"
		fi
		;;
	esac
	[[ $word != -* || $ended ]] || _pmusamp_offer "$word" -W "${options//:/}"
}

complete -o default -F _pmusamp pmusamp smpl_pebs
