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
  wait $hs_timer && trap '' TERM && hermes_stop "$1"
}

# hermes_call ID SECONDS SIZE: the report, and with it both files when they are small.
hermes_call() {
  hermes_complete "$3" || { rm -rf "$hs_dir"; echo "$hs_tag-unstaged"; return 1; }
  : >"$hs_dir/state"
  cat "$hs_dir/pipe" >"$hs_dir/output" 2>/dev/null &
  hs_relay=$!
  hermes_watch "$1" "$2" </dev/null >/dev/null 2>&1 &
  hs_watch=$!
  hermes_launch "$1" >"$hs_dir/pipe"
  hs_status=$?
  kill $hs_watch 2>/dev/null
  wait $hs_watch 2>/dev/null
  for hs_pause in 0.002 0.01 0.04 0.1 0.15; do
    kill -0 $hs_relay 2>/dev/null || break
    sleep $hs_pause || { sleep 1; break; }
  done
  if kill -0 $hs_relay 2>/dev/null; then hermes_release; elif ! wait $hs_relay; then hs_status=unsaved; fi
  hs_flags=-
  [ ! -e "$hs_dir/started" ] || hs_flags=${hs_flags}b
  [ ! -e "$hs_dir/stopped" ] || hs_flags=${hs_flags}k
  hs_output=$(($(wc -c <"$hs_dir/output"))) hs_state=$(($(wc -c <"$hs_dir/state")))
  echo "$hs_tag $hs_status $hs_flags $hs_output $hs_state"
  if [ $((hs_output + hs_state)) -le 24000 ]; then
    hermes_fetch output 0 "$hs_output"
    hermes_fetch state 0 "$hs_state"
    rm -rf "$hs_dir"
  fi
}
