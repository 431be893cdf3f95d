# shellcheck shell=sh disable=SC2154
# The first line on a new stream. It says which engine the sandbox can run.
case ${BASH_VERSION:-0.} in [0-3].* | 4.[0-3].*) hs_engine=oneshot ;; *) hs_engine=live ;; esac;
[ -e /proc/self/fd/0 ] || hs_engine=oneshot;
for hs_tool in cat grep sleep tr; do command -v $hs_tool >/dev/null || hs_engine=$hs_tool; done;
# A one-shot command takes more processes than a live one.
hs_need=4; [ $hs_engine = live ] || hs_need=8;
hermes_has_room $hs_need || hs_engine=full;
printf '\036%sH%s %s\037' "$hs_tag" $hs_engine $$
