#!/usr/bin/env bash
# Builds the release programs, measures them, and fails if a target is missed. See docs/internals/performance.md.
#
#   scripts/bench.sh               the scenarios that need nothing more
#   scripts/bench.sh NAME...       those scenarios; `history`, `recall`, `usage`, `peers` and `session` run only when named
#   scripts/bench.sh all           every one
#
# PITCREW_BENCH_BASELINE=FOLDER measures another build in the same run, taking turns with this one. The
# folder holds that build's pitcrew and a dynamically linked pitcrew-hook, as `cargo build --release`
# makes them. `hooks` then gives each hook's time over the baseline's, and `load` both rates.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
if [ -n "${PITCREW_BENCH_BASELINE:-}" ]; then
    PITCREW_BENCH_BASELINE=$(cd "$PITCREW_BENCH_BASELINE" && pwd)
fi
cd "$repository"

[ "$*" != all ] || set -- hooks floor agents machines spool start answers checkpoints idle load growth guard guard-large history recall usage peers session
release=$target_dir/release

# As scripts/install.sh links it.
if getconf GNU_LIBC_VERSION >/dev/null 2>&1 &&
    cargo rustc --release --locked --bin pitcrew-hook -- -C target-feature=+crt-static; then
    export PITCREW_BENCH_STATIC=$release/pitcrew-hook-static
    cp "$release/pitcrew-hook" "$PITCREW_BENCH_STATIC"
fi
if [[ " $* " == *" peers "* ]]; then
    export PITCREW_BENCH_PEERS=${PITCREW_BENCH_PEERS:-$target_dir/peers}
    scripts/bench/peers.sh "$PITCREW_BENCH_PEERS"
fi
if [[ " $* " == *" usage "* && -z "${PITCREW_BENCH_CCUSAGE:-}" ]]; then
    npm install --prefix "$target_dir/ccusage" --ignore-scripts --no-audit --no-fund --loglevel error ccusage@20.0.24
    export PITCREW_BENCH_CCUSAGE=$target_dir/ccusage/node_modules/.bin/ccusage
fi

status=0
if [ "$*" != session ]; then
    read -ra scenarios <<<"${*/session/}"
    cargo bench --locked --bench hooks -- ${scenarios[@]+"${scenarios[@]}"} || status=1
fi
if [[ " $* " == *" session "* ]]; then
    cargo bench --locked --bench hooks --no-run
    PITCREW_BIN_DIR=$release scripts/e2e.sh --pattern bench_session.py || status=1
fi
exit $status
