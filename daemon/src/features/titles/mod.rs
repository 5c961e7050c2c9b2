//! Terminal titles: what each session is doing, and a mark when it waits.

mod painter;

use std::collections::BTreeMap;

use anyhow::Result;
use parking_lot::Mutex;

use self::painter::Screen;
use super::{Committed, Context, Feature, Observed, Output};
use crate::event::{ActionKind, Agent, Kind, Pane, Runner, TodoChange, Todos, ToolCall};
use crate::record::labels;
use crate::record::state::{Need, State, Wait};
use crate::text::one_line;

pub(crate) const FEATURE: Feature = Feature {
    on_event,
    // It stores nothing, so an excluded project gets titles too, without any of its text.
    sees_unrecorded: true,
    on_observed,
    threads: &[("titles", |_| painter::forever())],
    ..Feature::named("titles")
};

const ACTIVITY_CHARS: usize = 60;
const MAX_LISTS: usize = 64;

/// Each session's to-do list. After a restart, a title names the tool until the list is written again.
static TODOS: Mutex<BTreeMap<i64, Todos>> = Mutex::new(BTreeMap::new());

fn on_event(context: &Context, output: &mut Output) -> Result<()> {
    let event = context.event;
    let is_ours = context.config.inbox.titles && event.agent.facts().leaves_title;
    if !is_ours || !context.live || event.runner == Runner::Headless {
        return Ok(());
    }
    let (wait, ended_a_wait) =
        (context.transition.after.wait(), context.transition.ended_wait().is_some());
    let (agent, label) =
        (event.agent, &labels::of(context.db, context.session(), context.project)?);
    let waiting = |wait: &Wait| {
        of_wait(wait, if context.privacy.stores_session() { &wait.text } else { "" }, label)
    };
    let title = match (&event.kind, wait) {
        // A subagent gets no title of its own, but its dialog is the whole session's.
        (Kind::Request(_), Some(wait)) => waiting(wait),
        _ if event.runner == Runner::Subagent && !ended_a_wait => return Ok(()),
        (_, None) if event.runner == Runner::Subagent => working(agent, "working", label),
        (Kind::SessionStart { compaction: false }, _) | (Kind::Interrupt, None) => ready(agent),
        (Kind::SessionEnd { .. }, _) => {
            let session = event.session_key();
            output.after_commit(move |_| _ = TODOS.lock().remove(&session));
            String::new()
        }
        (
            Kind::Tool(_)
            | Kind::Prompt { .. }
            | Kind::Stop { .. }
            | Kind::SubagentStop
            | Kind::Notification { .. },
            Some(wait),
        ) => waiting(wait),
        // The result of a call that an interrupt cut off, or that the session's end overtook.
        (Kind::Tool(_), None)
            if matches!(context.transition.after.summary(), State::Done | State::Ended) =>
        {
            return Ok(());
        }
        (Kind::Tool(call), None) if context.privacy.stores_text() => {
            show_activity(context, call, label, output);
            return Ok(());
        }
        (Kind::Stop { failed: true, .. }, None) => marked(Need::Failed, "", label),
        (Kind::Stop { awaits_subagents: false, .. }, None) => marked(Need::Done, "", label),
        (Kind::Tool(_) | Kind::Prompt { .. } | Kind::Stop { .. }, None) => {
            working(agent, "working", label)
        }
        _ => return Ok(()),
    };
    let target = Target::of(context);
    output.after_commit(|committed| target.show(committed, title));
    Ok(())
}

/// No hook is there to carry the new title when a dialog is answered, so the daemon sets it.
fn on_observed(observed: &Observed, output: &mut Output) -> Result<()> {
    let state = &observed.transition.after;
    let agent = observed.process.agent;
    if !observed.config.inbox.titles || !agent.facts().leaves_title || state.end.is_some() {
        return Ok(());
    }
    let label = &labels::of(observed.db, observed.transition.session, observed.project)?;
    let title = match (state.wait(), state.summary()) {
        (Some(wait), _) => of_wait(wait, &wait.text, label),
        (None, State::Working) => working(agent, "working", label),
        (None, _) => ready(agent),
    };
    if let Some(screen) = state.pane.clone().map(Screen::Pane).or(state.pid.map(Screen::Of)) {
        output.after_commit(|_| painter::paint(screen, title));
    }
    Ok(())
}

/// Where an event's title goes.
struct Target {
    pane: Option<Pane>,
    pid: Option<i32>,
    /// Whether the agent sets the title from the hook's reply, and at once.
    takes_reply: bool,
}

impl Target {
    fn of(&Context { event, config, .. }: &Context) -> Target {
        // A hook that waits for an answer prints nothing until then.
        let may_wait = event.can_wait && config.inbox.answers;
        let takes_reply = !(may_wait || event.is_async);
        Target { pane: event.pane.clone(), pid: event.pid, takes_reply }
    }

    fn show(self, committed: &mut Committed, title: String) {
        match (self.pane, self.pid) {
            // Inside tmux, the agent wraps the hook's sequence in such a way that the pane never sees it.
            (Some(pane), _) => painter::paint(Screen::Pane(pane), title.clone()),
            (_, Some(pid)) if self.takes_reply => painter::overtake(Screen::Of(pid), title.clone()),
            (_, Some(pid)) => painter::paint(Screen::Of(pid), title.clone()),
            (None, None) => {}
        }
        committed.set_title(title);
    }
}

/// Shows the to-do in progress or, if there is none, the call.
fn show_activity(context: &Context, call: &ToolCall, label: &str, output: &mut Output) {
    let change = match call.action().kind {
        ActionKind::Todos(change) if !call.failed => Some(change),
        _ => None,
    };
    let (agent, session) = (context.event.agent, context.event.session_key());
    let target = Target::of(context);
    let (of_call, label) = (call.activity(), label.to_owned());
    output.after_commit(move |committed| {
        let activity = current_todo(session, change).unwrap_or(of_call);
        target.show(committed, working(agent, &activity, &label));
    });
}

fn current_todo(session: i64, change: Option<TodoChange>) -> Option<String> {
    let mut lists = TODOS.lock();
    if let Some(change) = change {
        if lists.len() >= MAX_LISTS && !lists.contains_key(&session) {
            lists.pop_first();
        }
        lists.entry(session).or_default().apply(change);
    }
    let (number, total, text) = lists.get(&session)?.current()?;
    Some(format!("[{number}/{total}] {text}"))
}

fn ready(agent: Agent) -> String {
    format!("{} Ready", agent.facts().short_name)
}

fn working(agent: Agent, activity: &str, label: &str) -> String {
    let title = format!("{}: {}", agent.facts().short_name, one_line(activity, ACTIVITY_CHARS));
    format!("{title} • {label}")
}

fn of_wait(wait: &Wait, text: &str, label: &str) -> String {
    match wait.question {
        Some(_) => format!("❓ Asks • {label}"),
        None => marked(wait.need, text, label),
    }
}

/// The mark comes first, as a narrow tab shows little else.
fn marked(need: Need, text: &str, label: &str) -> String {
    let title = match need {
        Need::Blocked if text.is_empty() => "🔴 Blocked".to_owned(),
        Need::Blocked => format!("🔴 Blocked: {}", one_line(text, ACTIVITY_CHARS)),
        Need::Failed => "❌ Failed".to_owned(),
        Need::Done => "✅ Done".to_owned(),
    };
    format!("{title} • {label}")
}
