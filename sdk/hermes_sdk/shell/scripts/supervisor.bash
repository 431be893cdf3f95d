# shellcheck shell=bash disable=SC2034,SC2154
# Reads the host's messages and never runs user code, so it is always free to stop a command.
# The host sets hs_tag, hs_mark, hs_turns, hs_decode, hs_loop and hs_driver. docs/architecture.md has the protocol.
# hs_pipe came with the greeting.
#
# Descriptors, which the other processes open as /proc/PID/fd/N:
#   3, 4  the two output pipes, used in turn     5  requests for the worker
#   6     the worker's death, read last          7  the worker's answer to an attach
#   8, 9  both ends of a command's input         18 the stream's stderr: containerd ends stdin with it
#   19    an empty pipe, to wait on

hs_frame() { printf '\036%s%s\037' "$hs_tag" "$1"; }

hs_detach() { exec 3<&- 4<&- 5<&- 6<&- 7<&- 8<&- 9>&- 18>&- 19<&-; }

hs_clock() { hs_pipe 19; exec 19<>/proc/self/fd/19; }

# The keeper is the worker's parent. It reports the death on every pipe, since the relay may be at any.
hs_keeper() {
  hs_detach
  trap : HUP INT TERM
  set -m
  HERMES_COMMAND_ID=$hs_mark "$BASH" --norc -c "$hs_loop" bash </proc/$$/fd/5 &
  set +m
  until wait $!; hs_status=$?; [[ ! -e /proc/$! ]]; do :; done
  [[ -e /proc/$$/fd/7 ]] || { hs_clock; hermes_sweep "$hs_mark"; }
  for hs_fd in 3 4 6; do hs_frame "X$hs_status" >/proc/$$/fd/$hs_fd; done
  echo dead >/proc/$$/fd/7
}

hs_request() {
  printf '%09d%s' "${#1}" "$1"
}

hs_start_worker() {
  [[ -z $hs_keeper ]] || { kill -KILL "$hs_keeper" ${hs_worker:+"$hs_worker"}; wait "$hs_keeper"; }
  for hs_fd in 5 6 7; do
    hs_pipe $hs_fd
    eval "exec $hs_fd<>/proc/self/fd/$hs_fd"
  done
  # Without job control a background process would ignore SIGINT, and pass that on to every command.
  set -m
  hs_keeper >/dev/null </dev/null &
  set +m
  hs_keeper=$!
  hs_request "__hermes_relink() { __hermes_link=($hs_tag /proc/$$/fd 3); }; $hs_driver" >&5
}

