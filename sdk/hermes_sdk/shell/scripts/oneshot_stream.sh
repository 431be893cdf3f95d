# shellcheck shell=sh disable=SC2034,SC2154
# One-shot commands over a stream. They run in the background, so this shell is free to stop them.

hermes_frame() { printf '\036%s%s\037' "$hs_tag" "$1"; }

# hermes_begin ID SIZE
hermes_begin() {
  hermes_complete "$2" || { rm -rf "$hs_dir"; hermes_frame U; return; }
  cat "$hs_dir/pipe" &
  hs_relay=$!
  { hermes_launch "$1"; hermes_frame "D$?"; } >"$hs_dir/pipe" 9>&- &
}

hermes_finish() {
  hermes_release pipe "$hs_relay"
  # Without /proc, a job that stays behind can be found only by its process group.
  if [ ! -r /proc/self/status ]; then
    read -r hs_pid <"$hs_dir/pid"
    hs_groups="$hs_jobs $hs_pid" hs_jobs=''
    for hs_pid in $hs_groups; do
      if kill -s 0 -- "-$hs_pid"; then hs_jobs="$hs_jobs $hs_pid"; fi
    done
  fi
  if [ -e "$hs_dir/started" ] || [ ! -d "$hs_dir" ]; then hermes_frame B; fi
  hermes_frame S
  cat "$hs_dir/state"
  rm -rf "$hs_dir"
  hermes_frame E
}

# After a dropped connection the host may have a newer one, so only its farewell widens $hs_mark.
hermes_quit() {
  # shellcheck disable=SC2046,SC2086
  hermes_sweep "$hs_mark" $hs_jobs $(cat "$hs_dir/pid")
  [ -z "$hs_dir" ] || rm -rf "$hs_dir"
  hermes_frame Q
}

hs_jobs='' hs_dir=''
# containerd ends a stream's stdin with its stderr, so that stays open.
exec 9>&2 2>/dev/null
trap hermes_quit EXIT
trap exit HUP TERM
