//! `pitcrew setup` and `pitcrew uninstall`, on settings as people keep them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{self, HOOK, Home, PITCREW};

const USERS_SETTINGS: &str = r#"{
  "zebra": 1.50,
  "permissions": { "allow": ["Bash(ls:*)"] },
  "hooks": {
    "SessionStart": [
      { "hooks": [{ "type": "command", "command": "echo hello" }] }
    ]
  },
  "apple": "caf\u00e9"
}
"#;

pub fn settings_file(home: &Home) -> PathBuf {
    home.root.join(".claude/settings.json")
}

pub fn settings(home: &Home) -> Value {
    serde_json::from_str(read(&settings_file(home)).trim_start_matches('\u{feff}')).unwrap()
}

pub fn write(path: &Path, text: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Copies both programs to a folder in `home`, and returns the folder.
pub fn install_in(home: &Home, folder: &str) -> PathBuf {
    let folder = home.root.join(folder);
    fs::create_dir_all(&folder).unwrap();
    // By another process: a descriptor open for writing in this one would leak into the children
    // of parallel tests, and make the copy "busy".
    let programs = [PITCREW, HOOK];
    assert!(home.command("/bin/cp").args(programs).arg(&folder).status().unwrap().success());
    folder
}

/// Runs a program that must succeed, and returns what it printed.
pub fn run(home: &Home, program: &Path, args: &[&str]) -> String {
    harness::run(home.command(program).args(args), b"").ok()
}

pub fn status(home: &Home) -> Value {
    serde_json::from_str(&home.pitcrew(&["status", "--json"]).stdout).unwrap()
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

fn health_command(home: &Home) -> PathBuf {
    home.root.join(".claude/commands/pitcrew/health.md")
}

/// Each handler that runs our client, with its event.
fn our_hooks(settings: &Value) -> Vec<(String, Value)> {
    let mut found = Vec::new();
    for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
        for group in groups.as_array().unwrap() {
            let handlers = group["hooks"].as_array().unwrap().iter();
            let ours = handlers.filter(|handler| {
                handler["args"].is_array()
                    && handler["command"].as_str().unwrap().ends_with("pitcrew-hook")
            });
            found.extend(ours.map(|handler| (event.clone(), handler.clone())));
        }
    }
    found
}

fn plugin_hooks() -> Value {
    serde_json::from_str(include_str!("../hooks/hooks.json")).unwrap()
}

#[test]
fn setup_registers_the_plugins_hooks_by_absolute_path_and_starts_the_daemon() {
    let home = Home::with_claude();
    let said = home.pitcrew(&["setup"]).ok();

    let client = fs::canonicalize(HOOK).unwrap();
    let mut expected = plugin_hooks();
    for groups in expected["hooks"].as_object_mut().unwrap().values_mut() {
        for group in groups.as_array_mut().unwrap() {
            group["hooks"][0]["command"] = json!(client);
        }
    }
    assert_eq!(read(&settings_file(&home)), format!("{expected:#}\n"));
    assert!(said.contains("Added 16 hooks") && said.contains("Added /pitcrew:health"), "{said}");
    assert_eq!(status(&home)["running"], true);
}

#[test]
fn every_timeout_outlasts_the_clients_own_limit() {
    let hooks = our_hooks(&plugin_hooks());
    assert_eq!(hooks.len(), 16);
    for (event, handler) in hooks {
        let limit = if event == "SessionStart" { 20 } else { 5 };
        assert!(handler["timeout"].as_u64().unwrap() > limit, "{event}");
    }
}

#[test]
fn the_plugin_has_the_packages_version() {
    let manifest = include_str!("../hooks/.claude-plugin/plugin.json");
    let manifest: Value = serde_json::from_str(manifest).unwrap();
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn other_peoples_hooks_and_a_symlink_survive_two_installs_and_an_uninstall() {
    let home = Home::with_claude();
    let target = home.root.join("dotfiles/claude.json");
    write(&target, USERS_SETTINGS);
    fs::set_permissions(&target, fs::Permissions::from_mode(0o664)).unwrap();
    fs::create_dir_all(home.root.join(".claude")).unwrap();
    symlink("../dotfiles/claude.json", settings_file(&home)).unwrap();

    home.pitcrew(&["setup"]).ok();
    let once = read(&target);
    assert!(home.pitcrew(&["setup"]).ok().contains("up to date"));
    assert_eq!(read(&target), once);
    let merged = settings(&home);
    assert_eq!(our_hooks(&merged).len(), 16);
    assert_eq!(merged["hooks"]["SessionStart"][0]["hooks"][0]["command"], "echo hello");
    let keys: Vec<_> = merged.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["zebra", "permissions", "hooks", "apple"]);

    home.pitcrew(&["uninstall"]).ok();
    assert_eq!(read(&target), USERS_SETTINGS);
    assert!(settings_file(&home).is_symlink());
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o664);
    assert!(!health_command(&home).parent().unwrap().exists());
}

