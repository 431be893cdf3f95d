# shellcheck shell=sh
# Stands in for git's editor. It runs the one that git would have chosen, unless that one needs a person.
# $0 says what is edited. It is sent as one line, so that `env` stays readable.
if [ "$0" = sequence ]; then e=$(git config sequence.editor || git var GIT_EDITOR);
else e=$(unset GIT_EDITOR; git var GIT_EDITOR); fi 2>/dev/null;
case $e in
  *wq* | *\ -es* | *-batch*) n= ;;
  [\"\']*) n=${e#?}; n=${n%%[\"\']*} ;;
  editor | /usr/bin/editor) n='vi' ;;
  *) n=${e%% *} ;;
esac;
case ${n##*/} in
  vi | vim | vim.* | [gmn]vim | nano | pico | emacs | emacsclient | micro | hx | kak | joe | mcedit) e= ;;
  code | code-insiders | codium | cursor | zed | subl | mate | bbedit | gedit | kate | idea | open) e= ;;
  sensible-editor | *.exe) e= ;;
esac;
[ -z "$e" ] || exec /bin/sh -c "$e \"\$@\"" "$e" "$@";
echo "No editor opened, since there is no terminal. Left as it is: $1"
