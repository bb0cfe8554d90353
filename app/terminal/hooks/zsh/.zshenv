# zsh reads this because wterm points ZDOTDIR here. It puts ZDOTDIR back, so that the user's own files follow, and
# reports commands as app/terminal/reports.py describes.

typeset -g __wterm_pipe=$WTERM_HOOK_PIPE __wterm_folder=$ZDOTDIR __wterm_serial=0
if (( ${+WTERM_HOOK_ZDOTDIR} )); then ZDOTDIR=$WTERM_HOOK_ZDOTDIR; else unset ZDOTDIR; fi
unset WTERM_HOOK_PIPE WTERM_HOOK_ZDOTDIR

__wterm_report() {
    [[ -p $__wterm_pipe ]] || return 0
    local key=${__wterm_pipe:t}
    builtin printf '%s\0' "<$key" $1 $__wterm_serial "$PWD" "${@:2}" '' ">$key" >>$__wterm_pipe
    builtin printf '\033]7770;%s;%s;%s\007' $key $1 $__wterm_serial >>/dev/tty
}

__wterm_preexec() {
    emulate -L zsh -o no_xtrace
    __wterm_report start "${1:-$3}"
    # A shell that replaces itself to reload its settings keeps its hooks.
    if [[ $3 == exec\ ((*/|)zsh|(\"|)\$SHELL(\"|))(| -l| --login) ]]; then
        (( ${+ZDOTDIR} )) && export WTERM_HOOK_ZDOTDIR=$ZDOTDIR
        export ZDOTDIR=$__wterm_folder WTERM_HOOK_PIPE=$__wterm_pipe
    fi
    return 0
}

__wterm_precmd() {
    local __wterm_status=$? __wterm_name
    emulate -L zsh -o no_xtrace
    local -a __wterm_exported
    for __wterm_name in ${(k)parameters[(R)*-export*]}; do
        __wterm_exported+=("$__wterm_name=${(P)__wterm_name}")
    done
    (( ++__wterm_serial ))
    __wterm_report prompt $__wterm_status "${__wterm_exported[@]}"
}

# Run at the first prompt, when the user's files have added their hooks: ours go last, to see what those change.
__wterm_install() {
    emulate -L zsh
    precmd_functions=(${precmd_functions:#__wterm_install} __wterm_precmd)
    preexec_functions+=(__wterm_preexec)
    __wterm_precmd
}

if [[ -r ${ZDOTDIR-$HOME}/.zshenv ]]; then source "${ZDOTDIR-$HOME}/.zshenv"; fi
if [[ -o interactive ]]; then precmd_functions+=(__wterm_install); fi
