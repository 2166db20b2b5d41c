# Sourced by the scripts that install things.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/blackboard

say() { echo "setup: $*" >&2; }
die() { say "$*" && exit 1; }
has() { command -v "$1" >/dev/null; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

# install_package DEBIAN_NAME FEDORA_NAME
install_package() {
  if has apt-get; then
    say "installing $1"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$1" >/dev/null
  elif has dnf; then
    say "installing $2"
    as_root dnf install -y -q "$2"
  else
    die "install your system's equivalent of Debian's $1 and run this again"
  fi
}
