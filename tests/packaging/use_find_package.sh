# shellcheck shell=bash
# find_package gives a target that builds working programs from the installation $1.
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/common.sh"

prefix=$WORK_DIR/$1/prefix
enter_scratch "$1_find_package"
if [[ $1 == static ]]; then export DONORS=$WORK_DIR/shared_find_package; fi
build_consumer -DMicroThread_ROOT="$prefix"
grep -qF "MicroThread_DIR:PATH=$prefix/" CMakeCache.txt || fail "another installation was found"
check_programs "$1"
if has_server_frame "$1"; then check_server "$1"; fi
if has_tls "$1"; then check_tls; fi
if has_databases "$1"; then check_databases; fi
if has_grpc "$1"; then check_grpc; fi
