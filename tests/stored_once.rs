//! What stands twice is stored once, and an older database is shrunk to that form.

use std::fs;
use std::path::PathBuf;

use rusqlite::params;
use serde_json::{Value, json};

use crate::chaos::dice::Dice;
use crate::harness::events::*;
use crate::harness::{Home, eventually};

const NOWHERE: [PathBuf; 0] = [];

fn number(home: &Home, query: &str) -> i64 {
    home.sql("").query_row(query, [], |row| row.get(0)).unwrap()
}

fn output_bytes(home: &Home) -> i64 {
    number(home, "SELECT coalesce(sum(length(output)), 0) FROM outputs")
}

fn read(session: &str, content: &str) -> Value {
    let path = "/home/dev/shop/notes.txt";
    let response = json!({"type": "text", "file": {"filePath": path, "content": content}});
    tool(session, "Read", json!({"file_path": path}), response)
}

fn write(session: &str, content: &str) -> Value {
    let path = "/home/dev/shop/notes.txt";
    let response = json!({"type": "create", "filePath": path, "content": content});
    tool(session, "Write", json!({"file_path": path, "content": content}), response)
}

/// What each read gave, oldest first. It is null if that was pruned.
fn contents(home: &Home) -> Vec<Value> {
    let calls = home.items("/api/observations?limit=1000");
    calls.iter().map(|it| it["output"]["file"]["content"].clone()).collect()
}

#[test]
fn an_output_that_repeats_its_input_takes_no_room() {
    let (home, sent) = (Home::started(), write("s", &noise(1, 20_000)));
    home.post_event(&sent);
    assert!(output_bytes(&home) < 100, "{}", output_bytes(&home));
    let stored = &home.items("/api/observations")[0];
    assert_eq!(
        [&stored["input"], &stored["output"]],
        [&sent["tool_input"], &sent["tool_response"]]
    );
}

#[test]
fn a_file_that_is_read_again_is_stored_once_until_its_last_read_is_forgotten() {
    let (home, text) = (Home::started(), format!("quince {}", noise(1, 5000)));
    home.post_event(&read("first", &text));
    let once = output_bytes(&home);
    for session in ["second", "third", "second"] {
        home.post_event(&read(session, &text));
    }
    for (session, left) in [("first", 3), ("second", 1)] {
        home.pitcrew(&["forget", "--session", session, "--yes"]).ok();
        assert_eq!((contents(&home), output_bytes(&home)), (vec![json!(text); left], once));
    }
    assert_ne!(home.files_holding("quince"), NOWHERE);
    home.pitcrew(&["forget", "--session", "third", "--yes"]).ok();
    assert_eq!(home.files_holding("quince"), NOWHERE);
}

#[test]
fn scrub_reaches_every_read_of_a_shared_output() {
    let home = Home::started();
    for session in ["a", "b", "c"] {
        home.post_event(&read(session, "the key is acme9walnut4711quince"));
    }
    home.write_config("privacy.patterns = ['acme9[a-z0-9]{16}']");
    home.pitcrew(&["scrub", "--yes"]).ok();
    let all = contents(&home);
    assert!(all[0].as_str().unwrap().starts_with("the key is ["), "{all:?}");
    assert_eq!(all, vec![all[0].clone(); 3]);
    assert_eq!(home.files_holding_in_any_case("walnut4711"), NOWHERE);
    assert_eq!(number(&home, "SELECT count(*) FROM outputs WHERE length(output) > 0"), 1);
}

#[test]
fn shared_outputs_follow_a_plain_list_through_reads_deletions_and_prunes() {
    let (home, mut dice) = (Home::started(), Dice::new(1, 0));
    // Each call's id, and its content unless that was pruned.
    let mut model: Vec<(i64, Value)> = Vec::new();
    for step in 0..120 {
        let at = dice.within(0..model.len().max(1));
        match dice.within(0..5) {
            0 if !model.is_empty() => {
                home.sql(&format!("DELETE FROM items WHERE id = {}", model.remove(at).0));
            }
            1 if !model.is_empty() => {
                home.sql(&format!("DELETE FROM outputs WHERE item <= {}", model[at / 2].0));
                model[..=at / 2].iter_mut().for_each(|it| it.1 = Value::Null);
            }
            _ => {
                let text = noise(dice.within(0..3), 300);
                home.post_event(&read(["a", "b"][step % 2], &text));
                model.push((number(&home, "SELECT max(id) FROM items"), json!(text)));
            }
        }
        let wanted = Vec::from_iter(model.iter().map(|it| it.1.clone()));
        assert_eq!(contents(&home), wanted, "at step {step}");
        let distinct =
            std::collections::HashSet::<_>::from_iter(wanted.iter().flat_map(Value::as_str));
        let held = number(&home, "SELECT count(*) FROM outputs WHERE length(output) > 0");
        assert_eq!(held as usize, distinct.len(), "at step {step}");
    }
}

