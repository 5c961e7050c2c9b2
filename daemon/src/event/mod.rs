//! An event in our own terms, whichever agent sent it.

mod action;
mod agent;
mod call;
mod change;
mod limit;
mod prose;
mod readable;
mod reply;
mod request;
mod todos;
pub(crate) mod transcript;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) use self::action::{Action, ActionKind, ToolType, Writes};
pub(crate) use self::agent::{
    Adapter, Agent, CommandMark, Dialog, DialogEnd, Facts, Process, RawCall, TurnEnd,
};
pub(crate) use self::call::{Outcome, ToolCall};
pub(crate) use self::change::{ChangeKind, ChangedFile, Edit, FileChange, Hunk};
pub(crate) use self::limit::{LimitReading, LimitReport, LimitWindow};
pub(crate) use self::prose::{Exchange, Unwrapped};
pub(crate) use self::reply::{Reply, title_sequence};
pub(crate) use self::request::{Choice, Decision, Hidden, Question, Request, RequestKind};
pub(crate) use self::todos::{Todo, TodoChange, TodoStatus, Todos};
use crate::config::Overrides;
use crate::project::Checkout;
use crate::shared::envelope::Env;
use crate::shared::verdict::Verdict;
use crate::text::fingerprint;
use crate::time::Time;

/// The prefix of a subagent id that only names a type of subagent. All of that type share the id.
pub(crate) const SUBAGENT_TYPE: &str = "type:";

#[derive(Clone, Debug, Default)]
pub struct Event {
    pub id: String,
    pub time: Time,
    /// Equal for two events that say the same thing, whatever their ids and times. It is `None` if
    /// the caller chose the id.
    pub digest: Option<i64>,
    /// Whether the event may be sent again years later, so that its id must be remembered for good.
    pub is_lasting: bool,
    pub agent: Agent,
    pub session_id: String,
    /// Joins a prompt to its tool calls and its Stop.
    pub prompt_id: Option<String>,
    /// The id of the subagent inside the session that sent the event, if one did.
    pub subagent: Option<String>,
    pub runner: Runner,
    pub cwd: PathBuf,
    /// Where the session was started; `cwd` follows the agent around.
    pub start_dir: Option<PathBuf>,
    /// The work tree around `cwd`. Admission reads it from the disk.
    pub(crate) checkout: Option<Checkout>,
    /// The name that the session has in its agent, if the event gives one.
    pub session_name: Option<String>,
    pub transcript_path: Option<String>,
    /// The agent's process.
    pub pid: Option<i32>,
    pub pane: Option<Pane>,
    /// The settings that the session's environment changes.
    pub overrides: Overrides,
    /// A note on progress, which any event may carry.
    pub summary: Option<String>,
    /// Whether the hook that sent it is able to wait for the user's answer.
    pub can_wait: bool,
    /// Whether the agent has gone on without waiting for the hook. It then shows no title from the reply,
    /// and would give the model what is meant for the user.
    pub is_async: bool,
    /// What a [`Kind::Request`] asks. It is filled in once the call has been redacted.
    pub request: Option<Box<Request>>,
    /// Whether the event ends a turn because the model's provider refused it for a limit.
    pub hit_limit: bool,
    pub kind: Kind,
}

impl Event {
    /// A hash that stands for the session wherever its id must not be stored.
    pub fn session_key(&self) -> i64 {
        fingerprint([self.session_id.as_str()])
    }

    /// A hash of the event's id. A request is known by it for as long as its dialog is open.
    pub fn key(&self) -> i64 {
        fingerprint([self.id.as_str()])
    }

    /// Whether the event is a prompt that the agent gave itself. `by_person` is the engine's verdict,
    /// which is false for every prompt of a headless session.
    pub fn is_automatic(&self, by_person: bool) -> bool {
        let Kind::Prompt { source, .. } = &self.kind else { return false };
        match self.runner {
            Runner::Headless => matches!(source, Source::Machine | Source::Task { .. }),
            Runner::Interactive | Runner::Subagent => !by_person && *source != Source::Reported,
        }
    }

