# shellcheck shell=sh disable=SC2015
# hermes_has_room N: whether the sandbox's limit allows N more processes. It is sent as one line.
# It needs no fork, which bash would try for 15 s before it gave up.
hermes_has_room() {
  for hs_group in /sys/fs/cgroup /sys/fs/cgroup/pids; do
    read -r hs_limit <$hs_group/pids.max && read -r hs_used <$hs_group/pids.current || continue;
    [ "$hs_limit" = max ] || [ $((hs_limit - hs_used)) -ge "$1" ] || return;
  done;
  return 0;
} 2>/dev/null;
