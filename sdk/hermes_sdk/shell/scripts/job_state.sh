# shellcheck shell=sh disable=SC2086,SC2154
# A job is known by its number and start time: after a restart of the sandbox the number soon has a new owner.

# alive PID START
alive() {
  kill -0 "$1" 2>/dev/null || return
  { read -r state <"/proc/$1/stat"; } 2>/dev/null || return 0
  set -- "$2" ${state##*) }
  [ "$2" != Z ] && [ "${21}" = "$1" ]
}

# named PREFIX sets $number from the name of an empty file, which is how a full disk is written to.
named() {
  set -- "$1".[0-9]*
  [ -e "$1" ] && number=${1##*.}
}

# report ID PID START. A job runs until its exit code is written, or it has been dead for longer than that takes.
report() {
  tries=0 code=lost
  while [ $((tries += 1)) -le 40 ]; do
    [ -s "$directory/$1.exit" ] && read -r code <"$directory/$1.exit" && break
    named "$directory/$1.exit" && code=$number && break
    alive "$2" "$3" && code=running && break
    if [ $tries -le 20 ]; then sleep 0.01; else sleep 0.07; fi 2>/dev/null || { sleep 1; tries=$((tries + 20)); }
  done
  named "$directory/$1.lost" || number=-
  size=$({ wc -c <"$directory/$1.out"; } 2>/dev/null || echo 0)
  echo "$1 $code $number $size"
}

# part ID OFFSET LENGTH prints some of the log, after a report on the job.
part() {
  [ "$2" -lt $size ] || return 0
  { [ "$2" = 0 ] || dd bs=1 skip="$2" count=0 2>/dev/null || fail "seeking failed"
  head -c "$3"; } <"$directory/$1.out"
}

# stop ID TAG [PID START]. An orphaned subshell does not show the tag in /proc, so this also takes the pipe's writers.
stop() {
  if [ ! -s "$directory/$1.exit" ] && alive "$3" "$4"; then pids=$3; else pids=; fi
  for file in /proc/[0-9]*/fd/[12]; do
    # shellcheck disable=SC3013,SC2015
    [ "$file" -ef "$directory/$1.pipe" ] && [ -p "$file" ] || continue
    file=${file#/proc/} && pids="$pids ${file%%/*}"
  done
  hermes_sweep "$2" $pids
}
