# shellcheck shell=bash
# FetchContent from a git URL builds the library and nothing else, and gRPC once the project uses it. This is also
# the build without liburing.
# shellcheck source=tests/packaging/common.sh
source "$(dirname "$0")/common.sh"

skip_without git
enter_scratch fetch_content
copy_source origin
# Neither the user's settings nor a surrounding repository may have a say.
# shellcheck disable=SC2046
unset $(git rev-parse --local-env-vars)
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
git -C origin init --quiet --initial-branch=main
git -C origin add --all
git -C origin -c user.name=test -c user.email=test@example.test commit --quiet --message=Snapshot

export DONORS=$WORK_DIR/static:$WORK_DIR/shared_find_package DIFFERENT_MACRO=MT_HAVE_LIBURING
build_consumer -DREPOSITORY="file://$PWD/origin" -DMT_USE_LIBURING=OFF
check_programs static
extras=$(grep -E "\"file\":.*/fetch_content/source/(tests|examples|tools)/" compile_commands.json |
  grep -v /tools/protoc_plugin/ || true)
extras+=$(find _deps -name '*.o' \( -path '*/mt_grpc.dir/*' -o -path '*/protoc-gen-mt.dir/*' \))
[[ -z $extras ]] || fail "more than the library was built: $extras"
symbols=$(nm modern)
[[ $symbols != *io_uring_queue_init* ]] || fail "MT_USE_LIBURING=OFF still uses liburing"

if has_grpc static; then
  "$CMAKE" . -DMT_BUILD_SYNC_FRAME=ON
  "$CMAKE" --build . --parallel "$(parallel_jobs)" --target rpc server
  check_grpc
fi
