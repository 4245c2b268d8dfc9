# shellcheck shell=bash
# check_gdb.sh live|core PROGRAM SCRIPT: gdb lists the micro-threads of parked.cpp, and their backtraces.
set -euo pipefail
way=$1 program=$2 script=$3

skip() {
  echo "Skipped: $*"
  exit 77
}

command -v gdb >/dev/null || skip "gdb was not found."
[[ $(uname -m) == x86_64 ]] || skip "parked backtraces need x86-64."
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

if [[ $way == live ]]; then
  target=(-ex run "$program")
else
  [[ $(</proc/sys/kernel/core_pattern) != *[/\|]* ]] || skip "this system keeps its core files elsewhere."
  ulimit -c unlimited || skip "core files are not allowed."
  "$program" || true
  target=("$program" ./*)
fi
output=$(gdb -nx -batch -iex 'set debuginfod enabled off' "${target[@]}" -x "$script" \
  -ex 'mt list' -ex 'mt backtrace' -ex 'mt backtrace 99' -ex 'echo done\n' 2>&1)
echo "$output"

for pattern in \
  $'"harbour"*: 6 micro-threads\n  #0 "main": join\n    #1 "trip": join\n      #4 "passenger": sleep\n    #2 "trip"' \
  '#1 "trip": join, and 1 more*cross_the_river*#3 "wreck": running*abort*sink' \
  '#4 "passenger": sleep, and 1 more*wait_for_the_ferry at *parked.cpp:9' \
  'there is no such micro-thread'; do
  # shellcheck disable=SC2053  # It is a pattern.
  [[ $output == *$pattern* ]] || { echo "FAILED: it lacks $pattern" && exit 1; }
done
