# shellcheck shell=bash
# Completion for joulery. joulery-candidates reads the words from --help.
_joulery() {
    local program line=${COMP_LINE:0:COMP_POINT} words candidates
    program=$(realpath "$(type -P "${1/#\~/$HOME}")" 2>/dev/null) || return
    # COMP_WORDS is split at each '=' too.
    read -ra words <<<"$line"
    [[ $line != *' ' ]] || words+=("")
    mapfile -t candidates < <("${program%/*}/../libexec/joulery/joulery-candidates" "${words[@]:1}" | cut -f1)

    if [[ ${candidates[0]-} == :command* ]]; then
        mapfile -t COMPREPLY < <([[ ${candidates[0]} != ":command 1" ]] || compgen -c -- "$2")
        return
    fi
    [[ ${words[-1]} != -*=* ]] || candidates=("${candidates[@]#*=}")
    COMPREPLY=("${candidates[@]}")
}
complete -o default -F _joulery joulery
