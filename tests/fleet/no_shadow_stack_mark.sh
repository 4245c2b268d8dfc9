# shellcheck shell=bash
# With a toolchain that marks objects as fit for shadow stacks, the library's options keep the mark off. The linker
# marks a binary only if all its objects are.
set -euo pipefail
compiler=$1
read -r -a options <<<"$2"
[[ $(uname -m) == x86_64 ]] || exit 77
object=$(mktemp)
trap 'rm -f "$object"' EXIT

is_marked() {
  "$compiler" -fcf-protection=full "$@" -x c++ -c -o "$object" - <<<'int main() {}'
  [[ $(readelf --notes "$object") == *SHSTK* ]]
}

is_marked || exit 77
if is_marked "${options[@]}"; then
  echo "The library's objects would be marked." >&2
  exit 1
fi
