# shellcheck shell=bash disable=SC2034,SC2154
# The steps of sweep.sh once more, with no fork: a command may have used up the sandbox's processes.
# Reading /proc is slow in bash, so these look only at what started after the process $hs_since did.

# Sets $hs_stat to the fields of a process after its name: 0 the state, 1 the parent, 19 the start.
hs_read_stat() {
  local line
  read -r -N 4096 line <"/proc/$1/stat"
  line=${line#*) }
  [[ $line != *') '* ]] || line=${line##*) }  # slow, and needed only for a name with a bracket
  # shellcheck disable=SC2206
  hs_stat=($line)
  [[ $line ]]
}

# $hs_likely is what live/relatives.py found a moment ago. All that started since has a higher number.
hs_list() {
  local LC_ALL=C pid last pids=("${hs_likely[@]:1}")
  hs_table=''
  if [[ ${hs_likely-} ]] && read -r last </proc/sys/kernel/ns_last_pid && ((last >= hs_likely && last < hs_likely + 1000)); then
    for ((pid = hs_likely + 1; pid <= last; pid++)); do [[ ! -e /proc/$pid ]] || pids+=("$pid"); done
  else
    pids=(/proc/[0-9]*)
  fi
  for pid in "${pids[@]#/proc/}"; do
    hs_read_stat "$pid" && ((hs_stat[19] >= hs_since)) && hs_table+=" $pid:${hs_stat[1]}"
  done
}

# The table is there already: this step always follows hermes_marked.
hermes_parents() { :; }

hermes_marked() {
  local LC_ALL=C row variables
  hs_marked=' '
  hs_list
  for row in $hs_table; do
    variables=''
    read -r -N 1000000 variables <"/proc/${row%:*}/environ"
    [[ $variables != *"HERMES_COMMAND_ID=$1"* ]] || hs_marked+="${row%:*} "
  done
}

hermes_alive() {
  local pid
  for pid in $hs_found; do
    kill -0 "$pid" && hs_read_stat "$pid" && [[ ${hs_stat[0]} != [ZX] ]] && return 0
  done
  return 1
}

# Nothing is written to descriptor 19, unless the pause should end early.
hermes_sleep() { read -r -t "$1" -u 19 _ || (($? > 128)); }