#[test]
fn uninstall_gives_back_every_byte_however_the_file_was_saved() {
    let cases = [
        format!("\u{feff}{USERS_SETTINGS}"),
        USERS_SETTINGS.replace('\n', "\r\n"),
        USERS_SETTINGS.replace("  ", "\t"),
        USERS_SETTINGS.replace("  ", "    "),
        USERS_SETTINGS.trim_end().to_owned(),
        USERS_SETTINGS.replace([' ', '\n'], ""),
        String::new(),
        " \r\n".into(),
        "{ }".into(),
        r#"{"hooks": {}}"#.into(),
        "{\"hooks\": {\"Stop\": [\n], \"Setup\": [], \"PreCompact\": [{\"hooks\": []}]}}".into(),
        r#"{"id": 123456789012345678901234567890, "small": 1E-7}"#.into(),
        r#"{"hooks": {"Stop": []}, "hooks": {"Setup": []}}"#.into(),
    ];
    let home = Home::with_claude();
    for original in cases {
        write(&settings_file(&home), &original);
        home.pitcrew(&["setup"]).ok();
        home.pitcrew(&["setup"]).ok();
        assert_eq!(our_hooks(&settings(&home)).len(), 16, "{original:?}");
        home.pitcrew(&["uninstall"]).ok();
        assert_eq!(read(&settings_file(&home)), original);
    }
}

#[test]
fn new_lines_follow_the_files_indentation_and_line_endings() {
    let home = Home::with_claude();
    write(&settings_file(&home), "{\r\n\t\"model\": \"opus\"\r\n}\r\n");
    home.pitcrew(&["setup"]).ok();
    let expected = format!("{:#}\n", settings(&home)).replace("  ", "\t").replace('\n', "\r\n");
    assert_eq!(read(&settings_file(&home)), expected);
}

