# shellcheck shell=bash
# Sourced by each packaging test. The environment gives CMAKE, CXX, SOURCE_DIR, BUILD_DIR and a scratch WORK_DIR.
set -euo pipefail
# shellcheck source=tools/lib/build.sh
source "$SOURCE_DIR/tools/lib/build.sh"

# Ninja names each object from the top build folder, which is how reuse_object.sh finds its twin.
if command -v ninja >/dev/null; then export CMAKE_GENERATOR=Ninja; fi
reuse_object=$SOURCE_DIR/tests/packaging/reuse_object.sh

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

skip_without() {
  command -v "$1" >/dev/null && return
  echo "Skipped: $1 was not found."
  exit 77
}

# enter_scratch NAME: makes an empty folder the working directory.
enter_scratch() {
  rm -rf "${WORK_DIR:?}/$1"
  mkdir -p "$WORK_DIR/$1"
  cd "$WORK_DIR/$1"
}

# copy_source FOLDER: the source tree as it is now, without history or build folders.
copy_source() {
  mkdir "$1"
  tar -C "$SOURCE_DIR" --exclude=./.git --exclude=./build --exclude-tag-all=CMakeCache.txt -c . |
    tar -C "$1" -x
}

# build_here SOURCE [CMAKE_OPTION...]: unoptimised, and with the objects that the folders in DONORS have.
build_here() {
  "$CMAKE" -S "$1" -B . -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_COMPILER_LAUNCHER="$reuse_object" \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON --no-warn-unused-cli "${@:2}"
  "$CMAKE" --build . --parallel "$(parallel_jobs)"
}

# install_here BUILD_FOLDER: into ./prefix by way of another name, to show that the tree can move.
install_here() {
  # Naming the one component keeps this from overwriting the manifest of a real installation.
  "$CMAKE" --install "$1" --prefix "$PWD/first_prefix" --component Unspecified >/dev/null
  mv first_prefix prefix
}

# installed INSTALLATION FILE_NAME: prints the file's path, or nothing.
installed() { find "$WORK_DIR/$1/prefix" -name "$2"; }

# use_pkg_config_of INSTALLATION
use_pkg_config_of() {
  skip_without pkg-config
  PKG_CONFIG_PATH=$(dirname "$(installed "$1" mt.pc)")${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
  export PKG_CONFIG_PATH
}

# check_programs shared|static: runs the programs that every installation can build, and checks how they are linked.
check_programs() {
  local program linked
  [[ $(./modern) == 'hello from a micro-thread' ]] || fail "the C++20 program gave the wrong output"
  [[ $(./classic) == *'three -> THREE'* ]] || fail "the classic program gave the wrong output"
  [[ $(./from_c) == 'hello from C' ]] || fail "the C program gave the wrong output"
  [[ $(./stand_alone) == 'hello from syncincl.h' ]] || fail "the stand-alone program gave the wrong output"
  ./with_kit || fail "the test with the kit failed"
  for program in modern classic from_c; do
    linked=static
    if [[ $(ldd $program) == *libmt.so* ]]; then linked=shared; fi
    [[ $linked == "$1" ]] || fail "$program uses a $linked libmt, not a $1 one"
  done
}

# has_tls INSTALLATION
has_tls() { [[ -n $(installed "$1" 'libmt-tls.*') ]]; }

# check_tls: runs ./secure, and checks that a program which asks only for libmt gets no OpenSSL.
check_tls() {
  [[ $(ldd modern) != *libssl* && $(ldd modern) != *libcrypto* ]] || fail "libmt brings in OpenSSL"
  skip_without openssl
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=localhost -keyout - >pair.pem 2>/dev/null
  [[ $(./secure pair.pem) == 'hello over TLSv1.3' ]] || fail "the TLS program gave the wrong output"
}

# has_server_frame INSTALLATION
has_server_frame() { [[ -n $(installed "$1" 'libmt-sync-frame.*') ]]; }

# check_server shared|static: runs ./server, and checks how it is linked.
check_server() {
  local linked=static
  [[ $(./server) == 'hello from a server' ]] || fail "the server gave the wrong output"
  if [[ $(ldd server) == *libmt-sync-frame.so* ]]; then linked=shared; fi
  [[ $linked == "$1" ]] || fail "the server uses a $linked libmt-sync-frame, not a $1 one"
}

# has_databases INSTALLATION
has_databases() { [[ -n $(installed "$1" 'libmt-redis.*') && -n $(installed "$1" 'libmt-postgres.*') ]]; }

# check_databases: runs ./databases, and checks that ./modern gets neither client's library.
check_databases() {
  [[ $(./databases) == 'neither server is there' ]] || fail "the database program gave the wrong output"
  [[ $(ldd modern) != *libpq* && $(ldd modern) != *hiredis* ]] || fail "libmt brings in a database's library"
}

# has_grpc INSTALLATION
has_grpc() { [[ -n $(installed "$1" 'libmt-grpc-server.*') ]]; }

# check_grpc: runs ./rpc, and checks that ./server, which has no gRPC, gets no protobuf.
check_grpc() {
  [[ $(./rpc) == 'hello over gRPC' ]] || fail "the gRPC program gave the wrong output"
  [[ $(ldd server) != *libprotobuf* ]] || fail "the server frame brings in protobuf"
}

# build_consumer [CMAKE_OPTION...]: builds the project in consumer/, and checks the flags that reach it.
build_consumer() {
  local command
  build_here "$SOURCE_DIR/tests/packaging/consumer" "$@"
  command=$(grep '"command":.*modern\.cpp' compile_commands.json)
  [[ $command == *-fstack-clash-protection* ]] || fail "the user's code has no stack probes: $command"
  [[ $command != *-Wconversion* ]] || fail "the library's warnings reach the user's code: $command"
}
