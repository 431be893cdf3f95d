# shellcheck shell=sh disable=SC2154
# The shell of one process below the multiplexer. It is sent as one line, so that errors say "line 1".
# Descriptor 3 has the set-up, whose last line sets the command, so that no variable stands in an argv.
__hermes_id=$HERMES_COMMAND_ID;
eval "$(cat <&3)" >/dev/null 2>&1 3<&-;
exec 3<&-;
case ${__hermes_command+set} in '') exit 125 ;; esac;
command printf %s "$__hermes_id";
eval " $__hermes_command"
