# shellcheck shell=bash
# Sourced by the scripts in tools/: gets Debian packages. All its output goes to standard error.

# shellcheck source=tools/lib/build.sh
source "$(dirname "${BASH_SOURCE[0]}")/build.sh"

# What it takes to compile the library, and what each script adds to that.
# shellcheck disable=SC2034  # The scripts that source this file use them.
{
  build_packages=(g++ cmake ninja-build pkg-config
    libboost-context-dev libfmt-dev libexpected-dev libdw-dev liburing-dev libssl-dev zlib1g-dev liburiparser-dev
    libnghttp2-dev libprotobuf-dev libprotoc-dev protobuf-compiler libhiredis-dev libpq-dev
    libcli11-dev libtomlplusplus-dev libspdlog-dev nlohmann-json3-dev)
  test_packages=(libgtest-dev libgmock-dev librapidcheck-dev libcurl4-openssl-dev python3 grpc-proto libgrpc++-dev)
  test_run_packages=(ccache git mold valgrind dnsmasq-base spin curl wrk gdb chromium
    nghttp2-client python3-grpcio python3-protobuf
    libcrypt1 liblua5.3-0 libopentracing-c-wrapper0 libpcre2-8-0 openssl zlib1g) # For HAProxy and nginx.
  postgres_packages=(libicu72 liblz4-1 libpam0g libselinux1 libuuid1 libxml2 libzstd1 tzdata)
  redis_packages=(libatomic1 libjemalloc2 liblzf1 libssl3 libsystemd0)
  sanitizer_packages=(clang-19 libclang-rt-19-dev llvm-19) # The last names the frames of a report.
  soak_packages=(iproute2 nftables)
  lint_packages=(git clang-format-19 clang-tidy-19 libclang-19-dev llvm-19-dev shellcheck flake8 mypy)
  benchmark_packages=(libboost-fiber-dev libh2o-evloop-dev libgrpc++-dev protobuf-compiler-grpc)
}

on_debian_12() {
  grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

has_program() { PATH=$PATH:/usr/sbin:/sbin command -v "$1" >/dev/null; }

has_header() { "${CXX:-c++}" -std=c++20 -E -x c++ - <<<"#include <$1>" &>/dev/null; }

is_installed() {
  dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

# Whether a system that names its packages differently has what this Debian package provides.
has_equivalent() {
  case $1 in
    g++) has_program "${CXX:-c++}" ;;
    ninja-build) has_program ninja ;;
    dnsmasq-base) has_program dnsmasq ;;
    iproute2) has_program ip ;;
    linux-perf) has_program perf ;;
    procps) has_program pgrep ;;
    nftables) has_program nft ;;
    golang-go) has_program go ;;
    libboost-context-dev) has_header boost/context/detail/fcontext.hpp ;;
    libboost-fiber-dev) has_header boost/fiber/fiber.hpp ;;
    libcli11-dev) has_header CLI/CLI.hpp ;;
    libspdlog-dev) has_header spdlog/version.h ;;
    libtomlplusplus-dev) has_header toml++/toml.h ;;
    nlohmann-json3-dev) has_header nlohmann/json_fwd.hpp ;;
    libdw-dev) has_header elfutils/libdwfl.h ;;
    libexpected-dev) has_header tl/expected.hpp ;;
    libfmt-dev) has_header fmt/format.h ;;
    libgmock-dev) has_header gmock/gmock.h ;;
    libgtest-dev) has_header gtest/gtest.h ;;
    libhiredis-dev) has_header hiredis/read.h ;;
    libpq-dev) pkg-config --exists libpq ;;
    librapidcheck-dev) has_header rapidcheck.h ;;
    liburing-dev) has_header liburing.h ;;
    liburiparser-dev) has_header uriparser/Uri.h ;;
    libnghttp2-dev) has_header nghttp2/nghttp2.h ;;
    libprotobuf-dev) has_header google/protobuf/message.h ;;
    libprotoc-dev) has_header google/protobuf/compiler/plugin.h ;;
    grpc-proto) [[ -d /usr/share/grpc-proto || -d /usr/local/share/grpc-proto ]] ;;
    nghttp2-client) has_program h2load ;;
    protobuf-compiler) has_program protoc ;;
    libssl-dev) has_header openssl/ssl.h ;;
    zlib1g-dev) has_header zlib.h ;;
    lib* | llvm-* | python3-*) true ;; # No way to tell; whatever needs it will say so.
    *) has_program "$1" ;;
  esac
}

