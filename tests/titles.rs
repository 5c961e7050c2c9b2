//! Terminal titles and the status line, and setting them up.

use std::fs;
use std::os::unix::process::CommandExt;

use serde_json::{Value, json};

use crate::harness::events::*;
use crate::harness::{HOOK, Home, eventually, run};

fn title(reply: &Value) -> Option<&str> {
    reply["terminalSequence"].as_str()?.strip_prefix("\x1b]0;")?.split('\x07').next()
}

fn todos(session: &str, active: &str) -> Value {
    let list = [("Plan", "completed"), (active, "in_progress"), ("Ship", "pending")];
    let list = list.map(|(content, status)| json!({"content": content, "status": status}));
    tool(session, "TodoWrite", json!({"todos": list}), json!({}))
}

#[test]
fn a_title_follows_the_session() {
    let home = Home::started();
    assert_eq!(title(&home.post_event(&start("off"))), None);
    home.post_event(&end("off"));
    home.write_config("inbox.titles = true");
    let request = event(
        "PermissionRequest",
        "s",
        json!({"tool_name": "Bash", "tool_input": {"command": "make"}}),
    );
    let of_agent = |event: Value| event.with(json!({"agent_id": "a"}));
    let excluded = |event: Value| event.env("VIBELEARN_EXCLUDED_PROJECTS", "shop");
    for (event, expected) in [
        (start("s"), Some("Claude Ready")),
        (prompt("s", "go"), Some("Claude: working • shop")),
        (
            tool("s", "Edit", json!({"file_path": "/a/main.rs"}), json!({})),
            Some("Claude: Edit main.rs • shop"),
        ),
        (tool("s", "Skill", json!({"skill": "greet"}), json!({})), Some("Claude: greet • shop")),
        (bash("s", "ls", "").with(json!({"agent_id": "a"})), None),
        (bash("headless", "ls", "").env("CLAUDE_CODE_SESSION_ATTENDED", "0"), None),
        (of_agent(request.clone()), Some("🔴 Blocked: run `make` • shop")),
        (of_agent(bash("s", "make", "")), Some("Claude: working • shop")),
        (
            of_agent(request.clone()).with(json!({"tool_input": {"command": "rm x"}})),
            Some("🔴 Blocked: run `rm x` • shop"),
        ),
        (of_agent(event("SubagentStop", "s", json!({}))), Some("Claude: working • shop")),
        (request, Some("🔴 Blocked: run `make` • shop")),
        (bash("s", "in parallel", ""), Some("🔴 Blocked: run `make` • shop")),
        (bash("s", "make", ""), Some("Claude: Bash make • shop")),
        (todos("s", "Fix the cart"), Some("Claude: [2/3] Fix the cart • shop")),
        (bash("s", "ls", ""), Some("Claude: [2/3] Fix the cart • shop")),
        (stop("s", "ok"), Some("✅ Done • shop")),
        (stop("s", "Shall I push?"), Some("❓ Asks • shop")),
        (excluded(bash("x", "secret", "")), Some("Claude: working • shop")),
        (excluded(stop("x", "secret")), Some("✅ Done • shop")),
    ] {
        assert_eq!(title(&home.post_event(&event)), expected, "{event}");
    }
    home.post_event(&end("s"));
    let long = home.post_event(&bash("long", &"→".repeat(500), ""));
    assert_eq!(title(&long).unwrap(), format!("Claude: Bash {}… • shop", "→".repeat(54)));
}

#[test]
fn a_hook_with_no_terminal_sends_a_title_without_the_agents_control_characters() {
    let home = Home::started();
    home.write_config("inbox.titles = true");
    let mut hook = home.command(HOOK);
    // SAFETY: setsid is async-signal-safe.
    unsafe {
        hook.pre_exec(|| {
            libc::setsid();
            Ok(())
        })
    };
    let sequence = eventually("a reply in time", || {
        let event = todos("s", "a\x07b\x1b]0;x\x07\x1b[2Jc\u{9c}\r\nd");
        run(&mut hook, event.to_string().as_bytes()).reply()["terminalSequence"]
            .as_str()
            .map(String::from)
    });
    let title = "Claude: [2/3] abc d • shop";
    assert_eq!(sequence, format!("\x1b]0;{title}\x07\x1b]2;{title}\x07"));
}

