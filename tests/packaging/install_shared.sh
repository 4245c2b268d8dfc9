# shellcheck shell=bash
# Installing the build folder $1 gives a shared library with a versioned name.
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/common.sh"

enter_scratch shared
install_here "$1"
[[ -n $(installed shared libmt.so) ]] || fail "libmt.so was not installed"
[[ -n $(installed shared 'libmt.so.[0-9]*') ]] || fail "libmt.so has no version"
[[ -z $(installed shared '*.a') ]] || fail "a static library was installed"

others=$(readelf --dynamic "$(installed shared libmt.so)" | grep NEEDED |
  grep -Ev '\[(ld-.*|lib(boost_context|c|dw|fmt|gcc_s|m|stdc\+\+|uring))\.so' || true)
[[ -z $others ]] || fail "libmt needs more than its released dependencies: $others"
