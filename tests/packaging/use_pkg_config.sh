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

if [[ $1 == static ]]; then export DONORS=$WORK_DIR/shared_pkg_config; fi

more_objects=()
# build_program NAME PACKAGE...
build_program() {
  local name=$1 compile link
  shift
  # shellcheck disable=SC2162
  read -a compile <<<"$(pkg-config --cflags "$@")" && read -a link <<<"$(pkg-config --libs "$@")"
  "$reuse_object" "$CXX" -std=c++20 "${compile[@]}" -I. -o "$name.o" -c "$SOURCE_DIR/tests/packaging/consumer/$name.cpp"
  "$CXX" "$name.o" "${more_objects[@]}" "${link[@]}" -o "$name"
}

build_program modern mt
"$CXX" -std=c++98 "${cflags[@]}" "$SOURCE_DIR/examples/classic/tasks.cpp" "${libs[@]}" -o classic
"$CXX" -std=c++98 "${cflags[@]}" "$SOURCE_DIR/tests/packaging/consumer/stand_alone.cpp" "${libs[@]}" -o stand_alone
# shellcheck disable=SC2162
read -a flags <<<"$(pkg-config --cflags --libs mt-hook)"
cc -O2 -D_FORTIFY_SOURCE=2 "$SOURCE_DIR/tests/packaging/consumer/from_c.c" "${flags[@]}" -o from_c
build_program with_kit mt-testing gtest_main
check_programs "$1"

if [[ $1 == shared ]]; then
  cc "$SOURCE_DIR/tests/packaging/consumer/from_c.c" -lc "${flags[@]}" -o libc_first
  complaint=$(./libc_first 2>&1) && fail "the hooks were switched on behind libc"
  [[ $complaint == *'libc comes before mt-hook'* ]] || fail "no reason was given: $complaint"
fi

if has_server_frame "$1"; then
  # shellcheck disable=SC2162
  read -a flags <<<"$(pkg-config --cflags --libs mt-sync-frame)"
  build_program server mt-sync-frame
  check_server "$1"

  # With no backends, its spp_handle_init runs, logs through the host, and refuses.
  "$CXX" -std=c++98 -shared -fPIC "$SOURCE_DIR/examples/plugin/fan_out.cpp" "${flags[@]}" -o fan_out.so
  complaint=$("$(installed "$1" mt-host)" fan_out.so --listen 127.0.0.1:0 --workers 1 2>&1) && fail "it started"
  [[ $complaint == *'error worker=0 "--plugin-config must'* ]] || fail "the plug-in did not run: $complaint"
fi

if has_tls "$1"; then
  build_program secure mt-tls
  check_tls
fi

if has_databases "$1"; then
  build_program databases mt-redis mt-postgres
  check_databases
fi

if has_grpc "$1"; then
  # shellcheck disable=SC2162
  read plugin <<<"$(pkg-config --variable=plugin mt-grpc)" && read -a flags <<<"$(pkg-config --cflags mt-grpc)"
  protoc --plugin="$plugin" --cpp_out=. --mt_out=. -I"$SOURCE_DIR/tests/packaging/consumer/protos" clock.proto
  "$reuse_object" "$CXX" -std=c++20 "${flags[@]}" -o clock.o -c clock.pb.cc
  more_objects=(clock.o)
  build_program rpc mt-grpc-server
  check_grpc
fi