#[test]
fn the_status_line_says_who_waits_and_when_the_next_break_is() {
    let home = Home::new();
    let line = |stdin: &str| {
        eventually("an answer in time", || {
            let said = run(home.command(HOOK).arg("statusline"), stdin.as_bytes()).ok();
            (!said.contains("does not answer")).then_some(said)
        })
    };
    assert_eq!((line(""), home.daemon_pid()), ("pitcrew is not running\n".into(), None));
    home.post_event(&start("own").with(json!({"cwd": "/own"})));
    assert_eq!(line(""), "nobody waits · micro break in 20 min\n");
    home.pitcrew(&["breaks", "off"]).ok();
    for (session, folder) in [("own", "/own"), ("a", "/#[fg=red]\x1b[2J"), ("b", "/b"), ("c", "/c")]
    {
        home.post_event(&stop(session, "ok").with(json!({"cwd": folder})));
    }
    home.post_event(&event("PermissionRequest", "d", json!({"tool_name": "Bash"})));
    assert_eq!(line(r#"{"session_id": "own"}"#), "🔴 blocked: shop · ✅ done: ♯[fg=red], b, +1\n");
    assert!(line("").contains("+2"));
}

#[test]
fn setup_adds_both_on_request_and_uninstall_puts_back_what_was_there() {
    let switch = "CLAUDE_CODE_DISABLE_TERMINAL_TITLE";
    let own_line = json!({"type": "command", "command": "pitcrew-hook statusline | cut -c1-40"});
    for before in [
        json!({}),
        json!({"env": {}}),
        json!({"env": {"A": "b", switch: "0"}}),
        json!({"env": {switch: "1"}, "statusLine": own_line}),
    ] {
        let home = Home::new();
        let file = home.write(".claude/settings.json", format!("{before:#}\n"));
        let titles_are_on = || home.pitcrew(&["config", "get", "inbox.titles"]).json() == true;
        home.pitcrew(&["setup", "--titles", "--statusline", "--dry-run"]).ok();
        assert!(!titles_are_on());
        let said = home.pitcrew(&["setup", "--titles", "--statusline"]).ok();
        home.pitcrew(&["setup"]).ok();
        let after: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        assert!(titles_are_on() && after["env"][switch] == "1");
        if before.get("statusLine").is_some() {
            assert!(after["statusLine"] == own_line && said.contains("Kept your own status line"));
        } else {
            let command = after["statusLine"]["command"].as_str().unwrap();
            assert_eq!(shlex::split(command).unwrap()[1], "statusline");
            assert_eq!(run(home.command("sh").args(["-c", command]), b"").ok().lines().count(), 1);
        }
        home.pitcrew(&["uninstall"]).ok();
        assert_eq!(fs::read_to_string(&file).unwrap(), format!("{before:#}\n"));
        assert!(!titles_are_on());
    }
}

#[test]
fn a_read_that_the_turns_end_overtook_changes_neither_state_nor_title() {
    let home = Home::started();
    home.write_config("inbox.titles = true");
    let state = || home.get("/api/sessions")["items"][0]["state"].take();
    let read_at = |seconds| {
        let read = tool("s", "Read", json!({"file_path": "/a/main.rs"}), json!({}));
        home.post_event(&read.with(json!({"pitcrew": {"is_async": true}})).at(seconds))
    };
    home.post_event(&prompt("s", "go").at(0.0));
    let done = home.post_event(&stop("s", "Read it.").at(1.0));
    assert_eq!((title(&read_at(1.1)), state()), (title(&done), json!("done")));
    // Another hook has made the turn go on.
    assert_eq!(
        (title(&read_at(9.0)), state()),
        (Some("Claude: Read main.rs • shop"), json!("working"))
    );
    home.post_event(&end("s").at(10.0));
    assert_eq!((title(&read_at(10.1)), state()), (None, json!("ended")));
}
