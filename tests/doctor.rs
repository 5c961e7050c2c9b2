//! `pitcrew doctor`: each fault is found, and its fix is named.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{self, HOOK, Home, PITCREW};
use crate::setup::{install_in, run, settings, settings_file, status, write};

struct Report(Value);

impl Report {
    fn of(home: &Home) -> Self {
        Self::from(&mut home.command(PITCREW))
    }

    /// Also holds every report to its rules: a fix for each fault, and an exit code that agrees.
    fn from(pitcrew: &mut Command) -> Self {
        let output = pitcrew.args(["doctor", "--json"]).output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        let checks = report["checks"].as_array().unwrap();
        let failed = checks.iter().any(|check| check["level"] == "fail");
        assert_eq!(report["ok"], !failed);
        assert_eq!(output.status.success(), !failed);
        for check in checks {
            let is_fault = check["level"] == "fail" || check["level"] == "warn";
            assert_eq!(check["fix"].is_string(), is_fault, "{check}");
        }
        Self(report)
    }

    #[track_caller]
    fn has(&self, level: &str, name: &str, words: &[&str]) {
        let found = self.0["checks"].as_array().unwrap().iter().any(|check| {
            let text = format!("{} {}", check["detail"], check["fix"]);
            check["level"] == level
                && check["check"] == name
                && words.iter().all(|word| text.contains(word))
        });
        assert!(found, "no {level} for {name} with {words:?} in {:#}", self.0);
    }

    #[track_caller]
    fn passes(&self) {
        assert_eq!(self.0["ok"], true, "{:#}", self.0);
    }
}

fn set_up() -> Home {
    let home = Home::with_claude();
    home.pitcrew(&["setup"]).ok();
    home
}

fn edit_settings(home: &Home, edit: impl FnOnce(&mut Value)) {
    let mut settings = settings(home);
    edit(&mut settings);
    write(&settings_file(home), settings.to_string());
}

#[test]
fn after_setup_every_check_passes_twice_running_and_leaves_no_session() {
    let home = set_up();
    for _ in 0..2 {
        let said = home.pitcrew(&["doctor"]).ok();
        assert!(said.contains("round trip"), "{said}");
        assert!(said.lines().all(|line| line.starts_with("ok ")), "{said}");
    }
    assert_eq!(home.get("/api/sessions")["items"], json!([]));
}

#[test]
fn before_setup_it_says_to_run_setup() {
    Report::of(&Home::with_claude()).has("fail", "hooks", &["pitcrew setup"]);
}

#[test]
fn a_daemon_that_is_down_is_reported_and_not_started() {
    let home = set_up();
    home.pitcrew(&["daemon", "stop"]).ok();
    home.hook(&json!({"hook_event_name": "Stop", "session_id": "s"}));
    let report = Report::of(&home);
    report.has("fail", "daemon", &["pitcrew daemon start"]);
    report.has("skip", "round trip", &[]);
    report.has("warn", "spool", &["1 event waiting"]);
    assert_eq!(status(&home)["running"], false);
}

#[test]
fn a_missing_hook_is_named_and_setup_mends_it() {
    let home = set_up();
    edit_settings(&home, |settings| settings["hooks"]["Interrupt"] = json!([]));
    Report::of(&home).has("fail", "hooks", &["Interrupt", "pitcrew setup"]);
    home.pitcrew(&["setup"]).ok();
    Report::of(&home).passes();
}

#[test]
fn one_hook_after_every_tool_will_do_until_setup_splits_it() {
    let home = Home::with_claude();
    home.pitcrew(&["setup"]).ok();
    let wanted = settings(&home);
    let as_it_was = json!([{"hooks": wanted["hooks"]["PostToolUse"][1]["hooks"]}]);
    edit_settings(&home, |settings| settings["hooks"]["PostToolUse"] = as_it_was);
    Report::of(&home).has("ok", "hooks", &["all 15"]);
    home.pitcrew(&["setup"]).ok();
    assert_eq!(settings(&home), wanted);
}

