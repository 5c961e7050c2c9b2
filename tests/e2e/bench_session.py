"""A session of 100 tool calls in the real Claude Code: with no hooks, idle ones, and pitcrew.

It is a benchmark and not a test, so only `scripts/bench.sh session` runs it.
"""

import json
import shutil
import statistics
import time
from collections.abc import Sequence

from case import Case
from mock_api import Turn, call, say

CALLS = 100
ROUNDS = 11
MOST_ADDED = 0.2


class Session(Case):
    def session(self, turns: Sequence[Turn]) -> tuple[str, float]:
        start = time.perf_counter()
        run = self.claude.headless("Run the steps", [*turns, say("Done.")])
        return run.session, time.perf_counter() - start

    def make_hooks_idle(self) -> bytes:
        """Run `true` in place of each hook, which leaves Claude Code's own cost of running one."""
        path = self.account.claude_dir / "settings.json"
        original = path.read_bytes()
        settings = json.loads(original)
        for groups in settings["hooks"].values():
            for group in groups:
                for hook in group["hooks"]:
                    hook["command"] = shutil.which("true")
        path.write_text(json.dumps(settings))
        return original

    def test_pitcrew_adds_little_to_a_command(self) -> None:
        self.compare([call("Bash", command=f"echo step {number}") for number in range(CALLS)])

    def test_pitcrew_adds_little_to_a_read(self) -> None:
        files = [self.account.project / f"{number}.txt" for number in range(CALLS)]
        for file in files:
            file.write_text(f"step {file.stem}\n")
        self.compare([call("Read", file_path=str(file)) for file in files])

    def compare(self, turns: Sequence[Turn]) -> None:
        self.session(turns)
        bare, idle, ours = [], [], []
        for _ in range(ROUNDS):
            bare.append(self.session(turns)[1])
            self.pitcrew.run("setup")
            settings = self.make_hooks_idle()
            idle.append(self.session(turns)[1])
            (self.account.claude_dir / "settings.json").write_bytes(settings)
            session, took = self.session(turns)
            ours.append(took)
            self.assertEqual(self.pitcrew.session(session)["tool_calls"], CALLS)
            self.pitcrew.run("uninstall")
        for name, times in (("no hooks", bare), ("`true` as hooks", idle), ("pitcrew", ours)):
            spread = f"{min(times):.2f} to {max(times):.2f}"
            print(f"\n{name}: median {statistics.median(times):.2f} s ({spread})", end="")
        print(f"\nadded by `true`: {added(idle, bare):.1%}")
        print(f"added by pitcrew: {added(ours, bare):.1%}, or {added(ours, idle):.1%} over `true`")
        self.assertLess(added(ours, bare), MOST_ADDED)


def added(times: list[float], base: list[float]) -> float:
    """Round by round, so that a change in load falls on both alike."""
    return statistics.median(it / other for it, other in zip(times, base, strict=True)) - 1
