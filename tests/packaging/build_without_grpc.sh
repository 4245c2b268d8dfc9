# shellcheck shell=bash
# Without protobuf, or without nghttp2 too, the project says what it leaves out and still builds a server.
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/common.sh"

skip_without pkg-config
enter_scratch without_grpc
export DONORS=$WORK_DIR/static DIFFERENT_MACRO=MT_HAVE_HTTP2

# configure_without PACKAGE...: pkg-config does not have those.
configure_without() {
  mkdir -p hidden
  for package in "$@"; do printf 'Name: none\nDescription: none\nVersion: 0\n' >"hidden/$package.pc"; done
  PKG_CONFIG_PATH=$PWD/hidden${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH} "$CMAKE" --fresh -S "$SOURCE_DIR" -B . \
    -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_COMPILER_LAUNCHER="$reuse_object" -DBUILD_SHARED_LIBS=OFF \
    -DMT_BUILD_TESTS=OFF -DCMAKE_DISABLE_FIND_PACKAGE_Protobuf=ON
}

said=$(configure_without protobuf)
[[ $said == *'protoc was not found: there will be no gRPC'* ]] || fail "it did not miss protobuf: $said"
said=$(configure_without protobuf libnghttp2)
[[ $said == *'there will be no HTTP/2 and no gRPC'* ]] || fail "it did not miss nghttp2: $said"
"$CMAKE" --build . --parallel "$(parallel_jobs)" --target echo_server
[[ $(ldd bin/echo_server) != *nghttp2* ]] || fail "the server links nghttp2"
bin/echo_server --check-config >/dev/null || fail "the server does not take its default config"