apt_as_root() {
  local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@")
  if ((EUID == 0)); then
    "${command[@]}"
  elif has_program sudo; then
    sudo "${command[@]}"
  else
    echo "There is no sudo here. As root, run: apt-get $*"
    return 1
  fi
} >&2

# One broken source fails the update, yet the others may have all that is needed.
update_package_lists() { apt_as_root update || echo "Going on with the package lists as they are." >&2; }

# need_packages PACKAGE...
# On Debian 12, installs those that are missing. Elsewhere it only names them, as they may be somewhere that
# it does not look.
need_packages() {
  local package missing=() is_present=has_equivalent
  if on_debian_12; then is_present=is_installed; fi
  for package in "$@"; do
    "$is_present" "$package" || missing+=("$package")
  done
  if ((${#missing[@]} == 0)); then return 0; fi

  if on_debian_12; then
    echo "Installing missing packages: ${missing[*]}"
    update_package_lists
    apt_as_root install --yes --no-install-recommends "${missing[@]}"
  else
    echo "This is not Debian 12, so nothing is installed for you. By their Debian names, these seem to be" \
      "missing: ${missing[*]}"
  fi
} >&2

# need_unpacked PROGRAM PACKAGE...
# For a server whose package would enable a system service: unless the machine has PROGRAM, unpacks the
# packages into build/servers, where the tests look. Get the libraries that it needs with need_packages.
need_unpacked() {
  local program=$1 folder=$project_root/build/servers
  shift
  if has_program "$program" || PATH=$folder/usr/bin:$folder/usr/sbin:$folder/usr/lib/postgresql/15/bin \
    command -v "$program" >/dev/null; then
    return 0
  fi
  if ! on_debian_12; then
    need_packages "$program"
    return
  fi

  echo "Unpacking into $folder: $*"
  mkdir -p "$folder" || return
  (
    downloads=$(mktemp --directory) && cd "$downloads" || exit
    trap 'rm -rf "$downloads"' EXIT
    if ((EUID == 0)); then chown _apt .; fi # apt downloads as that user.
    apt-get -qq download "$@" 2>/dev/null || { update_package_lists && apt-get -qq download "$@"; } || exit
    for archive in ./*.deb; do dpkg --extract "$archive" "$folder" || exit; done
  )
} >&2

# Debian has no grpcurl. Unless the machine has it, puts conda-forge's, a static program, into build/servers.
# Without it the tests that use it are skipped, or fail if CI=true.
want_grpcurl() {
  local folder=$project_root/build/servers/usr/bin
  if has_program grpcurl || [[ -x $folder/grpcurl ]]; then return 0; fi
  if ! has_program micromamba; then
    echo "There is no grpcurl, and no micromamba to get it from conda-forge."
    return 0
  fi

  echo "Getting grpcurl from conda-forge into $folder"
  (
    root=$(mktemp --directory) || exit
    trap 'rm -rf "$root"' EXIT
    micromamba create --yes --quiet --root-prefix "$root" --prefix "$root/grpcurl" \
      --override-channels --channel conda-forge grpcurl &&
      install -D "$root/grpcurl/bin/grpcurl" "$folder/grpcurl"
  ) || echo "Going on without grpcurl."
} >&2

need_redis() {
  need_packages "${redis_packages[@]}"
  need_unpacked redis-server redis-server redis-tools
}

need_postgres() {
  need_packages "${postgres_packages[@]}"
  need_unpacked initdb postgresql-15
}

# The real servers that the tests start.
need_servers() {
  need_redis
  need_unpacked haproxy haproxy
  need_unpacked nginx nginx
  need_unpacked tinyproxy tinyproxy-bin
  need_unpacked promtool prometheus
  need_postgres
  need_unpacked etcd etcd-server
  want_grpcurl
}
