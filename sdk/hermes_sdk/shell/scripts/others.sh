# shellcheck shell=sh
# Prints the processes that carry the tag $1 or the limit $2, apart from this command's own and its shell.
# shellcheck disable=SC2013
for file in $(hermes_grep -l "HERMES_COMMAND_ID=$1" /proc/[0-9]*/environ; grep -sl "^Max file locks *$2 " /proc/[0-9]*/limits); do
  process=${file%/*}
  [ "$process" != "/proc/$PPID" ] || continue
  hermes_grep -q "HERMES_COMMAND_ID=$HERMES_COMMAND_ID" "$process/environ" && continue
  if grep -qs '^State:.[^ZX]' "$process/status"; then echo "$process"; fi
done
