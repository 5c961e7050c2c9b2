//! `pitcrew scrub`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::events::*;
use crate::harness::{Home, eventually, files_under};

const NOWHERE: [PathBuf; 0] = [];
const SECRET: &str = "acme9walnut4711quince";
const RULES: &str = "[privacy]\npatterns = ['acme9[a-z0-9]{16}']\nsecret_files = ['*.vault']\n";

fn scrub(home: &Home, flag: &str) -> Value {
    home.pitcrew(&["scrub", flag, "--json"]).json()
}

fn timeline(home: &Home) -> Vec<Value> {
    let items = home.get("/api/sessions/s")["timeline"]["items"].take();
    Vec::from_iter(items.as_array().unwrap().iter().map(|it| json!([it["id"], it["time"]])))
}

fn journal_file(home: &Home, ending: &str) -> PathBuf {
    let files = files_under(&home.root.join(".local/share/ai")).into_iter();
    files.into_iter().find(|it| it.to_string_lossy().ends_with(ending)).unwrap()
}

fn request(session: &str, command: &str) -> Value {
    event(
        "PermissionRequest",
        session,
        json!({"tool_name": "Bash", "tool_input": {"command": command}}),
    )
}

/// A record from before the user had rules of their own. Its title is cut inside the secret.
fn leaky_record() -> (Home, String) {
    let home = Home::started();
    let task = format!("{} {SECRET} to log in", "u".repeat(64));
    for event in [
        prompt("s", &task).at(0.0),
        bash("s", "login", &format!("as {SECRET} today"))
            .with(json!({"tool_use_id": "t1"}))
            .at(1.0),
        bash("s", "cat db.vault", "walnut4711").at(2.0),
        bash("s", "ls", "plain").at(3.0),
        end("s").at(4.0),
        prompt("short", &format!("try {SECRET}")),
        tool(
            "short",
            "Write",
            json!({"file_path": "/a/db.vault", "content": "walnut4711"}),
            json!({}),
        ),
        end("short"),
        request("asks", &format!("login {SECRET}")),
        request("writes", "echo walnut4711 > db.vault"),
        stop("says", &format!("It is {SECRET}")),
    ] {
        home.post_event(&event);
    }
    home.finish_jobs();
    assert_eq!(home.items(&format!("/api/search?q={SECRET}")).len(), 4);
    home.write_config(RULES);
    (home, task)
}

#[test]
fn it_previews_without_a_secret_and_changes_nothing_without_a_yes() {
    let (home, _) = leaky_record();
    let before = (home.pitcrew(&["export"]).ok(), home.files_holding_in_any_case("walnut4711"));
    let preview = scrub(&home, "--dry-run");
    assert_eq!(
        preview["changed"],
        json!({"journal_lines": 3, "journal_notes": 2, "messages": 3, "session_states": 3, "titles": 2, "tool_calls": 3})
    );
    assert_eq!(preview["removed"], false);
    assert!(preview["secrets"]["custom"].as_u64() >= Some(4), "{preview}");
    let refused = home.pitcrew(&["scrub"]);
    assert!(refused.code == 1 && refused.stdout.contains("3  tool calls"), "{refused:?}");
    assert!(!format!("{preview}{refused:?}").contains("walnut"));
    assert_eq!(
        (home.pitcrew(&["export"]).ok(), home.files_holding_in_any_case("walnut4711")),
        before
    );
    home.write_config("privacy.patterns = ['(']");
    assert!(home.pitcrew(&["scrub", "--yes"]).stderr.contains("cannot be read"));
}

