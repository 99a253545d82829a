#!/usr/bin/env bash
# The engine's tests on an emulated ARM CPU with the int8 dot product. For Debian, with qemu-user.
set -euo pipefail
cd "$(dirname "$0")/../.."
uv=$1 work=$PWD/build/arm root=$PWD/build/arm/root version=$(<.python-version)

if [[ ! -d $work/packages ]]; then
  # ARM's Python is only unpacked, by an apt that has lists of its own. Debian 13's is too old.
  mkdir -p "$work"/{lists,archives}/partial "$root"
  ln -sfn usr/lib "$root/lib"
  keys=/usr/share/keyrings/debian-archive-keyring.gpg
  echo "deb [signed-by=$keys] http://deb.debian.org/debian forky main" >"$work/sources.list"
  touch "$work/status"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache="$work")
  apt+=(-o Dir::State::Lists="$work/lists" -o Dir::State::Status="$work/status")
  apt+=(-o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=-)
  apt+=(-o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=true)
  "${apt[@]}" update
  "${apt[@]}" install --yes --download-only --no-install-recommends "python$version" libstdc++6
  for package in "$work"/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
  "$uv" export --locked --extra server --no-emit-project --no-hashes --quiet >"$work/locked.txt"
  "$uv" pip install --quiet --target "$work/packages" --constraints "$work/locked.txt" \
    --python-platform aarch64-manylinux_2_36 --python-version "$version" \
    numba platformdirs pytest scipy
fi

export PYTHONPATH=$work/packages:service NUMBA_CACHE_DIR=$work/kernels
export NUMBA_CPU_NAME=neoverse-n1 NUMBA_CPU_FEATURES=+neon,+dotprod
unset OPENBLAS_CORETYPE
python=(qemu-aarch64 -cpu neoverse-n1 -L "$root" "$root/usr/bin/python$version")
"${python[@]}" -c "from vicinal.knn.search.cpu import HAS_ARM_DOT; assert HAS_ARM_DOT"
"${python[@]}" -m pytest -q --noconftest tests/knn/test_search*.py tests/knn/approximate/test_levels.py
