# shellcheck shell=sh disable=SC2086,SC2154,SC3013
# What a sandbox without perl can tell of a job that takes input. jobs/fifo.py makes its guess from this.
leader='' terminal=''
{ read -r leader terminal <"$files.tty"; } 2>/dev/null
echo "size $(wc -c <"$files.out")"
echo "last $(tail -c 1 "$files.out" | wc -l)"
[ -z "$terminal" ] || echo modes "$(stty -a <"$terminal" | tr '\n' ' ')"
for process in /proc/[0-9]*; do
  read -r status <"$process/stat" || continue
  set -- ${status##*) }
  if [ "$1" = R ]; then
    [ "$process/fd/0" -ef "$files.in" ] || [ "$process/fd/0" -ef "$files.pipe" ] && echo relaying
  fi
  if [ "$terminal" ]; then
    [ "$4" = "$leader" ] || continue
    [ "$3" = "$6" ] || set -- behind
  else
    [ "$process/fd/1" -ef "$files.pipe" ] || [ "$process/fd/0" -ef "$files.in" ] || continue
  fi
  name=${status%) *} channel='' descriptor=''
  read -r channel <"$process/wchan"
  read -r _ descriptor _ <"$process/syscall"
  [ "$process/fd/$((${descriptor:-0}))" -ef "${terminal:-$files.in}" ] ||
    [ "$process/fd/$((${descriptor:-0}))" -ef /dev/tty ] || channel=elsewhere
  echo "process $1 ${channel:-0} ${name#*\(}"
done 2>/dev/null
