# shellcheck shell=sh disable=SC2034,SC3013
# Part of the first line on a new stream. It finds out which engine the sandbox can run.
case ${BASH_VERSION:-0.} in [0-3].* | 4.[0-3].*) hs_engine=oneshot ;; *) hs_engine=live ;; esac;
[ -e /proc/self/fd/0 ] || hs_engine=oneshot;
for hs_tool in cat grep sleep tr; do command -v $hs_tool >/dev/null || hs_engine=$hs_tool; done;
hermes_has_room 4 || hs_engine=full;
# Not every /proc can open pipes.
if [ $hs_engine = live ]; then
  { hs_pipe 3; [ /proc/$$/fd/3 -ef /proc/self/fd/3 ] && true >/proc/$$/fd/3; } 2>/dev/null || hs_engine=oneshot;
  exec 3<&-;
fi;
# A one-shot command takes more processes than a live one.
[ $hs_engine = live ] || hermes_has_room 8 || hs_engine=full;
