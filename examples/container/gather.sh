# shellcheck shell=bash
# gather.sh PROGRAM FOLDER: makes a root file system with a program, its libraries and the trusted certificates.
set -euo pipefail

mkdir -p "$2/tmp" "$2/proc" "$2/sys"
cp "$1" "$2"
ldd "$1" | grep -o '/[^ ]*' | xargs cp --dereference --parents --target-directory "$2"
if [[ -f /etc/ssl/certs/ca-certificates.crt ]]; then
  install -D --mode 644 /etc/ssl/certs/ca-certificates.crt "$2/usr/lib/ssl/cert.pem"
fi
