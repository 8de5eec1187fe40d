# shellcheck shell=sh
# Runs a command, and ends all that it started once descriptor 3 closes: when uiproof says so, or is gone.
# On Linux this shell is a subreaper, so even a daemon that left its session stays below it.
#
# Arguments: the grace period in twentieths of a second, a folder to remove at the end (or nothing), the command.
# To descriptor 3 it writes "exit STATUS" when the command ends, and "left PID..." if something cannot be ended.

grace=$1 scratch=$2
shift 2
# The shell reports a killed command on stderr, which nobody may be reading any more.
trap : INT HUP TERM PIPE

# Prints "PID PARENT GROUP STATE" for every process.
processes() {
  if [ -r /proc/self/stat ]; then
    cat /proc/[0-9]*/stat | LC_ALL=C awk '{ pid = $1; sub(/.*\) /, ""); print pid, $2, $3, $1 }'
  else
    ps -A -o pid= -o ppid= -o pgid= -o state=
  fi
}

# Prints the live processes below this shell or in its group, other than the watcher and its helpers.
family() {
  processes | awk -v top=$$ -v watcher="$watcher" '
    { parent[$1] = $2; group[$1] = $3; if ($4 !~ /^Z/) live[$1] = 1 }
    END {
      for (pid in live) {
        ours = 0
        for (up = pid; up > 1 && up != watcher && up != top && hops++ < 1000000; up = parent[up])
          if (group[up] == top) ours = 1
        if (pid != top && up != watcher && (up == top || ours)) print pid
      }
    }'
}

# Asks all to end, and waits for the grace period. A timer keeps that, since a look takes long on a busy machine.
# The pids are meant to be split.
# shellcheck disable=SC2086
ask() {
  left=$(family)
  [ -n "$left" ] || return 0
  kill -TERM $left
  sleep "$((grace / 20)).$((grace % 20 / 2))" 3>&- &
  timer=$!
  while [ -n "$(family)" ]; do
    kill -0 "$timer" || return 0
    sleep 0.05
  done
  kill -0 "$timer" && kill -KILL "$timer"
  wait "$timer"
}

# Kills until nothing is left, for a bounded number of rounds.
# shellcheck disable=SC2086
force() {
  rounds=150
  left=$(family)
  [ -z "$left" ] || kill -KILL $left
  while [ -n "$left" ] && left=$(family) && [ -n "$left" ] && [ "$rounds" -gt 0 ]; do
    kill -KILL $left
    sleep 0.02
    rounds=$((rounds - 1))
  done
}

(
  trap '' INT HUP TERM PIPE
  PATH=/usr/bin:/bin:$PATH
  watcher=$(exec sh -c 'echo $PPID')
  read -r _ <&3
  [ "$grace" -eq 0 ] || ask
  force
  [ -z "$scratch" ] || rm -rf -- "$scratch"
  # shellcheck disable=SC2086
  [ -z "$left" ] || echo left $left >&3
) </dev/null >/dev/null 2>&1 &

"$@" 3>&-
status=$?
exec </dev/null >/dev/null 2>&1
echo "exit $status" >&3
until wait; do :; done
