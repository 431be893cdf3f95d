# shellcheck shell=sh disable=SC2154,SC1001,SC2015
# Starts $__hermes_job in the background, in a shell that has the user's functions and aliases.
# Its output goes through $__hermes_relay, which bounds the log. The outer subshell survives a kill of the
# job to record the exit code. On a full disk the code goes into the name of an empty file.
# It is sent as one line, so that errors say "line 1".
\command -p mkfifo "$__hermes_files.pipe" && \command : >|"$__hermes_files.out" || \exit;
\command printf '<job %s %s>\n' "$HERMES_COMMAND_ID" "$(
  if \command test -n "${BASH_VERSION-}"; then \set -m; fi;
  (
    if \command test -n "${BASH_VERSION-}"; then \set -m; fi;
    \trap '' HUP;
    \command -p sh -c "$__hermes_relay" sh "$__hermes_files.out" <"$__hermes_files.pipe" >/dev/null &
    __hermes_relay=$!;
    ( \set +m; \export HERMES_COMMAND_ID="${HERMES_COMMAND_ID}job"; \eval "$__hermes_job" ) >|"$__hermes_files.pipe" 2>&1 &
    \command printf %s "$!";
    \command read -r __hermes_stat <"/proc/$!/stat" && \command printf ' %s' "${__hermes_stat##*) }";
    \exec >/dev/null;
    \command wait "$!";
    __hermes_status=$?;
    for __hermes_pause in 0.002 0.01 0.04 0.1 0.15 0.2; do
      \command kill -0 "$__hermes_relay" && \command -p sleep "$__hermes_pause" || \break;
    done;
    \command printf '%s\n' "$__hermes_status" >|"$__hermes_files.exit" || \command : >|"$__hermes_files.exit.$__hermes_status";
  ) </dev/null 2>/dev/null &
)"
