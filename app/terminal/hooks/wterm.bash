# Read by bash in place of ~/.bashrc. Runs the user's files, then reports commands as app/terminal/reports.py
# describes. It must run in bash 3.2, and under `set -eux`.

__wterm_pipe=$WTERM_HOOK_PIPE __wterm_serial=0
unset WTERM_HOOK_PIPE

if [[ -n ${WTERM_HOOK_LOGIN-} ]]; then
    # A login shell would not read this file, so do as one does.
    unset WTERM_HOOK_LOGIN
    if [[ -r /etc/profile ]]; then . /etc/profile; fi
    if [[ -r ~/.bash_profile ]]; then . ~/.bash_profile
    elif [[ -r ~/.bash_login ]]; then . ~/.bash_login
    elif [[ -r ~/.profile ]]; then . ~/.profile
    fi
elif [[ -r ~/.bashrc ]]; then
    . ~/.bashrc
fi

__wterm_report() {
    [[ -p $__wterm_pipe ]] || return 0
    builtin local key=${__wterm_pipe##*/} kind=$1 HISTTIMEFORMAT=
    builtin shift
    {
        builtin printf '%s\0' "<$key" "$kind" "$__wterm_serial" "${PWD-}" "$@"
        builtin history 1 || builtin true
        builtin printf '\0%s\0' ">$key"
    } >>"$__wterm_pipe"
    builtin printf '\033]7770;%s;%s;%s\007' "$key" "$kind" "$__wterm_serial" >>/dev/tty
}

__wterm_prompt() {
    builtin local __wterm_status=${__wterm_kept:-$?} __wterm_name IFS=$'\n'
    builtin local -a __wterm_exported
    __wterm_exported=("$__wterm_status")
    for __wterm_name in $(builtin compgen -e); do
        [[ $__wterm_name == IFS ]] || __wterm_exported[${#__wterm_exported[@]}]="$__wterm_name=${!__wterm_name-}"
    done
    __wterm_serial=$((__wterm_serial + 1))
    __wterm_report prompt "${__wterm_exported[@]}"
    __wterm_arm
    builtin return "$__wterm_status"
}

if (( BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404 )); then
    __wterm_arm() {
        builtin local hook='$({ __wterm_report start ""; } 2>/dev/null)'
        if builtin shopt -q promptvars && [[ ${PS0-} != *"$hook"* ]]; then PS0=${PS0-}$hook; fi
    }
else
    # With no PS0, the first DEBUG trap after a prompt is the start of a command. The user's own trap still runs.
    __wterm_arm() { :; }
    __wterm_debug() {
        builtin local status=$?
        if [[ -n ${__wterm_armed-} && -z ${COMP_LINE-} && -z ${READLINE_LINE+set} ]]; then
            __wterm_armed=
            [[ $BASH_COMMAND == __wterm_keep* ]] || __wterm_report start ""
        fi
        # Under extdebug a failing trap would skip the command; the user's trap, if any, decides that.
        [[ -z $__wterm_their_trap ]] || builtin return "$status"
    }
    __wterm_third() { __wterm_their_trap=${3-}; }
    builtin eval "__wterm_third $(builtin trap -p DEBUG)"
    builtin trap '{ __wterm_debug "$_" && : "$_"; } 2>/dev/null'$'\n'"$__wterm_their_trap" DEBUG
fi

if (( BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501 )); then
    # An element of its own sees the command's status, and outlives a later PROMPT_COMMAND=...
    PROMPT_COMMAND[0]=${PROMPT_COMMAND[0]-}
    PROMPT_COMMAND+=('{ __wterm_prompt && :; } 2>/dev/null')
else
    __wterm_keep() { __wterm_kept=$?; builtin return "$__wterm_kept"; }
    PROMPT_COMMAND="{ __wterm_keep && :; } 2>/dev/null
${PROMPT_COMMAND-}
{ __wterm_prompt && :; __wterm_armed=1; } 2>/dev/null"
    builtin export -n PROMPT_COMMAND
fi
