# shellcheck shell=sh disable=SC2094,SC2154
# What both ways of running a one-shot command share. Each command has a private directory, $hs_dir.

hermes_directory() {
  for hs_dir in "${TMPDIR:-/tmp}" /tmp /dev/shm "$HOME"; do
    if [ -d "$hs_dir" ] && [ -w "$hs_dir" ]; then break; fi
  done
  hs_dir=$hs_dir/.hermes-$1
  [ -d "$hs_dir" ] || mkdir -m 700 "$hs_dir"
}

# Succeeds when the command's three files arrived whole: their sizes add up to $1.
hermes_complete() {
  : >>"$hs_dir/input"
  [ "$(cat "$hs_dir/setup" "$hs_dir/command" "$hs_dir/input" | wc -c)" -eq "$1" ] && mkfifo "$hs_dir/pipe"
}

# Runs command $1 in a process group of its own, where the sandbox has a way to make one.
hermes_launch() (
  hs_shell=sh hs_group=
  if command -v bash >/dev/null; then hs_shell='bash --norc'; fi
  # shellcheck disable=SC3041
  if command -v setsid >/dev/null; then hs_group=setsid; elif [ -n "${BASH_VERSION:-}" ]; then set -m; fi
  # shellcheck disable=SC2086
  (HERMES_COMMAND_ID=$1 exec $hs_group $hs_shell -c "$hs_command_shell" "${hs_shell% *}" "$hs_dir" <"$hs_dir/input" 2>&1)
  exit
) 2>/dev/null

hermes_stop() {
  : >"$hs_dir/stopped"
  # shellcheck disable=SC2046
  hermes_sweep "$1" $(cat "$hs_dir/pid")
}

# A background job may still hold the pipe. It must neither block nor get SIGPIPE.
hermes_release() {
  command exec 4<>"$hs_dir/pipe" 5<"$hs_dir/pipe" 4>&-
  kill -s KILL "$hs_relay"
  wait "$hs_relay"
  cat <&5 5<&- >/dev/null &
  exec 5<&-
} 2>/dev/null
