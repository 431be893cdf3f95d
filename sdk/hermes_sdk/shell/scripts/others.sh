# shellcheck shell=sh
# Prints the processes that carry the tag $1, apart from this command's own and the shell that runs it.
for file in $(hermes_grep -l "HERMES_COMMAND_ID=$1" /proc/[0-9]*/environ); do
  [ "$file" = "/proc/$PPID/environ" ] || hermes_grep -L "HERMES_COMMAND_ID=$HERMES_COMMAND_ID" "$file"
done
