#!/usr/bin/env bash
# Upgrades an older release to this source, while the real Claude Code is in the middle of a turn.
#
#   scripts/check-upgrade.sh FOLDER    FOLDER holds the release's pitcrew and pitcrew-hook
#
# It needs what scripts/e2e.sh needs.
set -euo pipefail

[ $# = 1 ] || { echo "usage: $0 FOLDER" >&2 && exit 2; }
PITCREW_OLD_BIN_DIR=$(cd "$1" && pwd)
export PITCREW_OLD_BIN_DIR
exec "$(dirname "$0")/e2e.sh" --pattern check_upgrade.py
