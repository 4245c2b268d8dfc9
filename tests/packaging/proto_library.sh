# shellcheck shell=bash
# Against the installation $1, mt_add_proto_library follows imports, takes paths with spaces, and names mistakes.
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/common.sh"

prefix=$WORK_DIR/$1/prefix
enter_scratch proto_library
mkdir -p "my project/shared protos/units" "my project/shop"
cd "my project"
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.16)
project(Shop LANGUAGES CXX)
find_package(MicroThread REQUIRED)
if(TARGET protobuf::libprotobuf OR DEFINED Protobuf_INCLUDE_DIR)
  message(FATAL_ERROR "The project's own search for protobuf has been decided for it")
endif()
mt_add_proto_library(units PROTOS "shared protos/units/money.proto" IMPORT_DIRS "shared protos")
add_subdirectory(shop)
END
echo 'mt_add_proto_library(shop PROTOS shop.proto DEPENDS units)' >shop/CMakeLists.txt

# write_proto FILE TEXT: with a later time than all that has been built, however coarse the file system's clock is.
write_proto() {
  touch built
  until [[ $1 -nt built ]]; do echo "syntax = 'proto3'; $2" >"$1"; done
}
money="shared protos/units/money.proto"
shop='import "units/money.proto"; service Shop { rpc Pay(units.Money) returns (units.Money); }'

for generator in "Unix Makefiles" Ninja; do
  if [[ $generator == Ninja ]]; then skip_without ninja; elif ! command -v make >/dev/null; then continue; fi
  build="build with $generator"
  generate() { "$CMAKE" --build "$build" --target shop_generated 2>&1; }
  write_proto "$money" 'package units; message Money {}'
  write_proto shop/shop.proto "$shop"
  "$CMAKE" -S . -B "$build" -G "$generator" -DMicroThread_ROOT="$prefix"
  generate
  grep -q 'class ShopClient' "$build/shop/generated/shop/shop.mt.h" || fail "no client was written"
  [[ $(generate) != *Generating* ]] || fail "$generator generates again with nothing changed"
  write_proto "$money" 'package units; message Coins {}'
  complaint=$(generate) && fail "$generator missed a change to an imported file"
  [[ $complaint == *'"units.Money" is not defined'* ]] || fail "no reason was given: $complaint"
done

# expect_complaint PROTO_TEXT COMPLAINT
expect_complaint() {
  write_proto shop/shop.proto "$1"
  complaint=$(generate) && fail "it took $1"
  [[ $complaint == *"$2"* ]] || fail "no reason was given: $complaint"
}
expect_complaint 'message ShopClient {} service Shop {}' \
  'message ShopClient in shop.proto and the client of service Shop in shop.proto would both be named ShopClient'
expect_complaint 'service Shop {} service ShopService {}' 'would both be named ShopService'
expect_complaint 'package shop.export; service Shop {}' 'rename package shop.export'
write_proto "$money" 'enum Kind { ShopService = 0; }'
expect_complaint 'import "units/money.proto"; service Shop {}' 'enum value ShopService in units/money.proto'

echo 'mt_add_proto_library(twins PROTOS a/same.proto b/same.proto)' >shop/CMakeLists.txt
complaint=$(generate) && fail "it took two files of one name"
[[ $complaint == *IMPORT_DIRS* ]] || fail "no way out was given: $complaint"
