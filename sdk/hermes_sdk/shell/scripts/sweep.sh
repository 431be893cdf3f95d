# shellcheck shell=sh disable=SC2086,SC2154
# Ends a set of processes from inside the sandbox: killing a client would leave them running.

# Lists files of NUL-separated text. One busybox grep needs -z for that, and another does not know it.
hermes_grep() {
  if [ -z "${hs_nul+set}" ]; then hs_nul=z; grep -qz . /proc/self/status 2>/dev/null || hs_nul=; fi
  grep "-${hs_nul}sF" "$@"
}

# Sets $hs_marked to the processes whose HERMES_COMMAND_ID starts with $1.
hermes_marked() {
  hs_marked=' '
  for hs_file in $(hermes_grep -l "HERMES_COMMAND_ID=$1" /proc/[0-9]*/environ); do
    hs_file=${hs_file#/proc/}
    hs_marked="$hs_marked${hs_file%/*} "
  done
}

# Sets $hs_table to "PID:PARENT" for every process.
hermes_parents() {
  if [ -r /proc/self/status ]; then
    hs_table=$(grep -sH '^PPid:' /proc/[0-9]*/status | tr -cd '0-9\t\n' | tr '\t' :)
  else
    hs_table=$(ps -A -o pid= -o ppid= | while read -r hs_pid hs_parent; do echo "$hs_pid:$hs_parent"; done)
  fi
}

hermes_sleep() { sleep "$1"; }

# Adds to $hs_found the marked processes, and the descendants of all.
hermes_find() {
  hermes_marked "$hs_id"
  hs_found=" $hs_found$hs_marked" hs_before=
  case $hs_found in *[0-9]*) ;; *) return 1 ;; esac
  hermes_parents
  while [ "$hs_found" != "$hs_before" ]; do
    hs_before=$hs_found
    for hs_row in $hs_table; do
      case $hs_found in
        *" ${hs_row%:*} "*) ;;
        *" ${hs_row#*:} "*) hs_found="$hs_found${hs_row%:*} " ;;
      esac
    done
  done
}

# Succeeds while one of $hs_found lives. A zombie does not: its parent may be stopped.
hermes_alive() {
  set --
  for hs_pid in $hs_found; do
    if kill -0 "$hs_pid"; then set -- "$@" "/proc/$hs_pid/status"; fi
  done
  [ $# != 0 ] && { [ ! -r /proc/self/status ] || grep -qs '^State:.[^ZX]' "$@"; }
}

# hermes_sweep ID [PID...]: TERM, the grace of $hs_pauses, then KILL. A PID's process group goes too.
hermes_sweep() {
  hs_id=$1 hs_found='' hs_groups=''
  shift
  for hs_pid; do
    # To `kill`, the group -1 means every process.
    if [ "$hs_pid" -gt 1 ]; then hs_found="$hs_found $hs_pid" hs_groups="$hs_groups -$hs_pid"; fi
  done
  hermes_find || return 0
  for hs_signal in TERM CONT; do kill -s $hs_signal -- $hs_found $hs_groups; done
  for hs_pause in $hs_pauses; do
    hermes_alive || { hs_found=; break; }
    hermes_sleep $hs_pause || { sleep 1; break; }
  done
  # A survivor must not see its input end as another dies: a shell would run its unfinished line.
  [ -z "$hs_found" ] || kill -s STOP $hs_found
  kill -s KILL -- $hs_groups
  # Stopped first, so that nothing forks between being listed and being killed.
  for hs_pause in 1 2 3; do
    hermes_find || break
    kill -s STOP $hs_found
    hermes_find
    kill -s KILL $hs_found
    hs_found=
  done
  return 0
} 2>/dev/null