# Gives the worker two new output pipes. Fails when it is dead or does not answer.
hs_attach() {
  hs_pipe 3
  hs_pipe 4
  hs_request __hermes_attach >&5
  read -r -t 20 -u 7 hs_answer || return 1
  hs_worker=${hs_answer#dead}
  [[ $hs_worker ]]
}

# Leaves the old pipes, of which $1 may still have writers, to a process that discards what arrives.
hs_renew() {
  local fresh=0 pipes=()
  [[ -z $hs_relay ]] || { kill -KILL "$hs_relay"; wait "$hs_relay"; }
  if [[ $1 ]]; then
    (trap '' TERM; exec cat "/proc/self/fd/$1" "/proc/self/fd/$((7 - $1))" 5<&- 6<&- 7<&- 8<&- 9>&- 18>&- 19<&-) >/dev/null &
  fi
  if [[ -z $hs_keeper ]] || ! hs_attach; then
    fresh=1
    hs_start_worker
    hs_attach || hs_quit
  fi
  hs_frame "R$fresh"
  ((hs_turns)) || return 0
  # One cat serves many commands: it moves to the next pipe exactly when no process holds the last one.
  while ((${#pipes[@]} < hs_turns)); do pipes+=("/proc/$$/fd/3" "/proc/$$/fd/4"); done
  (hs_detach; trap '' TERM; exec cat "${pipes[@]}" /proc/$$/fd/6) &
  hs_relay=$!
}

# Passes $2 bytes of the stream to the command's input, and acknowledges them on pipe $1 as $3, if given.
# dd holds the piece in memory, so this returns once it is read, however slow the command is.
hs_feed() {
  read -r _ < <(
    exec 3<&- 4<&- 5<&- 6<&- 7<&- 8<&- 18>&- 19<&-
    dd bs="$2" count=1 iflag=fullblock | {
      read -r -N 1 _ && echo && $hs_decode >&9 && [[ $3 ]] && hs_frame "A$3" >"/proc/$$/fd/$1"
    }
  ) || hs_quit
}

# Ends command $1, which writes to pipe $2, and spares the jobs up to pid $3 that were there before it.
hs_stop() {
  local pid file row own=() ours
  kill -STOP "$hs_worker"
  hermes_marked "$hs_mark"
  ours=$hs_marked
  # Subshells show the worker's environment, and `env -i` none, so the pipe tells whose they are.
  for pid in $ours; do
    for file in "/proc/$pid/fd/"*; do [[ ! $file -ef /proc/$$/fd/$2 ]] || own+=("$pid"); done
  done
  for file in /proc/[0-9]*/fd/[12]; do
    [[ ! $file -ef /proc/$$/fd/$2 ]] || { pid=${file#/proc/}; own+=("${pid%%/*}"); }
  done
  for row in $hs_table; do
    pid=${row%:*}
    [[ $row != *:$hs_worker || $ours == *" $pid "* ]] || ((pid <= ${3:-0})) || own+=("$pid")
  done
  for row in "${!own[@]}"; do
    case ${own[row]} in "$hs_worker" | "$hs_keeper" | "$PPID" | "$$") unset 'own[row]' ;; esac
  done
  hermes_sweep "$1" "${own[@]}"
  kill -KILL "$hs_worker"
}

# Ends the processes of this connection only: the host may have a newer one by now.
hs_quit() {
  trap '' HUP TERM
  [[ -z $hs_relay ]] || kill -KILL "$hs_relay"
  [[ -z $hs_keeper ]] || exec 19<&7  # the sweep's pause then ends as soon as the worker has
  # shellcheck disable=SC2086
  hermes_sweep "$hs_mark" $hs_worker
  [[ -z $hs_keeper ]] || kill -KILL "$hs_keeper"
  hs_frame Q
  exit
}

# Also forgets a worker that died while idle: by the next command its number may be a stranger's.
hs_healthy() {
  [[ -z $hs_relay || -e /proc/$hs_relay ]] || { hs_relay=; return 1; }
  [[ -z $hs_keeper || -e /proc/$hs_keeper ]] || { wait "$hs_keeper" && hs_keeper='' hs_worker=''; }
}

hs_serve() {
  local hs_kind hs_size hs_body
  exec 18>&2 2>/dev/null
  trap hs_quit HUP TERM
  hs_clock
  hs_read_stat $$ && hs_since=${hs_stat[19]}
  hs_renew
  while :; do
    IFS= read -r -t 2 -N 1 hs_kind
    if (($? > 128)) && [[ -z $hs_kind ]] && hs_healthy; then continue; fi
    { [[ $hs_kind ]] && read -r -N 9 hs_size && [[ $hs_size != *[!0-9]* ]]; } || hs_quit
    ((10#$hs_size == 0)) || IFS= read -r -N "$hs_size" hs_body || hs_quit  # -N 0 has no limit in bash 4.4
    # shellcheck disable=SC2086,SC2206
    case $hs_kind in
      r) printf %s "$hs_size$hs_body" >&5 ;;
      l) (exec >/proc/self/fd/5; hs_detach; printf %s "$hs_size$hs_body") & ;;
      n) hs_renew $hs_body ;;
      k) hs_stop $hs_body ;;
      s) hs_since=0 hermes_sweep $hs_body ;;
      i) hs_pipe 8; exec 9>/proc/self/fd/8 ;;
      f) hs_feed $hs_body ;;
      e) exec 9>&- ;;
      d) exec 8<&- 9>&- ;;
      q) hs_likely=($hs_body); hs_quit ;;
      *) hs_quit ;;
    esac
  done
}

hs_keeper='' hs_worker='' hs_relay='' hs_since=0 hs_likely=()
hs_serve
