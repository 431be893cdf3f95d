# shellcheck shell=sh
# Prints how many processes the kernel has killed in this control group for lack of memory, and its limit.
# A container may see its own group at the root, whatever /proc says.
report() {
  [ -r "$1/$2" ] && read -r limit <"$1/$3" || return 0
  while read -r name count; do
    [ "$name" != oom_kill ] || { echo "hermes-memory $count $limit"; exit; }
  done <"$1/$2"
}
while IFS=: read -r _ controllers group; do
  for group in "$group" ''; do
    case $controllers in
      '') report "/sys/fs/cgroup$group" memory.events memory.max ;;
      *memory*) report "/sys/fs/cgroup/memory$group" memory.oom_control memory.limit_in_bytes ;;
    esac
  done
done </proc/self/cgroup
