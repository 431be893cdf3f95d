# shellcheck shell=sh disable=SC2154
# Carries one TCP connection on a stream of its own, in a sandbox that has no perl.

hermes_port_tool() {
  if command -v nc >/dev/null; then hs_tool=nc
  elif [ -n "${BASH_VERSION-}" ]; then hs_tool=bash
  else hs_tool=none; fi
  command -v base64 >/dev/null || hs_tool=none
  printf '\036%sT%s\037' "$hs_tag" "$hs_tool"
}

# Input comes as lines of base64, so that an empty line can end it while the stream stays open.
hermes_port_input() {
  while read -r hs_line && [ -n "$hs_line" ]; do echo "$hs_line" | base64 -d; done
  exec >/dev/null
  read -r hs_line
  hermes_sweep "$1"
}

# hermes_port MARK PORT PORT_IN_HEX
hermes_port() {
  hs_address=127.0.0.1
  hs_listening=":$3 0*:0000 0A"
  if [ -r /proc/net/tcp ] && ! grep -q "$hs_listening" /proc/net/tcp; then
    grep -q "$hs_listening" /proc/net/tcp6 || { printf '\036%sN\037' "$hs_tag"; exit; }
    grep -q "01000000$hs_listening" /proc/net/tcp6 && hs_address=::1
  fi
  exec 4<&0
  printf '\036%sO\037' "$hs_tag"
  read -r hs_line
  { hermes_port_input "$1" <&4 & } | if command -v nc >/dev/null; then
    # OpenBSD's passes the end of its input on only when asked.
    hs_option=$(nc -h 2>&1 | grep -q -e '-N.*[Ss]hutdown' && echo -N)
    HERMES_COMMAND_ID=$1 exec nc ${hs_option:+"$hs_option"} "$hs_address" "$2"
  else
    # shellcheck disable=SC3025
    exec 3<>"/dev/tcp/$hs_address/$2" 5<&0
    cat <&5 >&3 2>/dev/null &
    HERMES_COMMAND_ID=$1 exec cat <&3
  fi
  exit
}
