//! The journal's files: what goes into them, once, and what `forget` takes out again.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::events::{Payload, bash, end, event, prompt, start, stop, time, tool};
use crate::harness::{HOOK, Home, PITCREW, Run, files_under, run};

const ROOT: &str = ".local/share/ai";

fn files(home: &Home, ending: &str) -> Vec<PathBuf> {
    home.finish_jobs();
    let all = files_under(&home.root).into_iter();
    all.filter(|file| file.to_string_lossy().ends_with(ending)).collect()
}

#[track_caller]
fn only(home: &Home, ending: &str) -> PathBuf {
    let [file] = <[PathBuf; 1]>::try_from(files(home, ending)).unwrap();
    file
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

/// The commands in the tool outputs, day by day. A line that is no JSON stands as it is.
fn commands(home: &Home) -> Vec<String> {
    let mut days = files(home, "tool-outputs.jsonl");
    days.sort();
    let text: String = days.iter().map(|day| read(day)).collect();
    let command = |line: &str| match serde_json::from_str::<Value>(line) {
        Ok(call) => call["input"]["command"].as_str().unwrap_or_default().to_owned(),
        Err(_) => line.to_owned(),
    };
    text.lines().map(command).collect()
}

fn append(path: &Path, text: &str) {
    fs::File::options().append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

fn at(mut payload: Value, time: &str) -> Value {
    payload["pitcrew"]["time"] = json!(time);
    payload
}

fn work(home: &Home, session: &str, task: &str) {
    home.post_event(&prompt(session, task));
    home.post_event(&tool(
        session,
        "Edit",
        json!({"file_path": "/home/dev/shop/src/cart.rs"}),
        json!({}),
    ));
}

fn save(home: &Home, session: &str, note: &str) -> Run {
    let mut command = home.command(PITCREW);
    run(command.args(["journal", "save"]).env("CLAUDE_CODE_SESSION_ID", session), note.as_bytes())
}

#[test]
fn the_daily_files_go_by_local_dates_and_hold_scrubbed_text() {
    let home = Home::new();
    run(home.command(PITCREW).args(["daemon", "start"]).env("TZ", "JST-9"), b"").ok();
    let token = format!("ghp_{}", "aB3dE6gH9".repeat(4));
    let time = "2026-01-31T20:00:00Z";
    home.post_event(&at(start("s"), time));
    home.post_event(&at(start("s").with(json!({"source": "compact"})), time));
    home.post_event(&at(tool("s", "Grep", json!({"pattern": "x"}), json!({})), time));
    home.post_event(&at(bash("s", "env", &format!("a\n{token}")), time));

    let (log, outputs) = (only(&home, "log.txt"), only(&home, ".jsonl"));
    let root = home.root.join(ROOT);
    assert_eq!(log, root.join("sessions/2026-02/2026-02-01_session-log.txt"));
    assert_eq!(read(&log), "2026-02-01T05:00:00+09:00 - Session started\n");
    assert_eq!(outputs, root.join("tool-outputs/2026-02/2026-02-01_tool-outputs.jsonl"));
    let line: Value = serde_json::from_str(&read(&outputs)).unwrap();
    let keys = Vec::from_iter(line.as_object().unwrap().keys());
    assert_eq!(keys, ["timestamp", "tool", "input", "output", "session"]);
    assert_eq!(line["output"]["stdout"], "a\n[redacted:github-token]");
}

#[test]
fn each_line_is_written_once_and_whole_whatever_a_crash_left() {
    let home = Home::started();
    let call = |command| home.post_event(&at(bash("s", command, ""), "2026-01-05T10:00:00Z"));
    call("one");
    let file = only(&home, ".jsonl");
    append(&file, "foreign, unfinished");
    for command in ["same", "same", "last"] {
        call(command);
    }
    let expected = ["one", "foreign, unfinished", "same", "same", "last"];
    assert_eq!(commands(&home), expected);

    // The state after a crash before the commit: with all of the append done, and with parts of it.
    let whole = read(&file);
    let line = whole.lines().last().unwrap().len() + 1;
    for lost in [0, 20, line, 2 * line, 2 * line + 30] {
        home.pitcrew(&["daemon", "stop"]).ok();
        fs::write(&file, &whole[..whole.len() - lost]).unwrap();
        home.sql(
            "UPDATE journal_lines SET written = 0 WHERE id > 1;
             INSERT INTO jobs (kind, subject, state, due_at, changed_at) VALUES ('journal', '', 'running', 0, 0)",
        );
        assert_eq!(commands(&home), expected, "{lost} bytes lost");
    }
}

#[test]
fn equal_lines_are_counted_across_the_batches_of_a_long_backlog() {
    let home = Home::started();
    for _ in 0..250 {
        home.post_event(&at(bash("s", "same", ""), "2026-01-05T10:00:00Z"));
    }
    let file = only(&home, ".jsonl");
    home.pitcrew(&["daemon", "stop"]).ok();
    let whole = read(&file);
    fs::write(&file, &whole[..whole.len() / 250 * 130 + 20]).unwrap();
    home.sql(
        "UPDATE journal_lines SET written = 0;
         INSERT INTO jobs (kind, subject, state, due_at, changed_at) VALUES ('journal', '', 'running', 0, 0)",
    );
    assert_eq!(commands(&home), ["same"; 250]);
}

#[test]
fn what_happened_while_a_kind_was_off_and_what_was_imported_stay_out() {
    let home = Home::started();
    home.post_event(&bash("s", "before", "").at(1.0));
    home.finish_jobs();
    home.write_config("[journal]\ntool_outputs = false\nsession_log = false\nsave = 'off'");
    home.post_event(&start("t"));
    home.post_event(&bash("t", "meanwhile", "").at(2.0));
    work(&home, "t", "Mend the cart");
    home.post_event(&end("t"));
    home.write_config("");
    home.post_event(&bash("s", "after", "").at(3.0));
    let old = [
        json!({"type": "tool_use", "timestamp": "2025-01-01T00:00:00Z", "tool": "Bash", "input": {"command": "old"}}),
        json!({"type": "tool_result", "timestamp": "2025-01-01T00:00:01Z", "output": "ok"}),
    ];
    let transcript = home.write("past/old.jsonl", format!("{}\n{}\n", old[0], old[1]));
    home.pitcrew(&["import", transcript.to_str().unwrap()]).ok();
    assert_eq!(home.items("/api/observations?session=old").len(), 1);
    home.post_event(&bash("s", "last", "").at(4.0));

    assert_eq!(commands(&home), ["before", "after", "last"]);
    assert!(!home.root.join(ROOT).join("sessions").exists());
}

#[test]
fn a_call_whose_transcript_came_before_its_hook_is_written_once() {
    let home = Home::started();
    let late = bash("s", "late", "ok").at(5.0);
    let (id, input) = (&late["tool_use_id"], &late["tool_input"]);
    let line = |role: &str, block: Value| {
        let message = json!({"role": role, "content": [block]});
        json!({"type": role, "sessionId": "s", "uuid": role, "cwd": "/home/dev/shop",
            "timestamp": time(5.0), "message": message})
    };
    let call =
        line("assistant", json!({"type": "tool_use", "id": id, "name": "Bash", "input": input}));
    let result = line("user", json!({"type": "tool_result", "tool_use_id": id, "content": "ok"}));
    let transcript = home.write("past/s.jsonl", format!("{call}\n{result}\n"));
    home.pitcrew(&["import", transcript.to_str().unwrap()]).ok();
    home.post_event(&bash("other", "prompt", "").at(5.0));
    assert_eq!(commands(&home), ["prompt"]);

    home.post_event(&late);
    assert_eq!(commands(&home), ["prompt", "late"]);
    assert_eq!(home.items("/api/observations?session=s").len(), 1);
}

#[test]
fn the_folder_follows_the_config_the_sessions_variable_and_pitcrew_home() {
    let home = Home::started();
    home.write_config("[journal]\ndir = '~/diary'");
    let theirs = home.root.join("theirs");
    home.post_event(&start("a"));
    home.hook_with(&[("CLAUDE_DIR", theirs.to_str().unwrap())], &start("b"));
    home.finish_jobs();
    for root in ["diary", "theirs/history"] {
        assert_eq!(files_under(&home.root.join(root).join("sessions")).len(), 1, "{root}");
    }
    assert!(home.pitcrew(&["config", "set", "journal.dir", "here"]).stderr.contains("starts with"));

    let mut home = Home::new();
    let all = home.root.join("all");
    (home.paths.config_file, home.paths.data_dir) = (all.join("config.toml"), all.clone());
    let mut hook = home.command(HOOK);
    hook.env("PITCREW_HOME", &all).env("CLAUDE_DIR", home.root.join("theirs"));
    run(&mut hook, start("c").to_string().as_bytes()).reply();
    assert!(only(&home, "log.txt").starts_with(all.join("journal/sessions")));
}

#[test]
fn a_session_that_did_real_work_gets_a_note() {
    let home = Home::started();
    home.post_event(&prompt("chat", "What is a monad?"));
    home.post_event(&end("chat"));
    work(&home, "s", "../../Fix the cart's $(total)");
    let failure =
        json!({"tool_name": "Bash", "tool_input": {"command": "make test"}, "error": "1 failed"});
    home.post_event(&event("PostToolUseFailure", "s", failure));
    home.post_event(&stop("s", "Rounded once.\n## Not a section"));
    home.post_event(&end("s"));

    let path = only(&home, ".md");
    let name = regex::Regex::new(
        r"/sessions/\d{4}-\d\d/\d{4}-\d\d-\d\d-\d{6}_SESSION_fix-the-cart-s-total\.md$",
    );
    assert!(name.unwrap().is_match(path.to_str().unwrap()), "{path:?}");
    let note = read(&path);
    for part in ["- `src/cart.rs`", "> Rounded once.\n> ## Not", "`make test` failed: `1 failed`"] {
        assert!(note.contains(part), "{part} in {note}");
    }

    // Resumed and ended again, it keeps its one note, and the user's edits to it.
    append(&path, "Mine.\n");
    work(&home, "s", "Go on");
    home.post_event(&end("s").with(json!({"reason": "clear"})));
    assert_eq!(read(&only(&home, ".md")), note + "Mine.\n");
}

#[test]
fn the_agents_note_is_scrubbed_and_wins_in_either_order() {
    let token = format!("ghp_{}", "aB3dE6gH9".repeat(4));
    let note = format!("# Cart\n\n## Decisions\nCents. <private>salary</private> {token}");
    for ends_first in [true, false] {
        let home = Home::started();
        work(&home, "s", "Fix the cart");
        if ends_first {
            home.post_event(&end("s"));
            home.finish_jobs();
        }
        let said = save(&home, "s", &note).ok();
        home.post_event(&end("s").with(json!({"reason": "other"})));
        let again = home.pitcrew(&["journal", "save", "--from-record", "--session", "s"]).ok();
        assert!(again.starts_with("Kept the note"), "{again}");

        let path = only(&home, ".md");
        assert_eq!(said, format!("Saved {}\n", path.display()));
        assert!(read(&path).ends_with("Cents. [private] [redacted:github-token]\n"));
    }
}

#[test]
fn saving_finds_the_latest_session_here_and_obeys_pauses_and_exclusions() {
    let home = Home::started();
    assert!(save(&home, "", "A note").stderr.contains("no session is recorded"));
    for session in ["earlier", "later"] {
        home.post_event(&prompt(session, "Hello").with(json!({"cwd": home.root})));
    }
    assert!(save(&home, "", " \n").stderr.contains("on stdin"));
    assert!(save(&home, "unknown", "A note").stderr.contains("no session"));
    home.pitcrew(&["pause"]).ok();
    assert!(save(&home, "", "A note").stderr.contains("paused"));
    home.pitcrew(&["resume"]).ok();
    home.write_config(&format!("[capture]\nexclude = ['{}']", home.root.display()));
    assert!(save(&home, "", "A note").stderr.contains("excluded"));
    assert!(files(&home, ".md").is_empty());

    home.write_config("");
    save(&home, "", "A note").ok();
    assert!(read(&only(&home, ".md")).contains("- Session: `later`"));
}

#[test]
fn with_ask_the_next_start_in_that_project_offers_the_note_once() {
    let home = Home::started();
    home.write_config("[journal]\nsave = 'ask'\n[breaks]\nenabled = false");
    work(&home, "first", "Fix the cart");
    home.post_event(&end("first"));
    assert!(files(&home, ".md").is_empty());

    assert_eq!(home.post_event(&start("away").with(json!({"cwd": "/home/dev/blog"}))), json!({}));
    let offer = home.post_event(&start("second"))["systemMessage"].as_str().unwrap().to_owned();
    assert_eq!(home.post_event(&start("third")), json!({}));
    let command = offer.split('`').nth(1).unwrap();
    home.pitcrew(&command.split(' ').skip(1).collect::<Vec<_>>()).ok();
    assert!(read(&only(&home, ".md")).starts_with("# Fix the cart\n"));
}

#[test]
fn forget_takes_our_lines_and_notes_and_leaves_other_programs_lines() {
    let home = Home::started();
    home.post_event(&start("gone"));
    home.post_event(&bash("gone", "ours", ""));
    let foreign = json!({"tool": "Bash", "input": {"command": "theirs"}, "session": "gone"});
    append(&only(&home, ".jsonl"), &format!("{foreign}\n"));
    home.post_event(&bash("kept", "kept", ""));
    work(&home, "gone", "Fix the cart");
    home.post_event(&end("gone"));
    home.finish_jobs();

    let preview = home.pitcrew(&["forget", "--session", "gone", "--dry-run"]).ok();
    assert!(preview.contains("loses 3 lines") && preview.contains("fix-the-cart.md"), "{preview}");
    assert_eq!(commands(&home).len(), 4);
    home.pitcrew(&["forget", "--session", "gone", "--yes"]).ok();
    assert_eq!(commands(&home), ["theirs", "kept"]);
    assert_eq!(read(&only(&home, "log.txt")), "");
    assert!(files(&home, ".md").is_empty());
    assert_eq!(home.files_holding("fix-the-cart"), [] as [PathBuf; 0]);
}

#[test]
fn forget_reaches_the_lines_of_calls_that_were_pruned() {
    let home = Home::started();
    home.post_event(&at(bash("s", "old", ""), "2025-01-05T10:00:00Z"));
    home.post_event(&bash("s", "leaky", "the Walrus password"));
    home.post_event(&bash("s", "plain", ""));
    save(&home, "s", "Nothing of note.").ok();
    home.finish_jobs();
    home.sql("DELETE FROM outputs; DELETE FROM items");

    home.pitcrew(&["forget", "--matching", "walrus", "--yes"]).ok();
    assert_eq!(commands(&home), ["old", "plain"]);
    home.pitcrew(&["forget", "--older-than", "2025-02-01", "--yes"]).ok();
    assert_eq!(commands(&home), ["plain"]);
    assert_eq!(files(&home, ".md").len(), 1);
    home.pitcrew(&["forget", "--project", "shop", "--yes"]).ok();
    assert_eq!((commands(&home).len(), files(&home, ".md").len()), (0, 0));
}

#[test]
fn a_session_whose_agent_was_killed_gets_its_note_or_its_offer() {
    for save in ["auto", "ask"] {
        let home = Home::started();
        home.write_config(&format!("journal.save = '{save}'"));
        let mut agent =
            crate::harness::spawn(home.command("cat").stdin(std::process::Stdio::piped()));
        home.post_event(&start("s").env("CLAUDE_PID", &agent.id().to_string()));
        work(&home, "s", "Fix the cart");
        agent.kill().unwrap();
        agent.wait().unwrap();
        assert_eq!(home.get("/api/sessions/s")["end_reason"], "host_gone");
        let notes = files(&home, "fix-the-cart.md").len();
        let offered = home.post_event(&start("next")).to_string().contains("has no note");
        assert_eq!((notes, offered), if save == "auto" { (1, false) } else { (0, true) });
    }
}

#[test]
fn lines_that_were_due_in_a_restored_backup_are_not_written_again() {
    let home = Home::started();
    home.post_event(&start("s"));
    for command in ["one", "two"] {
        home.post_event(&bash("s", command, ""));
    }
    home.finish_jobs();
    home.pitcrew(&["backup", "copy.db"]).ok();
    // This is the backup as it is when it was made just before the job ran.
    let backup = rusqlite::Connection::open(home.root.join("copy.db")).unwrap();
    let rewind =
        "DELETE FROM journal_lines WHERE item IS NOT NULL; UPDATE journal_progress SET item = 0;
                  UPDATE journal_lines SET written = 0, file = NULL, hash = NULL";
    backup.execute_batch(rewind).unwrap();
    home.pitcrew(&["restore", "copy.db"]).ok();
    home.post_event(&bash("s", "three", ""));
    assert_eq!(commands(&home), ["one", "two", "three"]);
    assert_eq!(read(&only(&home, "log.txt")).lines().count(), 1);
    home.pitcrew(&["forget", "--session", "s", "--yes"]).ok();
    assert_eq!(commands(&home), [""; 0]);
}

#[test]
fn a_note_whose_name_quotes_an_earlier_title_is_renamed_when_that_is_forgotten() {
    let home = Home::started();
    work(&home, "s", "Fix the cart");
    for note in ["# Ask Red Hazel\n\nSoon.", "# Done\n\nAll of it."] {
        save(&home, "s", note).ok();
    }
    home.pitcrew(&["forget", "--matching", "red hazel", "--yes"]).ok();
    assert!(read(&only(&home, "_SESSION_done.md")).contains("All of it."));
    assert_eq!(home.files_holding_in_any_case("hazel"), [] as [PathBuf; 0]);
}