#[test]
fn a_file_that_setup_made_goes_again_unless_the_user_added_to_it() {
    let home = Home::with_claude();
    home.pitcrew(&["setup"]).ok();
    home.pitcrew(&["uninstall"]).ok();
    assert!(!settings_file(&home).exists());

    home.pitcrew(&["setup"]).ok();
    let mut edited = settings(&home);
    edited["model"] = json!("opus");
    write(&settings_file(&home), edited.to_string());
    home.pitcrew(&["uninstall"]).ok();
    assert_eq!(read(&settings_file(&home)), r#"{"model":"opus"}"#);
}

#[test]
fn a_dangling_symlink_is_written_through_and_kept() {
    let home = Home::with_claude();
    let target = home.root.join("dotfiles/claude.json");
    fs::create_dir_all(home.root.join(".claude")).unwrap();
    symlink(&target, settings_file(&home)).unwrap();

    home.pitcrew(&["setup"]).ok();
    assert!(read(&target).contains("pitcrew-hook"));
    home.pitcrew(&["uninstall"]).ok();
    assert_eq!(fs::read_link(settings_file(&home)).unwrap(), target);
    assert!(!target.exists());
}

#[test]
fn invalid_settings_change_nothing_and_say_where() {
    let cases: [(&[u8], &str); 7] = [
        (b"{\n  \"model\": \"opus\",\n}\n", "line 3 column 1"),
        (b"{\n  // mine\n  \"model\": \"opus\"\n}\n", "line 2 column 3"),
        (b"{}\n{}\n", "line 2 column 1"),
        (b"[]", "the top level must be an object"),
        (b"{\n\"hooks\": []}", "`hooks` must be an object at line 2"),
        (b"{\"hooks\": {\n\n\"Stop\": {}}}", "`hooks.Stop` must be a list at line 3"),
        (b"\xff\xfe{\0}\0", "UTF-8"),
    ];
    let home = Home::with_claude();
    for (text, complaint) in cases {
        write(&settings_file(&home), text);
        let run = home.pitcrew(&["setup"]);
        assert_eq!(run.code, 1, "{}", run.stdout);
        assert!(run.stderr.contains(complaint), "{}", run.stderr);
        assert!(run.stderr.contains("settings.json"), "{}", run.stderr);
        home.pitcrew(&["uninstall"]);
        assert_eq!(fs::read(settings_file(&home)).unwrap(), text);
        assert!(!health_command(&home).exists());
    }
    assert_eq!(status(&home)["running"], false);
}

#[test]
fn hooks_that_share_a_group_with_ours_or_wrap_our_client_are_the_users() {
    let home = Home::with_claude();
    let ours = json!({"type": "command", "command": "/old/pitcrew-hook", "args": []});
    let theirs = json!({"type": "command", "command": "tee log | /old/pitcrew-hook"});
    let before = json!({"hooks": {
        "Stop": [{"hooks": [ours, theirs]}, {"hooks": [ours]}],
        "PreToolUse": [{"matcher": "Edit", "hooks": [theirs, ours]}],
        "SubagentStop": [{"hooks": [ours]}],
    }});
    write(&settings_file(&home), before.to_string());

    home.pitcrew(&["setup"]).ok();
    let merged = settings(&home);
    assert_eq!(our_hooks(&merged).len(), 16);
    assert_eq!(merged["hooks"]["PreToolUse"][1]["matcher"], "Bash|Monitor");

    home.pitcrew(&["uninstall"]).ok();
    let after = json!({"hooks": {
        "Stop": [{"hooks": [theirs]}],
        "PreToolUse": [{"matcher": "Edit", "hooks": [theirs]}],
    }});
    assert_eq!(settings(&home), after);
}

#[test]
fn an_install_that_moved_is_updated_in_place() {
    let home = Home::with_claude();
    write(&settings_file(&home), USERS_SETTINGS);
    let old = install_in(&home, "old");
    run(&home, &old.join("pitcrew"), &["setup"]);
    let before = read(&settings_file(&home));
    let new = old.with_file_name("new");
    fs::rename(&old, &new).unwrap();

    let said = run(&home, &new.join("pitcrew"), &["setup"]);
    assert!(said.contains("Updated 16 hooks") && said.contains("Updated /pitcrew:"), "{said}");
    assert_eq!(read(&settings_file(&home)), before.replace("/old/pitcrew", "/new/pitcrew"));
    home.pitcrew(&["uninstall"]).ok();
    assert_eq!(read(&settings_file(&home)), USERS_SETTINGS);
}

#[test]
fn every_written_command_works_from_a_path_with_spaces_quotes_and_dollars() {
    let home = Home::with_claude();
    let bin = install_in(&home, "Jo O'Neil/$work dir/bin");
    run(&home, &bin.join("pitcrew"), &["setup"]);

    let hooks = our_hooks(&settings(&home));
    assert_eq!(hooks.len(), 16);
    for (event, handler) in hooks {
        // With `args`, Claude Code runs the command as it stands, without a shell.
        let mut command = home.command(handler["command"].as_str().unwrap());
        command.args(handler["args"].as_array().unwrap().iter().flat_map(Value::as_str));
        let payload = json!({"hook_event_name": event, "session_id": "s", "cwd": home.root});
        harness::run(&mut command, payload.to_string().as_bytes()).reply();
    }
    assert_eq!(home.get("/api/sessions")["items"][0]["id"], "s");

    let command = read(&health_command(&home));
    let inline = command.split_once("!`").unwrap().1.split_once('`').unwrap().0;
    let card = run(&home, Path::new("/bin/sh"), &["-c", inline]);
    assert_eq!(card, home.pitcrew(&["breaks", "guide"]).ok());
    let rule = json!([format!("Bash({inline})")]);
    assert!(command.contains(&format!("allowed-tools: {rule}")), "{command}");

    home.pitcrew(&["uninstall"]).ok();
    assert!(!settings_file(&home).exists() && !health_command(&home).exists());
}

#[test]
fn a_users_own_slash_command_is_neither_overwritten_nor_removed() {
    let home = Home::with_claude();
    write(&health_command(&home), "My own card.\n");
    assert!(home.pitcrew(&["setup"]).ok().contains("Kept your own"));
    home.pitcrew(&["uninstall"]).ok();
    assert_eq!(read(&health_command(&home)), "My own card.\n");
}

#[test]
fn a_dry_run_names_the_changes_and_makes_none() {
    let home = Home::with_claude();
    let report = home.pitcrew(&["setup", "--dry-run", "--json"]).json();
    let hooks = json!({"action": "add", "what": "16 hooks", "path": settings_file(&home)});
    assert_eq!(report["changes"][0], hooks);
    assert_eq!(fs::read_dir(home.root.join(".claude")).unwrap().count(), 0);
    assert_eq!(status(&home)["running"], false);

    home.pitcrew(&["setup"]).ok();
    assert!(home.pitcrew(&["uninstall", "--dry-run"]).ok().contains("Would remove 16 hooks"));
    assert_eq!(our_hooks(&settings(&home)).len(), 16);
    assert_eq!(status(&home)["running"], true);
}

#[test]
fn setup_follows_claude_config_dir() {
    let home = Home::new();
    let folder = home.root.join("work-profile");
    let mut command = home.command(PITCREW);
    harness::run(command.arg("setup").env("CLAUDE_CONFIG_DIR", &folder), b"").ok();
    assert!(read(&folder.join("settings.json")).contains("pitcrew-hook"));
    assert!(folder.join("commands/pitcrew/health.md").exists());
    assert!(!home.root.join(".claude").exists());
}

#[test]
fn setup_refuses_to_register_a_client_that_is_not_there() {
    let home = Home::with_claude();
    let bin = install_in(&home, "bin");
    fs::remove_file(bin.join("pitcrew-hook")).unwrap();
    let output = home.command(bin.join("pitcrew")).arg("setup").output().unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("pitcrew-hook is missing"));
    assert!(!settings_file(&home).exists());
}

#[test]
fn uninstall_stops_the_daemon_and_keeps_the_data() {
    let home = Home::with_claude();
    home.pitcrew(&["setup"]).ok();
    home.hook(&json!({"hook_event_name": "SessionStart", "session_id": "s", "cwd": home.root}));
    home.pitcrew(&["uninstall"]).ok();
    assert_eq!(status(&home)["running"], false);

    home.pitcrew(&["setup"]).ok();
    assert_eq!(home.get("/api/sessions")["items"][0]["id"], "s");
}
