# shellcheck shell=sh disable=SC2154
# A one-shot command over an API that runs a line to its end and may carry only text.

# Prints $3 bytes of file $1 from offset $2.
hermes_fetch() {
  echo "$hs_tag"
  tail -c "+$(($2 + 1))" "$hs_dir/$1" | head -c "$3" | base64
  echo "$hs_tag"
} 2>/dev/null

hermes_watch() {
  hs_timer=
  trap 'kill $hs_timer; exit' TERM
  sleep "$2" &
  hs_timer=$!
  if [ "${HERMES_TEMP_DIR:-}" ]; then
    # Each call may have a sandbox of its own. A cancel then cannot see this command, only leave its file.
    until [ -e "$hs_dir/stopped" ] || ! kill -0 $hs_timer; do
      sleep 0.2 &
      wait $!
    done
    kill $hs_timer
  else
    wait $hs_timer || exit
  fi
  trap '' TERM
  hermes_stop "$1"
}

# Gives the relay $2 of the pipe $1 a moment to store the rest.
hermes_drain() {
  for hs_pause in 0.002 0.01 0.04 0.1 0.15; do
    kill -0 "$2" 2>/dev/null || break
    sleep $hs_pause || { sleep 1; break; }
  done
  if kill -0 "$2" 2>/dev/null; then hermes_release "$@"; elif ! wait "$2"; then hs_status=unsaved; fi
}

# hermes_call ID SECONDS SIZE FILE: the report, and with it the output and FILE when they are small.
# FILE is `state` for a command, and `errors` for a process, whose stderr it then holds.
hermes_call() {
  hs_apart=''
  [ "$4" = state ] || hs_apart=$hs_dir/apart
  { hermes_complete "$3" && { [ -z "$hs_apart" ] || mkfifo "$hs_apart"; }; } ||
    { rm -rf "$hs_dir"; echo "$hs_tag-unstaged"; return 1; }
  : >"$hs_dir/$4"
  cat "$hs_dir/pipe" >"$hs_dir/output" 2>/dev/null &
  hs_relay=$!
  if [ "$hs_apart" ]; then
    cat "$hs_apart" >"$hs_dir/errors" 2>/dev/null &
    hs_second_relay=$!
  fi
  hermes_watch "$1" "$2" </dev/null >/dev/null 2>&1 &
  hs_watch=$!
  # Only now: a child of dash that is born with this handler drops a TERM that comes before it has run.
  trap 'rm -rf "$hs_dir"; exit 143' TERM
  hermes_launch "$1" "$hs_apart" >"$hs_dir/pipe"
  hs_status=$?
  kill $hs_watch 2>/dev/null
  wait $hs_watch 2>/dev/null
  hermes_drain pipe $hs_relay
  [ -z "$hs_apart" ] || hermes_drain apart "$hs_second_relay"
  hs_flags=-
  [ ! -e "$hs_dir/started" ] || hs_flags=${hs_flags}b
  [ ! -e "$hs_dir/stopped" ] || hs_flags=${hs_flags}k
  hs_output=$(($(wc -c <"$hs_dir/output"))) hs_second=$(($(wc -c <"$hs_dir/$4")))
  echo "$hs_tag $hs_status $hs_flags $hs_output $hs_second"
  if [ $((hs_output + hs_second)) -le 24000 ]; then
    hermes_fetch output 0 "$hs_output"
    hermes_fetch "$4" 0 "$hs_second"
    rm -rf "$hs_dir"
  fi
}
