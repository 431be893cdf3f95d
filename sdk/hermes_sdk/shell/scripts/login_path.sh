# shellcheck shell=sh disable=SC2016,SC2154
# Prints the PATH in $hermes_path, and what the login files make of it. Nothing else leaves their shell.
bash=$(command -v bash)
PATH=$hermes_path
unset hermes_path
printf '\nhermes-before %s\n' "$PATH"
show='printf "\nhermes-login %s\n" "$PATH" >&9'
files='
{
  for hermes_file in /etc/profile ~/.profile ~/.bash_login ~/.bash_profile ${BASH_VERSION:+~/.bashrc}; do
    case $hermes_file in */.bash_*) [ "$BASH_VERSION" ] || continue ;; esac
    [ ! -r "$hermes_file" ] || . "$hermes_file"
    set +eu
  done
} 9>&-
'
# Most .bashrc files return at once unless the shell is interactive. Others then start tmux or another shell.
for interactive in -i +i; do
  if [ "${SHELL##*/}" = zsh ] && [ -x "$SHELL" ]; then
    set -- "$SHELL" -l "$interactive" -c "$show; exit 42"
  elif [ "$bash" ]; then
    set -- "$bash" --norc "$interactive" +m -c "$files$show; exit 42"
  else
    set -- sh -c "$files$show; exit 42"
  fi
  HISTFILE='' "$@" 9>&1 >/dev/null 2>&1 </dev/null
  [ $? != 42 ] || break
done
