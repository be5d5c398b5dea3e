#!/bin/sh
# Gets a checkout ready: npm packages, the programs named as arguments, and a build if a source has changed.
#   sandbox   what the sandbox and its tests run    postgres  a PostgreSQL server
#   clients   the pinned real clients, and cc       compose   docker-compose, to check its file
#   browser   Chromium, for the console's tests     opa       the peer that a benchmark compares with
#   emulator  QEMU, to run the launcher's first step for the other processor
#   packaging what builds and checks the installers, the MDM files, the proxy's configuration and the alerting rules
#   toolchains  Java, Maven, Gradle, Rust, Python, zsh and a newer Node, for the tests of daily work
# With --only first, it gets those programs and nothing else, so it can run beside a plain setup.sh.
# System packages are installed when this account may; otherwise the command is printed.
# What Debian lacks comes from conda-forge into .tools, if micromamba is here.
set -eu
cd "$(dirname "$0")/.."

install_packages() {
  # npm writes this file last, so it is newer than the lockfile only after a whole install.
  if [ ! -f "$1/node_modules/.package-lock.json" ] ||
    [ -n "$(find "$1/package-lock.json" -newer "$1/node_modules/.package-lock.json")" ]; then
    echo "Installing npm packages in $1" >&2
    (cd "$1" && npm ci --ignore-scripts --include=dev --loglevel=error >&2)
  fi
}

missing=''
need() { command -v "$1" >/dev/null 2>&1 || missing="$missing $2"; }
from_conda=''
need_from_conda() { command -v "$1" >/dev/null 2>&1 || [ -x ".tools/bin/$1" ] || from_conda="$from_conda $2"; }

only=''
clients=''
toolchains=''
for part in "$@"; do
  case "$part" in
    --only) only=yes ;;
    sandbox)
      need git git
      need curl curl
      need rg ripgrep
      if [ "$(uname)" = Linux ]; then
        need bwrap bubblewrap
        need socat socat
        [ -x /usr/sbin/ip ] || need ip iproute2
      fi
      ;;
    postgres)
      need openssl openssl
      ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || need initdb postgresql
      ;;
    compose) docker compose version >/dev/null 2>&1 || need docker-compose docker-compose ;;
    browser)
      if grep -qsx ID=debian /etc/os-release; then browser=chromium-headless-shell; else browser=chromium; fi
      [ -n "${CHROMIUM:-}" ] || need $browser "$browser fonts-liberation"
      ;;
    packaging)
      need python3 python3
      need rpmbuild rpm
      need systemd-analyze systemd
      [ -x /usr/sbin/nginx ] || need nginx nginx-light
      need promtool prometheus
      need wixl wixl
      need msiinfo msitools
      need cc 'gcc libc6-dev'
      need_from_conda pwsh powershell
      need_from_conda actionlint actionlint
      ;;
    toolchains) toolchains=yes ;;
    opa) need_from_conda opa opa ;;
    emulator) [ "$(uname)" != Linux ] || need qemu-aarch64 qemu-user ;;
    clients)
      need cc 'gcc libc6-dev'
      need make make
      need python3 python3
      clients=yes
      ;;
    *)
      echo "setup.sh: no part is called $part" >&2
      exit 2
      ;;
  esac
done

install_from_system() {
  if [ "$(id -u)" = 0 ]; then as_root=''; else as_root='sudo -n'; fi
  if command -v apt-get >/dev/null 2>&1 && $as_root true 2>/dev/null; then
    echo "Installing system packages:$missing" >&2
    $as_root apt-get update -qq >&2
    # shellcheck disable=SC2086
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >&2
  else
    echo "Some system packages are missing. Install them, then run this again:" >&2
    if command -v brew >/dev/null 2>&1; then echo "  brew install$missing" >&2
    elif command -v dnf >/dev/null 2>&1; then echo "  sudo dnf install$missing" >&2
    else echo "  sudo apt-get install$missing" >&2; fi
    exit 1
  fi
}

conda_into() {
  prefix=$1
  shift
  if ! command -v micromamba >/dev/null 2>&1; then
    echo "Install micromamba, so that this script can fetch these into $prefix: $*" >&2
    exit 1
  fi
  echo "Installing from conda-forge: $*" >&2
  mkdir -p "$prefix/conda-meta"
  micromamba install --quiet --yes --prefix "$PWD/$prefix" --override-channels --channel conda-forge "$@" >&2
}

install_from_conda() {
  # shellcheck disable=SC2086
  [ -z "$from_conda" ] || conda_into .tools $from_conda
  [ -n "$toolchains" ] || return 0
  # These stay off PATH. The tests mount them on their scratch machines.
  [ -x .tools/toolchains/bin/gradle ] ||
    conda_into .tools/toolchains openjdk=21 gradle=9 maven=3.9 nodejs=24 rust zsh python pip
  [ -e .tools/maven-3.8/bin/mvn ] || conda_into .tools/maven-3.8 --no-deps maven=3.8
}

# The downloads do not depend on each other, so they run together. A failed one must not leave the others running.
trap wait EXIT
downloads=''
download() {
  "$@" &
  downloads="$downloads $!"
}
[ -n "$only" ] || download install_packages .
[ -z "$clients" ] || download install_packages test/clients/pinned
download install_from_conda
[ -z "$missing" ] || install_from_system
for each in $downloads; do wait "$each"; done
[ -z "$only" ] || exit 0

sources='apps libs scripts nest-cli.json tsconfig.json package.json node_modules/.package-lock.json'
# shellcheck disable=SC2086
if [ ! -f dist/.built ] || [ -n "$(find $sources -newer dist/.built | head -n 1)" ]; then
  rm -f dist/.built
  # The stamp has the time of the start, so that an edit during the build is built next time.
  mkdir -p dist
  touch dist/.building
  npm run --silent build
  mv dist/.building dist/.built
fi
