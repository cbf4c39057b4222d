#!/bin/sh
# Ensures that ./.venv is a working virtual environment of the Python version in ./.python-version.
# It tries $PYTHON, the interpreters on PATH and then uv. Without one of that version, it leaves .venv unchanged.
set -eu
version=$(tr -d '[:space:]' <.python-version)

# Prints the base interpreter behind $1. Fails unless it is CPython $version with the GIL, the only build that has
# wheels of every dependency, and can import the module $2.
get_base_interpreter() {
  "$1" -I -c '
import importlib.util, sys, sysconfig
if (sys.implementation.name, sysconfig.get_python_version()) != ("cpython", sys.argv[1]):
    sys.exit(1)
if sysconfig.get_config_var("Py_GIL_DISABLED") or not importlib.util.find_spec(sys.argv[2]):
    sys.exit(1)
print(sys._base_executable)' "$version" "$2" 2>/dev/null
}

is_venv_current() {
  get_base_interpreter .venv/bin/python pip >/dev/null || return 1
  # The scripts of an environment contain its absolute path, so a moved or copied one is unusable.
  [ ! -f .venv/bin/pip ] || grep -qF "$(pwd -P)/.venv/bin/python" .venv/bin/pip
}

find_interpreter() {
  for candidate in "${PYTHON:-python$version}" "python$version" python3 python; do
    # Debian's Python has no ensurepip until its -venv package is installed.
    get_base_interpreter "$candidate" ensurepip && return
  done
  return 1
}

find_uv_interpreter() {
  command -v uv >/dev/null || return 1
  candidate=$(uv python find --no-project --system "$version" 2>/dev/null) &&
    get_base_interpreter "$candidate" ensurepip && return
  uv python install --no-bin "$version" >&2 &&
    get_base_interpreter "$(uv python find --no-project --system --managed-python "$version")" ensurepip
}

is_venv_current && exit
if ! interpreter=$(find_interpreter || find_uv_interpreter); then
  cat >&2 <<MESSAGE
Panguan needs Python $version with its venv module, and found none. Install one of these, then run make again:
  Python $version   https://www.python.org/downloads/ (Debian and Ubuntu: the package python$version-venv)
  uv            https://docs.astral.sh/uv/ (make then downloads Python $version with it)
For a Python $version that is not on PATH, add PYTHON=/path/to/python$version to the make command.
Panguan 需要 Python ${version}：请安装它或 uv，然后重新运行 make。
MESSAGE
  exit 1
fi
echo "Creating .venv with $interpreter"
rm -rf .venv
"$interpreter" -m venv .venv
