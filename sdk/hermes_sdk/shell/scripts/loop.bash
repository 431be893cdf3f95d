# shellcheck shell=bash disable=SC2034,SC2154
# The worker's main program. Commands run at top level, so `declare` makes globals, and the
# outer loop catches their `break`. It is sent as one line, so that errors say "line 1".
read -r -N 9 '__hermes[0]' && read -r -N "${__hermes[0]}" '__hermes[0]' && eval "${__hermes[0]}" || exit;
while ((1)); do
  while __hermes_turn "$?" "$#"; do
    [[ -z ${__hermes[5]} ]] || builtin eval -- "${__hermes[5]}";
    __hermes_begin && ((1));
    builtin eval -- "${__hermes[4]}" <"${__hermes[3]}" >&16 2>&1 16>&- 17>&-;
    __hermes[8]=$?;
    # No function can list these traps. With nowhere to write, `trap -p` fails exactly when one is set.
    [[ ${__hermes[2]-} == 0 ]] || { builtin trap -p DEBUG ERR RETURN >&- && __hermes_traps=() || __hermes_traps=(1); };
  done;
done;
__hermes_say break
