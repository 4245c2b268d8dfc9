# shellcheck shell=bash
# The Debian package has each library that was built, with its pkg-config file and its CMake target.
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/common.sh"

skip_without dpkg-shlibdeps
skip_without file
enter_scratch debian_package
"$(dirname "$CMAKE")/cpack" --config "$BUILD_DIR/CPackConfig.cmake" -B . -D CPACK_DEBIAN_COMPRESSION_TYPE=zstd
dpkg --extract libmt-dev_*.deb prefix
use_pkg_config_of debian_package

for library in "$BUILD_DIR"/lib/libmt*.so; do
  name=$(basename "$library" .so)
  [[ -e $(installed debian_package "$name.so") ]] || fail "the package lacks $name.so"
  [[ " $(pkg-config --libs "${name#lib}") " == *" -l${name#lib} "* ]] || fail "pkg-config does not link $name"
  grep -rqF "/$name.so" "$(installed debian_package cmake)" || fail "no CMake target has $name"
done
if has_grpc debian_package; then
  [[ -x $(installed debian_package protoc-gen-mt) ]] || fail "the package lacks protoc-gen-mt"
  [[ $(dpkg-deb --field libmt-dev_*.deb Depends) == *libnghttp2* ]] || fail "it does not depend on its libraries"
fi