#[test]
fn disabled_hooks_are_a_failure() {
    let home = set_up();
    edit_settings(&home, |settings| settings["disableAllHooks"] = json!(true));
    Report::of(&home).has("fail", "hooks", &["disableAllHooks"]);
}

#[test]
fn invalid_settings_are_reported_with_their_place() {
    let home = Home::with_claude();
    write(&settings_file(&home), "{\n  model\n}");
    Report::of(&home).has("fail", "hooks", &["line 2 column 3", "settings.json"]);
}

#[test]
fn the_registered_client_is_the_one_that_is_tried() {
    let home = Home::with_claude();
    let bin = install_in(&home, "bin");
    let client = bin.join("pitcrew-hook");
    run(&home, &bin.join("pitcrew"), &["setup"]);
    Report::of(&home).has("warn", "client", &["another install"]);

    fs::set_permissions(&client, Permissions::from_mode(0o644)).unwrap();
    Report::of(&home).has("fail", "client", &["not executable", "chmod"]);

    fs::remove_file(&client).unwrap();
    Report::of(&home).has("fail", "client", &["does not exist", "pitcrew setup"]);

    let deaf = home.root.join("deaf");
    write(&deaf, "#!/bin/sh\nexit 0\n");
    fs::set_permissions(&deaf, Permissions::from_mode(0o755)).unwrap();
    run(&home, Path::new("/bin/cp"), &[deaf.to_str().unwrap(), client.to_str().unwrap()]);
    Report::of(&home).has("fail", "round trip", &["was not stored"]);
}

#[test]
fn with_only_the_plugin_the_client_must_be_on_path() {
    let home = Home::with_claude();
    write(&settings_file(&home), r#"{"enabledPlugins": {"pitcrew@pitcrew": true}}"#);
    home.pitcrew(&["daemon", "start"]).ok();
    let program = Path::new(PITCREW);
    let with_path = |folder: &Path| Report::from(home.command(program).env("PATH", folder));

    with_path(&home.root).has("fail", "client", &["not on PATH"]);
    let report = with_path(program.parent().unwrap());
    report.has("ok", "round trip", &[]);
    report.passes();

    home.pitcrew(&["setup"]).ok();
    Report::of(&home).has("warn", "hooks", &["twice", "claude plugin uninstall pitcrew@pitcrew"]);
}

#[test]
fn a_bad_config_value_is_reported_with_its_key_and_line() {
    let home = Home::with_claude();
    home.write_config("[server]\n\nport = \"high\"\n");
    Report::of(&home).has("fail", "config", &["server.port", "line 3", "config.toml"]);
}

#[test]
fn a_taken_port_is_a_failure_though_events_get_through() {
    let home = Home::with_claude();
    let squatter = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = squatter.local_addr().unwrap().port().to_string();
    let mut setup = home.command(PITCREW);
    harness::run(setup.arg("setup").env("PITCREW_PORT", &port), b"").ok();
    let report = Report::of(&home);
    report.has("fail", "daemon", &[&port]);
    report.has("ok", "round trip", &[]);
}

#[test]
fn data_that_others_can_read_is_a_failure_which_its_fix_mends() {
    let home = set_up();
    fs::set_permissions(&home.paths.data_dir, Permissions::from_mode(0o755)).unwrap();
    let report = Report::of(&home);
    report.has("fail", "file modes", &["0755"]);

    let mut checks = report.0["checks"].as_array().unwrap().iter();
    let fix = checks.find_map(|check| check["fix"].as_str()).unwrap();
    run(&home, Path::new("/bin/sh"), &["-c", fix.split('`').nth(1).unwrap()]);
    Report::of(&home).passes();
}

#[test]
fn only_recent_hook_errors_are_a_warning() {
    let home = set_up();
    write(&home.paths.hook_errors(), "2020-01-01T00:00:00Z long ago\n");
    Report::of(&home).has("ok", "hook errors", &[]);

    // With nothing on its stdin.
    run(&home, Path::new(HOOK), &[]);
    let report = Report::of(&home);
    report.has("warn", "hook errors", &["1 error in", "hook-errors.log"]);
    report.passes();
}
