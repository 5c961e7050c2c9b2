//! A hook's event, reduced to what it means for its session's state.

use super::question;
use crate::event::{About, ActionKind, Event, Kind, Pane, Request, Runner};
use crate::privacy::Decision;
use crate::shared::private::MARK;
use crate::text::one_line;
use crate::time::Time;

pub(super) const FAILED: &str = "The turn ended in an error.";
const REPLY_LINES: usize = 3;
const LINE_CHARS: usize = 160;
/// Stands for the call when an MCP server asks for input, since the agent does not say which it is.
const ANY_MCP_CALL: i64 = 0;

pub(crate) struct HookSign {
    pub(super) time: Time,
    /// The daemon's clock.
    pub(super) clock: Time,
    pub(super) subagent: Option<String>,
    pub(super) pid: Option<i32>,
    pub(super) pane: Option<Pane>,
    pub(super) is_headless: bool,
    /// If false, as in a pause, the event moves only the turn on, and not the session's times.
    pub(crate) leaves_trace: bool,
    pub(crate) kind: HookKind,
}

pub(crate) enum HookKind {
    Start {
        compaction: bool,
    },
    End {
        reason: String,
    },
    Prompt {
        by_person: bool,
    },
    Request {
        call: i64,
        command: Option<String>,
        text: String,
        /// The event's key, and what it asks, unless it is only known that something is asked.
        asked: Option<(i64, Box<Request>)>,
    },
    /// The agent says, late and without details, that it needs permission.
    Reminder {
        text: String,
    },
    Result {
        /// The fingerprints of the requests that it settles.
        calls: Vec<i64>,
        /// Whether the record has the call, so that a late request can be checked against it.
        is_recorded: bool,
        /// Whether it shows that the turn goes on.
        is_work: bool,
        /// Whether the agent went on without waiting for this hook.
        may_be_late: bool,
    },
    /// The main thread or a subagent has stopped.
    Stop {
        failed: bool,
        held: bool,
        /// Whether subagents may still be at work.
        spares_subagents: bool,
        text: String,
        question: Option<(String, Vec<String>)>,
        running_shells: u32,
    },
    Interrupt,
    /// It shows only that the session is alive.
    Other,
}

impl HookSign {
    pub(crate) fn of(event: &Event, privacy: Decision, by_person: bool, clock: Time) -> HookSign {
        HookSign {
            time: event.time,
            clock,
            subagent: event.subagent.clone(),
            pid: event.pid,
            pane: event.pane.clone(),
            is_headless: event.runner == Runner::Headless,
            leaves_trace: true,
            kind: kind(event, privacy.stores_text(), by_person),
        }
    }
}

fn kind(event: &Event, shows_text: bool, by_person: bool) -> HookKind {
    let shown = |text: String| if shows_text { text } else { MARK.to_owned() };
    let asked = || event.request.clone().map(|it| (event.key(), it));
    let outlives_turn = event.agent.facts().work_outlives_turn;
    match &event.kind {
        &Kind::SessionStart { compaction } => HookKind::Start { compaction },
        Kind::SessionEnd { reason } => HookKind::End { reason: one_line(reason, 40) },
        Kind::Prompt { .. } => HookKind::Prompt { by_person },
        Kind::Tool(call) => {
            let is_mcp = matches!(call.action().kind, ActionKind::Mcp { .. });
            let calls = call.fingerprints.into_iter().chain(is_mcp.then_some(ANY_MCP_CALL));
            HookKind::Result {
                calls: calls.collect(),
                is_recorded: shows_text,
                is_work: !outlives_turn,
                may_be_late: event.is_async,
            }
        }
        Kind::BeforeCall { .. } if outlives_turn => HookKind::Result {
            calls: Vec::new(),
            is_recorded: true,
            is_work: true,
            may_be_late: false,
        },
        Kind::Request(call) if shows_text => HookKind::Request {
            call: call.fingerprints[0],
            command: call.action().command().map(|it| one_line(it, LINE_CHARS)),
            text: call.request(&event.cwd),
            asked: asked(),
        },
        Kind::Request(call) => HookKind::Request {
            call: call.fingerprints[0],
            command: None,
            text: "needs your permission".into(),
            asked: asked(),
        },
        Kind::Notification { text, about } => match about {
            About::Permission => HookKind::Reminder { text: shown(one_line(text, LINE_CHARS)) },
            About::InputWanted => {
                let text = Some(one_line(text, LINE_CHARS)).filter(|it| !it.is_empty());
                let text = text.unwrap_or("needs your input".into());
                HookKind::Request { call: ANY_MCP_CALL, command: None, text, asked: None }
            }
            About::InputGiven => HookKind::Result {
                calls: vec![ANY_MCP_CALL],
                is_recorded: true,
                is_work: true,
                may_be_late: false,
            },
            About::Other => HookKind::Other,
        },
        &Kind::Stop { failed, awaits_subagents, running_shells, ref reply, .. } => {
            let said = reply.as_deref().or(event.summary.as_deref()).map(first_lines);
            let fallback = if failed { FAILED } else { "Finished." };
            let text = shown(said.filter(|it| !it.is_empty()).unwrap_or(fallback.into()));
            let question =
                reply.as_deref().filter(|_| shows_text && !failed).and_then(question::closing);
            // A failure does not say whether subagents are still at work.
            let spares_subagents = awaits_subagents || failed || outlives_turn;
            HookKind::Stop {
                failed,
                held: awaits_subagents,
                spares_subagents,
                text,
                question,
                running_shells,
            }
        }
        Kind::SubagentStop if event.subagent.is_some() => HookKind::Stop {
            failed: false,
            held: false,
            spares_subagents: false,
            text: String::new(),
            question: None,
            running_shells: 0,
        },
        Kind::Interrupt => HookKind::Interrupt,
        _ => HookKind::Other,
    }
}

fn first_lines(reply: &str) -> String {
    let lines =
        reply.lines().map(|line| one_line(line, LINE_CHARS)).filter(|line| !line.is_empty());
    lines.take(REPLY_LINES).collect::<Vec<_>>().join("\n")
}
