#!/usr/bin/env bash
# Runs the portable tests on a Windows CPython under Wine: tests/live/wine.sh [ARGUMENTS FOR PYTEST]
# Needs micromamba, pip, and: apt-get install --no-install-recommends wine wine64
# The first run sets up about 2 GB in the cache folder, or in $WINE_RIG.
set -euo pipefail
cd "$(dirname "$0")/../.."
rig=${WINE_RIG:-${XDG_CACHE_HOME:-$HOME/.cache}/agogic-wine}
packages=$rig/windows/Lib/site-packages
export WINEPREFIX=$rig/prefix WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='

if [ ! -e "$rig/ready" ]; then
    micromamba create -q -y -p "$rig/windows" --platform win-64 -c conda-forge python=3.12
    # pip reads a requirement's conditions for this system, so those that hold on Windows are named here.
    # The old safetensors, and hiding _wmi and CopyFile2, work around gaps in Wine 8.
    python3 -m pip install -q --target "$packages" --only-binary :all: --platform win_amd64 \
        --python-version 3.12 --upgrade . colorama python-rtmidi safetensors==0.4.2 \
        hypothesis psutil pytest pytest-timeout
    rm "$rig/windows/DLLs/_wmi.pyd"
    echo 'import _winapi; vars(_winapi).pop("CopyFile2", None)' >"$packages/wine.pth"
    wineboot --init
    wine winecfg -v win10
    touch "$rig/ready"
fi

# Only what has changed is copied, which keeps numba's cache.
cp -ru daemon/agogic "$packages/"
cp -ru models profiles "$packages/agogic/"
cp -ruT plugin "$packages/agogic/shim"
export WINEDLLOVERRIDES="$WINEDLLOVERRIDES;ucrtbase=n,b" WINEPATH="Z:$rig/windows/Library/bin"
# Under Wine, Python cannot start with a file as its standard output.
wine "$rig/windows/python.exe" -m pytest --portable -p no:cacheprovider "$@" 2>&1 </dev/null | cat
