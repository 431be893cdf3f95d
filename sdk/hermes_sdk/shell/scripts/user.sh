# shellcheck shell=sh disable=SC2034
# hermes_user USER sets $hs_switch to the words that run a shell as that user. It exits with 97 when the
# sandbox cannot switch, and with 98 when it has no such user.
hermes_user() {
  hs_switch=''
  hs_entry=$(getent passwd "$1" || grep -e "^$1:" -e "^[^:]*:[^:]*:$1:" /etc/passwd)
  IFS=: read -r hs_name _ hs_uid hs_gid _ hs_home _ <<END
$hs_entry
END
  hs_groups=--init-groups
  if [ -z "$hs_name" ]; then
    case $1 in *[!0-9]*) exit 98 ;; esac
    hs_uid=$1 hs_gid=$1 hs_home=/ hs_groups=--clear-groups
  fi
  [ "$(id -u)" != "$hs_uid" ] || return 0
  [ "$(id -u)" = 0 ] || exit 97
  # Without the capability KILL, which is bit 5, no timeout could end the process.
  grep -qs '^CapEff:.*[014589cd].$' /proc/self/status && exit 97
  if setpriv --reuid="$hs_uid" --regid="$hs_gid" $hs_groups true; then
    hs_switch="$(command -v setpriv) --reuid=$hs_uid --regid=$hs_gid $hs_groups /bin/sh"
  elif [ "$hs_name" ] && su -p -s /bin/sh "$hs_name" -c true; then
    hs_switch="$(command -v su) -p -s /bin/sh $hs_name"
  else
    exit 97
  fi </dev/null
  export HOME="$hs_home" USER="${hs_name:-$hs_uid}" LOGNAME="${hs_name:-$hs_uid}"
}
