# shellcheck shell=sh disable=SC2154,SC2317
# The shell of one command. It is sent as one line, so that errors say "line 1".
# It leaves in the file `state`, NUL-separated: the exports before and after, the directory, whether that
# is gone, the session's own directory, and the functions. A process, which has `errors`, leaves none.
__hermes_dir=$1; shift;
echo $$ >"$__hermes_dir/pid";
[ ! -e "$__hermes_dir/stopped" ] || exit;
__hermes_command=$(cat "$__hermes_dir/command");
__hermes_status() { return "$1"; };
__hermes_save() {
  set +eux;
  [ ! -e "$__hermes_dir/errors" ] || return 0;
  printf '%s\0' "$__hermes_before"; export -p; printf '\0%s\0' "$PWD";
  if [ -d "$PWD" ]; then printf '\0'; else printf 'gone\0'; fi; printf '%s\0' "$__hermes_home";
  if [ -n "${BASH_VERSION:-}" ]; then unset -f __hermes_status __hermes_save; eval 'declare -f'; fi;
};
eval "$(cat "$__hermes_dir/setup"; rm -f "$__hermes_dir/setup")" >/dev/null 2>&1;
: >"$__hermes_dir/started";
__hermes_before=$(export -p);
trap '{ __hermes_save >|"$__hermes_dir/state"; } 2>/dev/null' EXIT;
__hermes_status "${__hermes_last:-0}"; eval " $__hermes_command";
{ __hermes_last=$?; set +eux;
# As in worker.bash, a second syntax error mends what an unclosed `$(` has done to bash 5.2.
case ${BASH_VERSION:-} in 5.2*) command eval ';' || : ;; esac;
(__hermes_save) >|"$__hermes_dir/state"; } 2>/dev/null;
exit "$__hermes_last"
