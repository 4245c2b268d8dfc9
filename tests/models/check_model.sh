#!/usr/bin/env bash
# Searches every state of a model with spin. Without a planted fault no assertion may fail; with one, one must.
# After a failure, `spin -t -p [-DNAME...] MODEL` in FOLDER replays the steps that led to it.
set -euo pipefail

if (($# < 2)); then
  echo "usage: check_model.sh MODEL FOLDER [-DNAME...]" >&2
  exit 2
fi
model=$1
folder=$2
shift 2

for program in spin gcc; do
  if ! command -v "$program" >/dev/null; then
    echo "$program is not installed, so the model cannot be checked"
    [[ -v MT_REQUIRE_SERVERS ]] && exit 1
    exit 77
  fi
done

mkdir -p "$folder"
cp "$model" "$folder"
cd "$folder"
rm -f pan pan.* ./*.trail
spin "$@" -a "$(basename "$model")"
gcc -w -DSAFETY -DNOFAIR -DMEMLIM=1024 -o pan pan.c

# -E: a sleeper is no error in itself. Each model says who may be asleep once nothing can move.
report=$(./pan -E -n -w22)
echo "$report"

if [[ $* == *-DFAULT_* ]]; then
  [[ $report == *"assertion violated"* && $report != *"invalid array index"* ]] && exit 0
  echo "the planted fault was not found"
else
  [[ $report == *"errors: 0"* && $report != *"not completed"* && $report != *"too small"* ]] && exit 0
  echo "the model has an error, or the search was cut short"
fi
exit 1
