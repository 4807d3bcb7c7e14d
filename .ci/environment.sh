# What the `with-*` scripts share. Each keeps a Python of its own in the user's cache, with this
# clone installed as editable. Delete that folder to start again.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
uv=$root/.venv/bin/uv
folder=${XDG_CACHE_HOME:-$HOME/.cache}/phonotope-ci/${0##*/with-}
export NUMBA_CACHE_DIR=$folder/numba PYTHONPYCACHEPREFIX=$folder/bytecode
unset PYTHONDONTWRITEBYTECODE

# Calls the script's `set_up` in the clone, unless nothing has changed since it last succeeded.
set_up_once() {
    local wanted
    wanted=$(cat - "$root/pyproject.toml" "$0" <<<"$root" | sha256sum)
    [[ -f $folder/stamp && $(<"$folder/stamp") == "$wanted" ]] && return
    echo "Setting up $folder" >&2
    rm -rf "$folder"
    mkdir -p "$folder"
    (cd "$root"; set_up >&2)
    echo "$wanted" >"$folder/stamp"
}

# Installs conda-forge's packages for a platform, which is the first argument, in $folder/python.
# A download can fail, so it is tried three times. The output goes to a log that is shown on failure,
# because --quiet would hide the errors too.
conda_packages() {
    for _ in 1 2 3; do
        micromamba create --yes --no-pyc --root-prefix "$folder/mamba" --prefix "$folder/python" \
            --override-channels -c conda-forge --platform "$@" &>"$folder/mamba.log" && return
        tail -n 20 "$folder/mamba.log"
        rm -rf "$folder/mamba" "$folder/python"
        sleep 10
    done
    return 1
}

# Installs wheels, compiling each module to bytecode only when it is first imported.
wheels() {
    "$uv" pip install --quiet --only-binary :all: --no-compile-bytecode "$@"
}
