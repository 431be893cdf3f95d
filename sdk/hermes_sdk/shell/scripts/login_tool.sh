# shellcheck shell=sh disable=SC2016
# Looks for the named programs in and below the directories that the login files mention. It runs none of them.
cat /etc/profile /etc/profile.d/*.sh ~/.profile ~/.bash_login ~/.bash_profile ~/.bashrc ~/.zprofile ~/.zshrc 2>/dev/null |
  sed -e '/^[[:space:]]*#/d' -e 's/"//g' -e 's/\${HOME}/~/g' -e 's/\$HOME/~/g' |
  tr " \t:=;'()" '[\n*]' | grep '^[~/].' | sort -u |
  while read -r place; do
    case $place in '~'*) place=$HOME${place#?} ;; esac
    [ ! -f "$place" ] || place=${place%/*}
    for name; do
      ! command -v "$name" >/dev/null || continue
      for tool in "$place/$name" "$place/bin/$name" "$place/shims/$name" "$place"/versions/*/*/bin/"$name"; do
        if [ -f "$tool" ] && [ -x "$tool" ]; then
          printf '\nhermes-tool %s\n' "$tool"
          exit
        fi
      done
    done
  done