    /// A copy that says what happened, but holds nothing that was said, run or read.
    pub fn without_text(&self) -> Event {
        let request = self.request.as_ref().map(|it| Box::new(it.withheld()));
        let mut bare = Event { summary: None, session_name: None, request, ..self.clone() };
        match &mut bare.kind {
            Kind::Prompt { text, .. } | Kind::Notification { text, .. } => text.clear(),
            Kind::Tool(call) | Kind::Request(call) => call.drop_text(),
            Kind::Objection(objection) => {
                objection.call.drop_text();
                objection.verdict.reason.clear();
            }
            Kind::BeforeCall { writes, raw, doing, .. } => {
                (*raw, *doing) = (None, None);
                if let Writes::Files(_) = writes {
                    *writes = Writes::Anything
                }
            }
            Kind::Stop { reply, .. } => *reply = None,
            Kind::SessionStart { .. }
            | Kind::SessionEnd { .. }
            | Kind::Interrupt
            | Kind::SubagentStop
            | Kind::BeforeCompaction
            | Kind::Other => {}
        }
        bare
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Runner {
    /// A person sits at this session.
    #[default]
    Interactive,
    Headless,
    Subagent,
}

#[derive(Clone, Debug, Default)]
pub enum Kind {
    SessionStart {
        compaction: bool,
    },
    Prompt {
        text: String,
        source: Source,
        truncated: bool,
    },
    /// A call that is about to run, and that the guard has nothing against. It is never stored.
    BeforeCall {
        use_id: Option<String>,
        is_command: bool,
        writes: Writes,
        /// The call as it came. Admission takes it away, and fills in `doing`.
        raw: Option<Box<ToolCall>>,
        /// The tool with its command or file, redacted.
        doing: Option<String>,
    },
    /// A finished tool call.
    Tool(Box<ToolCall>),
    Objection(Box<Objection>),
    Stop {
        failed: bool,
        reply: Option<String>,
        truncated: bool,
        /// Fingerprints of the prompts that the agent has scheduled for itself, if it listed them.
        wakeups: Option<Vec<i64>>,
        /// A background subagent is still at work, and will wake the session.
        awaits_subagents: bool,
        /// How many shell commands still run in the background.
        running_shells: u32,
    },
    SessionEnd {
        reason: String,
    },
    /// A call that waits for the user's permission, or for their answer.
    Request(Box<ToolCall>),
    Notification {
        text: String,
        about: About,
    },
    /// The turn is over, and no Stop will come.
    Interrupt,
    SubagentStop,
    BeforeCompaction,
    #[default]
    Other,
}

impl Kind {
    pub(crate) fn before(call: ToolCall) -> Kind {
        let (is_command, writes) = (call.action().command().is_some(), call.action().writes());
        let (use_id, raw) = (call.use_id.clone(), Some(Box::new(call)));
        Kind::BeforeCall { use_id, is_command, writes, raw, doing: None }
    }

    /// A stop that says nothing of any work in the background.
    pub(crate) fn stop(reply: Option<String>, failed: bool) -> Kind {
        Kind::Stop {
            failed,
            reply,
            truncated: false,
            wakeups: None,
            awaits_subagents: false,
            running_shells: 0,
        }
    }
}

/// What a notification is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum About {
    Permission,
    /// An MCP server asks the user for input.
    InputWanted,
    InputGiven,
    Other,
}

/// A shell command that has not run yet, and what the guard had against it.
#[derive(Clone, Debug)]
pub struct Objection {
    pub call: ToolCall,
    pub verdict: Verdict,
}

/// Who wrote a prompt, as far as the prompt itself shows.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Person,
    Machine,
    /// A script reports what was asked in a session of its own.
    Reported,
    /// A background task reports back. These are the ids of the tool calls that started it.
    Task {
        started_by: Vec<String>,
    },
    /// A person, unless the session scheduled a prompt with this fingerprint.
    Unknown {
        fingerprint: i64,
    },
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize, ToSchema)]
pub struct Pane {
    /// The path of the tmux server's socket.
    pub socket: String,
    /// Such as `%3`.
    pub pane: String,
}

impl Pane {
    /// The tmux pane that a process with these variables runs in.
    pub fn of(env: &Env) -> Option<Pane> {
        // `TMUX` holds the socket's path, the server's pid and the session's number.
        let socket = env.get("TMUX")?.rsplitn(3, ',').last().filter(|it| it.starts_with('/'))?;
        let pane = env.get("TMUX_PANE")?;
        pane.strip_prefix('%')?.parse::<u32>().ok()?;
        Some(Pane { socket: socket.to_owned(), pane: pane.clone() })
    }
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum MessageKind {
    Prompt,
    Reply,
    /// What the agent's program said, or what the user ran without asking the model.
    System,
    Summary,
    /// A notification, or a note on progress.
    Note,
}

crate::by_name::stored_by_name!(MessageKind);

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize, ToSchema)]
pub(crate) struct Tokens {
    pub input: i64,
    pub output: i64,
    pub cache_read: i64,
    pub cache_creation: i64,
}

/// What decides a response's price, besides its model and its [`Tokens`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Billing {
    /// The part of `cache_creation` that is kept for an hour.
    pub cache_creation_1h: i64,
    pub fast: bool,
}

impl Tokens {
    /// All that was sent to the model, cached or not.
    pub(crate) fn sent(self) -> i64 {
        self.input + self.cache_read + self.cache_creation
    }
}
