# shellcheck shell=bash
# Against the installation $1, each of a user's likely mistakes is one compile error, which names the cause.
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/common.sh"

use_pkg_config_of "$1"
enter_scratch mistakes
cat >mistakes.cpp <<'END'
#include <sync_frame/sync_frame.h>

void describe(mt::App& app) {
  app.serve_udp([count = 0](mt::Request&) mutable { return std::to_string(++count); });
  app.serve_http({{"GET", "/", [count = 0](const mt::HttpRequest&) mutable { return mt::HttpResponse{++count}; }}});
  app.on_start([count = 0]() mutable { ++count; });
  (void)app.setting<int>("count", 0);
}
END

# shellcheck disable=SC2162  # pkg-config escapes spaces with backslashes.
read -a cflags <<<"$(pkg-config --cflags mt-sync-frame)"
if "$CXX" -std=c++20 "${cflags[@]}" -fsyntax-only mistakes.cpp 2>output; then fail "the mistakes compile"; fi
cat output
[[ $(grep -c 'error: .*may not be mutable' output) == 3 ]] || fail "not every mutable function is named"
[[ $(grep -c 'error: .*A setting is a bool' output) == 1 ]] || fail "the types of a setting are not listed"
[[ $(grep -c 'error: ' output) == 4 ]] || fail "there are other errors"
