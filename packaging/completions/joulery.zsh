#compdef joulery
# Completion for joulery. joulery-candidates reads the words from --help.
local program=${${~words[1]}:c}
local -a candidates=(${(f)"$(${program:A:h:h}/libexec/joulery/joulery-candidates "${(@)words[2,CURRENT]}")"})

if [[ $candidates[1] == :command* ]]; then
    local -i length=${candidates[1]#* }
    shift $((CURRENT - length)) words
    CURRENT=length
    _normal
elif (($#candidates)); then
    candidates=("${(@)${(@)candidates//:/\\:}/$'\t'/:}")
    _describe joulery candidates
else
    compset -P '-*='
    _files
fi
