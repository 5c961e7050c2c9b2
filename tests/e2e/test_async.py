"""Claude Code does not wait for the hook after a read, and the record is right all the same."""

import json
import uuid

from case import Case
from mock_api import call, say
from waiting import wait_for


class Async(Case):
    def setUp(self) -> None:
        super().setUp()
        self.pitcrew.run("setup", "--titles")
        self.files = [self.account.project / f"{number}.txt" for number in range(10)]
        for file in self.files:
            file.write_text(f"This is {file.stem}.\n")

    def test_each_call_runs_one_hook_and_keeps_its_place(self) -> None:
        turns = []
        for file in self.files:
            turns += [call("Read", file_path=str(file)), call("Bash", command=f"rm {file.name}")]
        run = self.claude.headless("Read each, then remove it", [*turns, say("Removed.")])

        self.assertEqual(run.hooks["PostToolUse"], len(turns))
        stored = [(it["tool"], it["input"]) for it in self.pitcrew.observations(run.session)]
        self.assertEqual(stored, [(it.block["name"], it.block["input"]) for it in turns])

    def test_a_read_that_is_the_last_step_before_the_exit_is_recorded(self) -> None:
        session = str(uuid.uuid4())
        self.api.script([call("Read", file_path=str(self.files[3]))])
        command = ("claude", "--print", "--max-turns=1", "--session-id", session)
        self.account.run(*command, stdin="Read one", status=1)

        self.pitcrew.finish_jobs()
        [read] = self.pitcrew.observations(session)
        self.assertIn("This is 3.", json.dumps(read["output"]))
        self.assertEqual(self.pitcrew.session(session)["state"], "ended")

    def test_a_read_sets_the_title_outside_tmux_and_tells_the_model_nothing(self) -> None:
        with self.claude.window(through=["env", "-u", "TMUX", "-u", "TMUX_PANE"]) as window:
            wait = call("Bash", command="until [ -e go ]; do sleep 0.1; done")
            window.send("Read it", [call("Read", file_path=str(self.files[3])), wait, say("Seen.")])
            title = "Claude: Read 3.txt • project"
            wait_for("the title", lambda: window.terminal.pane("pane_title") == title, 15)
            (self.account.project / "go").touch()
            window.wait_for_reply("Seen.")
        self.assertNotIn("• project", self.api.model_saw())
