# Completion for joulery. joulery-candidates reads the words from --help.
function __joulery_candidates
    set -l words (commandline -opc) (commandline -ct)
    set -l program (command -s $words[1]); or return
    set -l folder (dirname (realpath $program))
    set -l candidates ($folder/../libexec/joulery/joulery-candidates $words[2..-1])
    if string match -q ':command*' -- "$candidates[1]"
        set -l first -(string split ' ' $candidates[1])[2]
        set -l typed $words[$first..-1]
        complete --do-complete="$typed"
    else if set -q candidates[1]
        printf '%s\n' $candidates
    else
        __fish_complete_path (string replace -r -- '^-.*=' '' $words[-1])
    end
end
complete -c joulery -f -a '(__joulery_candidates)'
