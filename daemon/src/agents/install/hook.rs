//! One hook of an agent's settings, and how to tell that it is ours.

use std::path::Path;

use serde_json::{Value, json};

/// The hook client's file name.
pub(crate) const CLIENT: &str = "pitcrew-hook";

/// A handler, and when the agent runs it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Hook {
    pub event: String,
    /// The matcher, or `None` if it means all tools, however that is spelt.
    pub matcher: Option<String>,
    pub(in crate::agents) handler: Value,
}

impl Hook {
    pub(super) fn new(event: &str, matcher: Option<String>, handler: Value) -> Self {
        let matcher = matcher.filter(|matcher| !matches!(matcher.as_str(), "" | "*"));
        Self { event: event.to_owned(), matcher, handler }
    }

    /// A hook for an agent that runs every command in a shell. The handler gets `more` fields.
    pub(in crate::agents) fn in_shell(
        event: &str,
        matcher: Option<&str>,
        client: &str,
        agent: &str,
        more: Value,
    ) -> Self {
        let mut handler = json!({"type": "command", "command": shell_line(client, agent)});
        more.as_object()
            .into_iter()
            .flatten()
            .for_each(|(key, value)| handler[key] = value.clone());
        Self::new(event, matcher.map(String::from), handler)
    }

    pub(crate) fn program(&self) -> String {
        self.in_our_line().map_or_else(|| self.command().to_owned(), |(program, _)| program)
    }

    pub(crate) fn args(&self) -> Vec<String> {
        match self.in_our_line() {
            Some((_, agent)) => vec!["--agent".to_owned(), agent],
            None => serde_json::from_value(self.handler["args"].clone()).unwrap_or_default(),
        }
    }

    fn command(&self) -> &str {
        self.handler["command"].as_str().unwrap_or_default()
    }

    /// The program and the agent, if the command is a line that `setup` wrote.
    fn in_our_line(&self) -> Option<(String, String)> {
        let words = shlex::split(self.command())?;
        let (program, agent) = (words.get(2)?, words.get(7)?);
        (shell_line(program, agent) == self.command()).then(|| (program.clone(), agent.clone()))
    }

    /// Whether both run on the same occasions.
    pub(crate) fn same_trigger(&self, other: &Self) -> bool {
        self.event == other.event && self.matcher == other.matcher
    }

    /// Whether this one runs whenever the other would.
    pub(super) fn covers(&self, other: &Self) -> bool {
        self.same_trigger(other) || (self.event == other.event && self.matcher.is_none())
    }

    /// Goes by the program's name and not its folder, so that an install that moved is found.
    /// A shell line that does more than name the client is the user's own work.
    pub(super) fn is_ours(&self) -> bool {
        let is_shell_line = !self.handler["args"].is_array()
            && self.in_our_line().is_none()
            && self.command().contains(|c: char| c.is_whitespace() || ";&|<>`(".contains(c));
        !is_shell_line && Path::new(&self.program()).file_name().is_some_and(|name| name == CLIENT)
    }

    /// The entry of an event's list that holds just this hook.
    pub(in crate::agents) fn group(&self) -> Value {
        match &self.matcher {
            Some(matcher) => json!({ "matcher": matcher, "hooks": [self.handler] }),
            None => json!({ "hooks": [self.handler] }),
        }
    }
}

/// Gemini takes a shell's complaint about a missing program for a "no", so the line ends quietly
/// without one. `exec` leaves the agent as the client's parent.
///
/// It must never change: Codex would stop running the hooks until the user had reviewed them again.
fn shell_line(client: &str, agent: &str) -> String {
    let client = shell_word(client);
    format!("test -x {client} && exec {client} --agent {agent} 2>/dev/null; exit 0")
}

/// `text` as one word of a shell command.
pub(in crate::agents) fn shell_word(text: &str) -> String {
    // Claude Code and Gemini fill in variables even between quotes, so nothing may follow a `$`.
    format!("'{}'", text.replace('\'', r#"'"'"'"#).replace('$', "$''"))
}