#[test]
fn the_secret_leaves_every_file_and_the_rest_keeps_its_place() {
    let (home, task) = leaky_record();
    let (places, inbox) = (timeline(&home), home.items("/api/inbox"));
    let lines = journal_file(&home, ".jsonl");
    let theirs =
        "{\"tool\":\"Bash\",\"input\":{\"command\":\"cat db.vault\"},\"output\":\"theirs\"}\n";
    fs::write(&lines, fs::read_to_string(&lines).unwrap() + theirs).unwrap();
    let copy = home.write(".local/share/pitcrew/backups/schema-1.db", SECRET);

    assert_eq!(scrub(&home, "--yes")["safety_copies"], json!([copy]));
    assert_eq!(home.files_holding_in_any_case("walnut"), NOWHERE);
    assert_eq!(timeline(&home), places);
    assert_eq!(
        home.items("/api/observations")[0]["output"]["stdout"],
        "as [redacted:custom] today"
    );
    assert_eq!(home.items("/api/search?q=today").len(), 1);
    let after = home.items("/api/inbox");
    assert!(inbox.iter().map(|it| &it["id"]).eq(after.iter().map(|it| &it["id"])));
    assert!(after.iter().any(|it| it["text"] == "run `login [redacted:custom]`"), "{after:?}");
    assert!(fs::read_to_string(&lines).unwrap().contains(theirs));
    journal_file(&home, "_SESSION_try-redacted-custom.md");
    assert_eq!(scrub(&home, "--dry-run")["changed"], json!({}));

    let line = |n: u8, kind: &str, content: Value| {
        let place = json!({"sessionId": "s", "cwd": "/home/dev/shop", "timestamp": time(n.into())});
        place.with(json!({"uuid": n.to_string(), "type": kind, "message": {"content": content}}))
    };
    let transcript = [
        line(0, "user", json!(task)),
        line(
            1,
            "assistant",
            json!([{"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "login"}}]),
        ),
        line(2, "user", json!([{"type": "tool_result", "tool_use_id": "t1", "content": SECRET}])),
    ];
    home.write(".claude/projects/shop/s.jsonl", transcript.map(|it| format!("{it}\n")).concat());
    home.pitcrew(&["import"]).ok();
    assert_eq!(timeline(&home), places);
    assert_eq!(home.files_holding_in_any_case("walnut"), NOWHERE);

    // The changed lines are still known as ours.
    home.pitcrew(&["forget", "--project", "shop", "--yes"]).ok();
    assert_eq!(fs::read_to_string(&lines).unwrap(), theirs);
}

#[test]
fn a_prompt_that_an_import_doubled_before_the_scrub_becomes_one_again() {
    let home = Home::started();
    home.post_event(&prompt("s", SECRET).at(0.0));
    let places = timeline(&home);
    home.write_config(RULES);
    let line = json!({"type": "user", "sessionId": "s", "uuid": "u", "cwd": "/home/dev/shop", "timestamp": time(0.0)});
    let line = line.with(json!({"message": {"content": SECRET}}));
    for name in ["s", "a-copy"] {
        home.write(&format!(".claude/projects/shop/{name}.jsonl"), format!("{line}\n"));
        home.pitcrew(&["import"]).ok();
        scrub(&home, "--yes");
        assert_eq!(timeline(&home), places);
        assert_eq!(home.get("/api/sessions/s")["prompts"], 1);
    }
}

#[test]
fn a_run_that_is_stopped_at_any_step_can_be_repeated() {
    for step in [
        "UPDATE ON attention",
        "UPDATE ON inbox",
        "INSERT ON journal_lines",
        "DELETE ON journal_lines",
        "UPDATE OF hash ON journal_notes",
        "UPDATE ON outputs",
        "DELETE ON search_stale",
    ] {
        let (home, _) = leaky_record();
        let sql = |statement: &str| {
            eventually("the database is free", || home.sql("").execute_batch(statement).ok())
        };
        sql(&format!("CREATE TRIGGER stop BEFORE {step} BEGIN SELECT json('stop'); END"));
        assert_eq!(home.pitcrew(&["scrub", "--yes"]).code, 1, "{step}");
        sql("DROP TRIGGER stop");
        scrub(&home, "--yes");
        assert_eq!(home.files_holding_in_any_case("walnut"), NOWHERE, "{step}");
        home.pitcrew(&["forget", "--project", "shop", "--yes"]).ok();
        assert_eq!(fs::read_to_string(journal_file(&home, ".jsonl")).unwrap(), "", "{step}");
    }
}

#[test]
fn an_event_that_waits_for_a_script_is_scrubbed() {
    let home = Home::started();
    let body = "cat >> ~/got; until [ -e ~/go ] || [ ! -d ~ ]; do sleep 0.05; done";
    let script = home.write(".config/pitcrew/hooks.d/post-tool-use-hook.sh", body);
    fs::set_permissions(script, fs::Permissions::from_mode(0o700)).unwrap();
    home.post_event(&bash("s", "first", ""));
    home.post_event(&bash("s", "cat db.vault", "walnut"));
    home.write_config(RULES);
    assert_eq!(scrub(&home, "--yes")["changed"]["script_events"], 1);
    assert_eq!(home.files_holding_in_any_case("walnut"), NOWHERE);
    home.write("go", "");
    home.finish_jobs();
    let got = fs::read_to_string(home.root.join("got")).unwrap();
    assert!(got.contains("cat db.vault") && !got.contains("walnut"), "{got}");
}

#[test]
fn what_older_rules_stored_is_judged_by_its_command_and_its_file() {
    let home = Home::started();
    let file = home.write("app.yml", "password: Winter2026x\n");
    let edit = json!({"file_path": file, "old_string": "Autumn2025x", "new_string": "Winter2026x"});
    home.write_config("journal.tool_outputs = false");
    home.post_event(&bash("s", "placeholder", "Winter2026x"));
    home.post_event(&tool("s", "Edit", json!({}), json!({})));
    home.pitcrew(&["daemon", "stop"]).ok();
    let packed =
        |it: Value| hex::encode(zstd::bulk::compress(it.to_string().as_bytes(), 1).unwrap());
    let shown = (json!({"command": "pass show web/shop"}), json!({"stdout": "Winter2026x"}));
    for (id, (input, output)) in [(1, shown), (2, (edit, json!({})))] {
        home.sql(&format!("UPDATE items SET input = x'{}' WHERE id = {id}", packed(input)));
        home.sql(&format!("UPDATE outputs SET output = x'{}' WHERE item = {id}", packed(output)));
    }
    assert_eq!(scrub(&home, "--yes")["changed"], json!({"tool_calls": 2}));
    for secret in ["Winter2026x", "Autumn2025x"] {
        assert_eq!(home.files_holding_in_any_case(secret), NOWHERE);
    }
}

#[test]
fn new_rules_are_announced_once_and_only_over_an_older_record() {
    let home = Home::started();
    let is_told = |session: &str| {
        let told = home.post_event(&start(session)).to_string().contains("pitcrew scrub");
        home.pitcrew(&["daemon", "stop"]).ok();
        told
    };
    assert_eq!([is_told("a"), is_told("b")], [false, false]);
    // This is how a version with other rules leaves the database.
    home.sql("UPDATE notices SET topic = 'secret rules 1' WHERE topic LIKE 'secret rules %'");
    assert_eq!([is_told("c"), is_told("d")], [true, false]);
}
