# shellcheck shell=bash
# Sourced by the scripts in tools/: gets packages, wherever apt has them. All its output goes to standard error.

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
    nghttp2-client python3-grpcio python3-protobuf openssl iproute2 systemd dpkg-dev file netcat-openbsd)
  sanitizer_packages=(clang-19 libclang-rt-19-dev llvm-19) # The last names the frames of a report.
  soak_packages=(iproute2 nftables openssl)
  lint_packages=(git clang-format-19 clang-tidy-19 libclang-19-dev llvm-19-dev shellcheck flake8 mypy doxygen)
  benchmark_packages=(libboost-fiber-dev libh2o-evloop-dev libgrpc++-dev protobuf-compiler-grpc)
}

has_program() { PATH=$PATH:/usr/sbin:/sbin command -v "$1" >/dev/null; }

has_apt() { has_program apt-get && has_program dpkg-query; }

# Whether apt could install it. Releases add and drop packages.
apt_offers() { [[ $(LC_ALL=C apt-cache policy "$1" 2>/dev/null) =~ Candidate:\ [0-9] ]]; }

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
    dpkg-dev) true ;; # Only a Debian package needs it.
    iproute2) has_program ip ;;
    netcat-openbsd) has_program nc ;;
    linux-perf) has_program perf ;;
    procps) has_program pgrep ;;
    systemd) has_program systemctl ;;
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
# Installs those that are missing. What apt does not have it only names, as that may be somewhere that it does not
# look.
need_packages() {
  local package missing=() offered=() others=() is_present=has_equivalent
  if has_apt; then is_present=is_installed; fi
  for package in "$@"; do
    "$is_present" "$package" || missing+=("$package")
  done
  if ((${#missing[@]} == 0)); then return 0; fi

  if has_apt; then update_package_lists; fi
  for package in "${missing[@]}"; do
    if has_apt && apt_offers "$package"; then
      offered+=("$package")
    elif ! has_apt || ! has_equivalent "$package" || [[ $package == lib* ]]; then
      others+=("$package")
    fi
  done
  if ((${#others[@]} > 0)); then
    echo "These seem to be missing, and apt cannot install them here. By their Debian names: ${others[*]}"
  fi
  if ((${#offered[@]} > 0)); then
    echo "Installing missing packages: ${offered[*]}"
    apt_as_root install --yes --no-install-recommends "${offered[@]}"
  fi
} >&2

has_server() {
  local folder=$project_root/build/servers
  has_program "$1" || compgen -G "$folder/usr/*bin/$1" >/dev/null ||
    compgen -G "$folder/usr/lib/postgresql/*/bin/$1" >/dev/null
}

# Prints what a package's programs need at run time. PostgreSQL loads LLVM only for long queries.
libraries_of() {
  dpkg-deb --field "$1" Depends | tr , '\n' | awk '$1 ~ /^(lib|zlib|tzdata)/ && $1 !~ /^(libllvm|libjs)/ { print $1 }'
}

# need_unpacked PROGRAM PACKAGE...
# For a server whose package would enable a system service: unless the machine has PROGRAM, unpacks the
# packages into build/servers, where the tests look, and installs their libraries.
need_unpacked() {
  local program=$1 folder=$project_root/build/servers
  shift
  if has_server "$program"; then return 0; fi
  if has_apt && ! apt_offers "$1"; then update_package_lists; fi
  if ! has_apt || ! apt_offers "$1"; then
    echo "$program seems to be missing, and apt cannot get it here."
    return 0
  fi

  echo "Unpacking into $folder: $*"
  mkdir -p "$folder" || return
  (
    downloads=$(mktemp --directory) && cd "$downloads" || exit
    trap 'rm -rf "$downloads"' EXIT
    if ((EUID == 0)); then chown _apt .; fi # apt downloads as that user.
    apt-get -qq download "$@" 2>/dev/null || { update_package_lists && apt-get -qq download "$@"; } || exit
    for archive in ./*.deb; do
      mapfile -t libraries < <(libraries_of "$archive")
      need_packages "${libraries[@]}" && dpkg --extract "$archive" "$folder" || exit
    done
  )
} >&2

# want_from_conda_forge FOLDER PACKAGE...
# For what Debian does not have. Without it the tests that use it are skipped, or fail if CI=true.
want_from_conda_forge() {
  local folder=$1 root status=0
  shift
  if ! has_program micromamba; then
    echo "There is no micromamba to get these from conda-forge: $*"
    return 1
  fi
  echo "Getting from conda-forge into $folder: $*"
  root=$(mktemp --directory) || return
  micromamba create --yes --quiet --no-pyc --root-prefix "$root" --prefix "$folder" \
    --override-channels --channel conda-forge "$@" || status=$?
  rm -rf "$root"
  if ((status != 0)); then
    rm -rf "$folder"
    echo "Going on without: $*"
  fi
  return $status
} >&2

want_grpcurl() {
  local folder=$project_root/build/servers
  if has_server grpcurl || ! want_from_conda_forge "$folder/grpcurl" grpcurl; then return 0; fi
  install -D "$folder/grpcurl/bin/grpcurl" "$folder/usr/bin/grpcurl" # It is a static program.
  rm -rf "$folder/grpcurl"
}

# OpenTelemetry's messages, with a Python and a grpcio that suit them.
want_opentelemetry() {
  local folder=$project_root/build/servers/opentelemetry
  [[ -x $folder/bin/python ]] || want_from_conda_forge "$folder" opentelemetry-proto grpcio || true
}

need_redis() { need_unpacked redis-server redis-server redis-tools; }

need_postgres() {
  local package=
  if has_server initdb; then return 0; fi
  if has_apt; then
    apt_offers postgresql || update_package_lists
    package=$(LC_ALL=C apt-cache depends postgresql 2>/dev/null | grep -om1 'postgresql-[0-9]\+' || true)
  fi
  need_unpacked initdb "${package:-postgresql}"
}

# The real servers that the tests start.
need_servers() {
  need_redis
  need_unpacked haproxy haproxy
  need_unpacked nginx nginx
  need_unpacked tinyproxy tinyproxy-bin
  if has_apt && apt_offers promtool; then need_unpacked promtool promtool; else need_unpacked promtool prometheus; fi
  need_postgres
  need_unpacked etcd etcd-server
  want_grpcurl
  want_opentelemetry
}
