# shellcheck shell=bash disable=SC2015,SC2034,SC2154
# The driver inside the user's shell. Its variables are arrays, which `set -a` cannot export.
# Descriptor 0 carries requests, 16 is this command's output pipe and 17 the next one's.
#
# `exec` stands bare: behind `builtin` its redirections do not last, and behind `command` bash 4.4 leaks them.
#
# A request sets __hermes to: 0 the command's id, 1 the previous status, 2 whether to checkpoint,
# 3 the input file, 4 the command, 5 code to run before it, 6 code that undoes that,
# and from 11 on the only variables that the command can change, in place of a checkpoint.
# 8 becomes the command's status, unless it left the loop. The supervisor defines __hermes_relink.
# __hermes_link is: 0 the tag, 1 the supervisor's descriptors, 2 the number of the current pipe.

__hermes_attach() {
  __hermes_relink
  exec 16>"${__hermes_link[1]}/3" 17>&- && builtin echo $$ >"${__hermes_link[1]}/7"
}

# Names something that the host must tell the user. live/remains.py has the sentences.
__hermes_say() { builtin printf '\036%sN%s\037' "${__hermes_link[0]}" "$1" >&16; }

# Puts the driver back in order after a command that unset its variables or hid one of its builtins.
__hermes_mend() {
  if [[ -z ${__hermes_link[0]-} ]]; then
    __hermes_relink
    [[ /proc/self/fd/16 -ef ${__hermes_link[1]}/3 ]] || __hermes_link[2]=4
  fi
  [[ ${__hermes[0]+set} ]] || __hermes=(. 0 1 '' '' '' '' '' "${__hermes[8]-0}") __hermes[9]=unset
  ((${__hermes[2]-0})) || command return 0
  command declare -F exec && command unset -f exec && ! command declare -F exec && __hermes[9]='exec'
  command declare -F builtin && command unset -f builtin && ! command declare -F builtin && __hermes[9]='builtin'
  [[ -z ${__hermes[9]-} ]] || __hermes_say "${__hermes[9]}"
}

