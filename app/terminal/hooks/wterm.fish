# Run by fish after the user's files. Reports commands as app/terminal/reports.py describes.

set -g __wterm_serial 0

function __wterm_report --argument-names kind
    test -p $__wterm_pipe; or return 0
    set -l key (string replace -r '.*/' '' -- $__wterm_pipe)
    printf '%s\0' "<$key" $kind $__wterm_serial "$PWD" $argv[2..-1] '' ">$key" >>$__wterm_pipe
    printf '\e]7770;%s;%s;%s\a' $key $kind $__wterm_serial
end

function __wterm_preexec --on-event fish_preexec
    __wterm_report start "$argv"
end

function __wterm_postexec --on-event fish_postexec
    __wterm_report end $status
end

function __wterm_prompt --on-event fish_prompt
    set -l __wterm_fields $status
    for __wterm_name in (set --export --names)
        set -a __wterm_fields "$__wterm_name=$$__wterm_name"
    end
    set -g __wterm_serial (math $__wterm_serial + 1)
    __wterm_report prompt $__wterm_fields
end
