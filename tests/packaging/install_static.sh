# shellcheck shell=bash
# BUILD_SHARED_LIBS=OFF gives a static library. MT_BUILD_TESTS=OFF needs no test library, and still builds the
# examples into bin/.
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/common.sh"

enter_scratch static
copy_source source
DONORS=$BUILD_DIR build_here source -DBUILD_SHARED_LIBS=OFF -DMT_BUILD_TESTS=OFF \
  -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON -DCMAKE_DISABLE_FIND_PACKAGE_rapidcheck=ON
for example in aggregator classic_tasks echo_server mt-demo redis_and_dns; do
  [[ -x bin/$example ]] || fail "bin/$example was not built"
done
[[ ! -e tests ]] || fail "the tests were configured"

if [[ -x bin/protoc-gen-mt ]]; then
  [[ -x bin/greeter && -x bin/gateway && -x bin/chat_server ]] || fail "the gRPC examples were not built"
fi

install_here .
[[ -n $(installed static libmt.a) ]] || fail "libmt.a was not installed"
has_server_frame static || fail "libmt-sync-frame.a was not installed"
[[ -z $(installed static 'libmt.so*') ]] || fail "a shared library was installed"