#[test]
fn a_turns_calls_share_its_id_and_folder_which_go_with_the_last_of_them() {
    let home = Home::started();
    let folders = ["/home/dev/shop", "/home/dev/shop/medlar"];
    for step in 0..6 {
        let place = json!({"cwd": folders[step % 2], "prompt_id": "turn"});
        home.post_event(&bash("s", ["ls", "make quince"][step % 2], "").with(place));
    }
    let calls = home.items("/api/observations");
    assert!(calls.iter().map(|it| &it["cwd"]).eq(folders.iter().cycle().take(6)));
    assert_eq!(number(&home, "SELECT count(*) FROM call_places"), 2);
    home.pitcrew(&["forget", "--matching", "quince", "--yes"]).ok();
    assert_eq!(home.files_holding("medlar"), NOWHERE);
    assert_eq!(home.items("/api/observations")[0]["cwd"], folders[0]);
}

#[test]
fn forget_takes_the_folder_of_a_call_that_was_pruned_before() {
    let home = Home::started();
    home.post_event(&bash("s", "ls", "").with(json!({"cwd": "/home/dev/shop"})));
    home.post_event(&bash("s", "ls", "").with(json!({"cwd": "/home/dev/shop/medlar"})));
    for seed in 0..60 {
        home.post_event(
            &bash("s", &noise(seed, 50_000), "").with(json!({"cwd": "/home/dev/shop"})),
        );
    }
    home.write_config("retention.max_size = '1 MB'");
    home.pitcrew(&["prune", "--yes"]).ok();
    assert!(number(&home, "SELECT min(id) FROM items") > 2);
    home.pitcrew(&["forget", "--matching", "medlar", "--yes"]).ok();
    assert_eq!(home.files_holding("medlar"), NOWHERE);
}

/// A stopped home with 600 calls as an older version stored them, and no job yet.
fn older_record() -> Home {
    let home = Home::started();
    home.post_event(&prompt("s", "Keep notes"));
    home.pitcrew(&["daemon", "stop"]).ok();
    let db = home.sql("BEGIN");
    let alone = |value: &Value| zstd::bulk::compress(value.to_string().as_bytes(), 1).unwrap();
    for id in 2..602 {
        let (kind, call) = match id % 2 {
            0 => ("file_write", write("s", &format!("draft{id} {}", noise(id, 2000)))),
            _ => ("file_read", read("s", &noise(id % 7, 2000))),
        };
        db.execute(
            "INSERT INTO items (id, session, time, kind, prompt_id, tool, tool_type, file_path, cwd, input)
             VALUES (?1, 1, unixepoch() * 1000 + ?1, 'tool', 'turn', ?, ?, '/home/dev/shop/notes.txt', '/home/dev/shop', ?)",
            params![id as i64, call["tool_name"].as_str(), kind, alone(&call["tool_input"])],
        )
        .unwrap();
        let sql =
            "INSERT INTO outputs (item, time, output) SELECT id, time, ? FROM items WHERE id = ?";
        db.execute(sql, params![alone(&call["tool_response"]), id as i64]).unwrap();
    }
    db.execute_batch("COMMIT").unwrap();
    home
}

const QUEUE_REPACK: &str =
    "INSERT INTO jobs (kind, subject, due_at, changed_at) VALUES ('repack', '', 0, 0)";
const OLD_CALLS: &str = "SELECT count(*) FROM items WHERE kind = 'tool' AND place IS NULL";

#[test]
fn an_older_record_shrinks_through_an_interruption_and_reads_the_same_throughout() {
    let home = older_record();
    let state = || {
        let hits = home.pitcrew(&["search", "--json", "draft44"]).json()["items"].take();
        assert_eq!(hits.as_array().unwrap().len(), 1);
        (home.items("/api/observations?limit=1000"), hits)
    };
    let size_when_stopped = || {
        home.pitcrew(&["daemon", "stop"]).ok();
        fs::metadata(home.paths.database()).unwrap().len()
    };
    let (before, size_before) = (state(), size_when_stopped());

    home.sql(QUEUE_REPACK);
    home.sql(
        "CREATE TRIGGER halfway BEFORE UPDATE ON items WHEN new.id = 300 BEGIN SELECT raise(FAIL, 'stop'); END",
    );
    home.settle();
    let has_failed = || number(&home, "SELECT count(error) FROM jobs WHERE kind = 'repack'") > 0;
    eventually("the job stops", || has_failed().then_some(()));
    assert!((301..400).contains(&number(&home, OLD_CALLS)));
    assert_eq!(number(&home, "SELECT count(*) FROM search_stale"), 0, "nothing is indexed again");
    assert_eq!(state(), before);

    home.pitcrew(&["daemon", "stop"]).ok();
    home.sql("DROP TRIGGER halfway; UPDATE jobs SET state = 'running' WHERE kind = 'repack'");
    home.settle();
    home.finish_jobs();
    assert_eq!((number(&home, OLD_CALLS), state()), (0, before));
    let size = size_when_stopped();
    assert!(size + 600_000 < size_before, "{size_before} bytes became {size}");
}

#[test]
fn the_file_is_not_written_anew_while_hooks_are_coming() {
    let home = older_record();
    home.post_event(&prompt("s", "Go on"));
    home.sql(QUEUE_REPACK);
    // This wakes the jobs.
    home.post_event(&start("other"));
    let put_off = "SELECT count(*) FROM jobs WHERE kind = 'shrink' AND due_at > changed_at + 60000";
    eventually("it is put off", || {
        home.post_event(&bash("s", "ls", ""));
        (number(&home, put_off) == 1).then_some(())
    });
    assert_eq!(number(&home, OLD_CALLS), 0);
}
