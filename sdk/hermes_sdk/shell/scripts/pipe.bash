# shellcheck shell=bash
# Makes descriptor $1 the read end of a new pipe. Since bash 5.1 a here-string is one, and costs no fork.
# It is sent as one line of the greeting, which any sh must be able to parse.
hs_pipe() {
  if eval "exec $1<<<''" && [ -p "/proc/self/fd/$1" ]; then read -r -u "$1" _; else eval "exec $1< <(:)"; fi;
};
