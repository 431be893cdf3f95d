# shellcheck shell=sh disable=SC2094,SC2154
# What both ways of running a one-shot command share. Each command has a private directory, $hs_dir.

hermes_directory() {
  for hs_dir in "${HERMES_TEMP_DIR:-}" "${TMPDIR:-/tmp}" /tmp /dev/shm "$HOME"; do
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
# Its stderr goes to the pipe $2, or else with its stdout.
hermes_launch() (
  hs_shell=sh hs_group=
  if command -v bash >/dev/null; then hs_shell='bash --norc'; fi
  # shellcheck disable=SC3041
  if command -v setsid >/dev/null; then hs_group=setsid; elif [ -n "${BASH_VERSION:-}" ]; then set -m; fi
  (
    if [ "${2:-}" ]; then exec 2>"$2"; else exec 2>&1; fi
    # shellcheck disable=SC2086
    HERMES_COMMAND_ID=$1 exec $hs_group $hs_shell -c "$hs_command_shell" "${hs_shell% *}" "$hs_dir" <"$hs_dir/input"
  )
  exit
) 2>/dev/null

hermes_stop() {
  hs_pid=''
  : >"$hs_dir/stopped"
  { read -r hs_pid <"$hs_dir/pid"; } 2>/dev/null
  # The sweep must fork, which it cannot while the command fills the sandbox's limit of processes.
  if [ "${hs_pid:-0}" -gt 1 ] && ! command eval 'sleep 0 | : | :' 2>/dev/null; then
    kill -s KILL -- "-$hs_pid"
    hs_tries=0
    until command eval 'sleep 0 | : | :' || [ $((hs_tries += 1)) -gt 5000 ]; do :; done 2>/dev/null
  fi
  # shellcheck disable=SC2086
  hermes_sweep "$1" $hs_pid
}

# Ends the relay $2 of the pipe $1. A background job may still hold that, and must neither block nor get SIGPIPE.
hermes_release() {
  command exec 4<>"$hs_dir/$1" 5<"$hs_dir/$1" 4>&-
  kill -s KILL "$2"
  wait "$2"
  cat <&5 5<&- >/dev/null &
  exec 5<&-
} 2>/dev/null
