"""An upgrade from an older release, in the middle of a turn of the real Claude Code.

It needs that release's programs, so only `scripts/check-upgrade.sh` runs it.
"""

import json
import os
import shutil
from pathlib import Path

from case import Case
from mock_api import call, say
from waiting import wait_for

STEPS = 40


class Upgrade(Case):
    def install(self, variable: str) -> None:
        """Replace both programs in place, as `cargo install` does."""
        for name in ("pitcrew", "pitcrew-hook"):
            shutil.copy(Path(os.environ[variable]) / name, self.programs / "new")
            (self.programs / "new").rename(self.programs / name)

    def test_a_turn_that_spans_the_upgrade_is_recorded_once_and_in_order(self) -> None:
        self.programs = self.account.root / "programs"
        self.programs.mkdir()
        self.account.env["PATH"] = f"{self.programs}{os.pathsep}{self.account.env['PATH']}"
        self.install("PITCREW_OLD_BIN_DIR")
        self.pitcrew.run("setup")
        old_daemon, project = self.pitcrew.status()["pid"], self.account.project
        commands = [f"echo step{number} | tee last; sleep 0.1" for number in range(STEPS)]
        turns = [call("Bash", command=command) for command in commands]

        with self.claude.window() as window:
            window.ask("Note the walrus", [call("Bash", command="echo walrus"), say("Noted.")])
            window.send("Take the steps", [*turns, say("All taken.")])
            wait_for("the first step", (project / "last").exists)
            self.install("PITCREW_BIN_DIR")
            self.pitcrew.run("setup")
            self.assertNotEqual(self.pitcrew.status()["pid"], old_daemon)
            self.assertTrue(self.api.unused, "the turn was over before the upgrade")
            window.wait_for_reply("All taken.")

            read = call("Read", file_path=str(project / "last"))
            window.send("Look, and tidy up", [read, call("Bash", command="git add -A")])
            wait_for("the guard", lambda: "git add -A" in self.pitcrew.run("guard", "log"))

            self.pitcrew.finish_jobs()
            calls = self.pitcrew.observations(window.session)
            stored = [it["input"].get("command", it["tool"]) for it in calls]
            self.assertEqual(stored[: STEPS + 2], ["echo walrus", *commands, "Read"])
            self.assertEqual(self.pitcrew.session(window.session)["prompts"], 3)
            for word in ("walrus", f"step{STEPS - 1}"):
                self.assertTrue(json.loads(self.pitcrew.run("search", "--json", word))["items"])
            self.pitcrew.run("doctor")
