# shellcheck shell=bash
# pkg-config's flags build a C++20 and a C++98 program from the installation $1.
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/common.sh"

use_pkg_config_of "$1"
enter_scratch "$1_pkg_config"
# pkg-config escapes spaces with backslashes.
# shellcheck disable=SC2162
read -a cflags <<<"$(pkg-config --cflags mt)" && read -a libs <<<"$(pkg-config --libs mt)"
[[ ${cflags[*]} == *-fstack-clash-protection* ]] || fail "the user's code has no stack probes: ${cflags[*]}"

"$CXX" -std=c++20 "${cflags[@]}" "$SOURCE_DIR/tests/packaging/consumer/modern.cpp" "${libs[@]}" -o modern
"$CXX" -std=c++98 "${cflags[@]}" "$SOURCE_DIR/examples/classic/tasks.cpp" "${libs[@]}" -o classic
check_programs "$1"

if has_server_frame "$1"; then
  # shellcheck disable=SC2162
  read -a flags <<<"$(pkg-config --cflags --libs mt-sync-frame)"
  "$CXX" -std=c++20 "$SOURCE_DIR/tests/packaging/consumer/server.cpp" "${flags[@]}" -o server
  check_server "$1"
fi
