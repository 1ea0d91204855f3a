# shellcheck shell=bash disable=SC2034
# What the scripts share: the Debian packages that each job needs, and building a preset.

root=$(dirname "$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")")

# PACKAGE=COMMAND is also satisfied by that command on the PATH.
library_packages=(ninja-build=ninja libuv1-dev libmimalloc-dev)
run_packages=("${library_packages[@]}" libssl-dev)
test_packages=("${run_packages[@]}" libgtest-dev libboost1.81-dev libpq-dev curl=curl openssl=openssl wrk=wrk python3=python3)
browser_packages=(chromium=chromium chromium-sandbox) # without the last it does not start in a chroot, except as root
bench_packages=(libbenchmark-dev libasio-dev libconcurrentqueue-dev libtbb-dev)
clang_packages=(clang-22 lld-22 libclang-rt-22-dev llvm-22) # the last names the frames in a report
lint_packages=(clang-22 lld-22 clang-format-22 clang-tidy-22 git=git shellcheck)

say() { echo "rondo: $*" >&2; }

fail() {
  say "$@"
  exit 1
}

# require NAME LEAST FOUND: stops unless version FOUND is LEAST or later.
require() {
  printf '%s\n' "$2" "${3:-0}" | sort --version-sort --check=quiet ||
    fail "$1 $2 or later is needed, and this machine has ${3:-none}. See \"Using it\" in README.md."
}

# Debian 12 has older ones, so they are not installed here. With clang, the version is that of its libstdc++.
require_toolchain() {
  require GCC 16 "$("${CXX:-c++}" -xc++ -include version -E -dM /dev/null 2>/dev/null | sed -n 's/^#define _GLIBCXX_RELEASE //p')"
  require CMake 4.4 "$(cmake --version 2>/dev/null | sed -n 's/^cmake version //p')"
}

require_node() { require Node.js 26 "$(node --version 2>/dev/null | tr -d v)"; }

is_installed() {
  if [[ $1 == *=* ]] && command -v "${1#*=}" >/dev/null; then return; fi
  [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "${1%=*}" 2>/dev/null) == installed* ]]
}

install_missing() {
  require_toolchain
  local package missing=() as_root=()
  for package; do is_installed "$package" || missing+=("${package%=*}"); done
  if ((${#missing[@]} == 0)); then return; fi

  if ! grep -qs 'VERSION_CODENAME=bookworm' /etc/os-release; then
    say "this is not Debian 12, so nothing is installed for you. You need your system's equivalents of: ${missing[*]}"
    return
  fi
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "as root, run: apt-get install --no-install-recommends ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing ${missing[*]}"
  # One unreachable source of the user's need not stop the install.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

# Unpacked, not installed: the servers would start services, and msgpack's package would remove Boost 1.81 for 1.74.
unpacked=$root/build/unpacked
unpacked_postgresql=$root/build/unpacked-postgresql
export CMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH:+$CMAKE_PREFIX_PATH:}$unpacked/usr:$unpacked_postgresql/usr

# unpack FOLDER PACKAGE...
unpack() (
  local folder=$1 packages=("${@:2}")
  if [[ -d $folder ]] || ! grep -qs 'VERSION_CODENAME=bookworm' /etc/os-release; then return; fi
  mkdir -p "$root/build"
  cd "$(mktemp -d "$folder.XXXXXX")" || exit
  trap 'rm -rf "$PWD"' EXIT
  fetch() { apt-get download -qq -o APT::Sandbox::User="$(id -un)" "${packages[@]}"; }
  fetch || { apt-get update -qq && fetch; } || fail "could not download ${packages[*]}"
  for package in *.deb; do dpkg --extract "$package" files; done
  mv --no-target-directory files "$folder" || [[ -d $folder ]]
)

provide_nats() {
  install_missing libnats-dev
  unpack "$unpacked" nats-server libmsgpack-cxx-dev
}

provide_postgresql() {
  install_missing libicu72 libxml2 tzdata
  unpack "$unpacked_postgresql" postgresql-15
}

nats_server_of() { sed -n 's/^RONDO_NATS_SERVER:FILEPATH=//p' "$root/build/$1/CMakeCache.txt"; }

# build PRESET [TARGET]: into build/PRESET, one build there at a time.
build() (
  local folder=$root/build/$1
  mkdir -p "$folder"
  exec 9>"$folder/lock"
  flock 9
  if [[ -e $folder/build.ninja ]] && grep -qxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$folder/CMakeCache.txt"; then
    # Looks again for optional packages, which may have come since.
    cmake -S "$root" --preset "$1" --log-level=WARNING >/dev/null
  else
    cmake -S "$root" --preset "$1" --fresh
  fi
  cmake --build "$folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${2:-all}"
)