# Lists what a new shell would lack. $1 is the output pipe, and $2 counts the arguments.
__hermes_remains() {
  builtin local file number line outputs='' files='' limits=''
  builtin set +f
  builtin unset GLOBIGNORE
  for file in "/proc/$$/fd/"*; do
    number=${file##*/} line=''
    # The shell also holds the pipe that this listing goes to, and may close one end of it meanwhile.
    ((number > 2 && number != 16 && number != 17)) && [[ ! $file -ef /proc/self/fd/1 && -e $file ]] || continue
    # bash keeps copies of its own from 10 up, which it closes on exec.
    ((number < 10)) || [[ ! $file -ef /dev/null ]] || continue
    ((number < 10)) || builtin read -r -N 60 line <"/proc/$$/fdinfo/$number"
    [[ $line != *flags:?02[01]?????$'\n'* ]] || continue
    if [[ $file -ef $1 ]]; then outputs+=$number,; else files+=$number,; fi
  done
  builtin read -r -N 4096 limits </proc/self/limits
  builtin printf '#remains %s:%s:%s:%s:%s:' "$outputs" "$files" "$2" "${#DIRSTACK[@]}" "$limits"
  builtin jobs -p
}

__hermes_dump() {
  builtin set -- "${__hermes_link[1]}/${__hermes_link[2]}" "${__hermes[10]-0}"
  builtin unset -v __hermes __hermes_saved __hermes_link HERMES_COMMAND_ID
  builtin declare -p
  builtin echo 'shopt -s extglob'
  # The driver's own functions would be half of the listing. Without compgen, the status is no 1.
  if builtin compgen -A function -X '__hermes_*' >/dev/null || (($? != 1)); then builtin declare -f; fi
  builtin alias -p
  builtin trap -p
  builtin umask -p
  builtin shopt -p
  builtin set +o
  # In bash 4.4 `set +o posix` turns these off.
  builtin shopt -p expand_aliases shift_verbose
  __hermes_remains "$@" || ((1))
}

# Sends the shell's state if it changed. The length shows whether a background job wrote into it.
__hermes_checkpoint() {
  # A listing that was cut short gets no length, so that the host keeps the last one.
  __hermes_saved[1]=$(__hermes_dump) || { builtin printf '\036%sS\037' "${__hermes_link[0]}"; builtin return; }
  [[ ${__hermes_saved[0]-} != "${__hermes_saved[1]}" ]] || builtin return 0
  __hermes_saved=("${__hermes_saved[1]}")
  builtin local LC_ALL=C
  builtin printf '\036%sS%s\037%s' "${__hermes_link[0]}" "${#__hermes_saved[0]}" "${__hermes_saved[0]}"
}

# Sends some variables, with no fork. Two equal copies show that no background job wrote into them.
__hermes_list() {
  __hermes_saved=()
  builtin printf '\036%sStwice\037' "${__hermes_link[0]}"
  builtin declare -p -- "$@" "$@"
  builtin printf '\036%sE\037' "${__hermes_link[0]}"
}

# Sends a whole checkpoint before the command begins. The command must not run without one.
__hermes_report() {
  __hermes_saved=()
  __hermes_checkpoint >&16
  builtin printf '\036%sE\037' "${__hermes_link[0]}" >&16
  [[ ${__hermes_saved[0]-} ]] || builtin exit
}

__hermes_finish() {
  builtin set +e
  # After an unclosed `$(`, bash 5.2 corrupts its memory at each quote, until another syntax error resets it.
  ((__hermes[2] == 0 || BASH_VERSINFO[0] != 5 || BASH_VERSINFO[1] != 2)) || builtin command eval ';' || ((1))
  [[ ${__hermes[8]-} || -z ${__hermes[7]+begun} ]] || __hermes_say break
  [[ -z ${__hermes[6]} ]] || builtin eval -- "${__hermes[6]}"
  # shellcheck disable=SC2164 # The next line reports a failure.
  [[ . -ef ${PWD-} ]] || { __hermes[7]=$(command -p env pwd -P) && builtin cd -- "${__hermes[7]}"; }
  builtin printf '\036%sD%s %s %q\037' "${__hermes_link[0]}" "$1" "$?" "${PWD-}" >&16
  # A command that gets only a list may still have used `set`.
  [[ -z ${__hermes[11]-} || ${__hermes_options[0]-} == "$SHELLOPTS" ]] || __hermes[2]=1
  if ((__hermes[2])); then
    __hermes_options=("$SHELLOPTS")
    __hermes_checkpoint >&16
    builtin printf '\036%sE\037' "${__hermes_link[0]}" >&16
  elif [[ ${__hermes[11]-} ]]; then
    __hermes_list "${__hermes[@]:11}" >&16
  fi
  exec 16>&17-
  __hermes_link[2]=$((7 - __hermes_link[2]))
}

# Reports the last command, and waits for the next. $1 is the loop's status, and $2 counts its arguments.
__hermes_turn() {
  [[ ${__hermes[2]-} == 0 && ${__hermes_link[0]-} ]] || __hermes_mend
  __hermes[10]=$2
  [[ -z ${__hermes[1]-} ]] || __hermes_finish "${__hermes[8]-$1}"
  __hermes=('')
  while [[ -z ${__hermes[1]-} ]]; do
    # TMOUT would be the time limit of a `read` that has none.
    builtin read ${TMOUT:+"-t99999999"} -r -N 9 '__hermes[0]' || builtin exit
    builtin read ${TMOUT:+"-t99999999"} -r -N "${__hermes[0]}" '__hermes[0]' || builtin exit
    builtin eval -- "${__hermes[0]}"
  done
  builtin export HERMES_COMMAND_ID="${__hermes[0]}"
  exec 17>"${__hermes_link[1]}/$((7 - __hermes_link[2]))" || builtin exit
  builtin printf '\036%sF\037' "${__hermes_link[0]}" >&17
}

__hermes_begin() {
  # Under `set -u` bash 4.4 refuses an unset $!, even with a default.
  if [[ -o nounset ]]; then builtin set +u; __hermes[7]=$!; builtin set -u; else __hermes[7]=$!; fi
  builtin printf '\036%sB%s\037' "${__hermes_link[0]}" "${__hermes[7]}" >&16
  builtin return "${__hermes[1]}"
}

# `exit` and `set -e` end this shell, but what the command did before that is kept.
__hermes_exit() {
  builtin set +e
  [[ ${__hermes[1]-} ]] || builtin return
  builtin eval -- "${__hermes[6]}"
  { __hermes_checkpoint; builtin printf '\036%sE\037' "${__hermes_link[0]}"; } >"${__hermes_link[1]}/${__hermes_link[2]}"
}

# Runs after a command that may have replaced the EXIT trap: the user's comes first, and is heard.
__hermes_keep_trap() {
  builtin eval "builtin set -- $(builtin trap -p EXIT)"
  [[ ${3-} != *__hermes_exit* ]] || builtin return 0
  # shellcheck disable=SC2016
  builtin printf -v '__hermes[7]' '{ %s\n} >"${__hermes_link[1]}/${__hermes_link[2]}" 2>&1; ' "${3:-:}"
  builtin trap -- "${__hermes[7]}{ __hermes_exit; } >/dev/null 2>&1" EXIT
}

readonly -f __hermes_relink __hermes_say __hermes_mend __hermes_remains __hermes_keep_trap __hermes_attach __hermes_dump __hermes_checkpoint __hermes_list __hermes_report __hermes_finish __hermes_turn __hermes_begin __hermes_exit
shopt -s expand_aliases
__hermes=('')
__hermes_relink
