//! The part of a session's state that follows its latest turn: whether it works, and what it waits for.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::hook::{FAILED, HookKind, HookSign};
use crate::event::{DialogEnd, Pane, Request};
use crate::time::Time;

/// More dialogs than any agent queues.
const MAX_BLOCKS: usize = 32;
/// An agent reminds of a dialog some seconds after opening it. A reminder that comes this soon after
/// a dialog that we know of is about that one.
const REMINDS_WITHIN: Duration = Duration::from_secs(15);
/// The calls that an interrupt cuts off, and the hooks that a turn did not wait for, report within this
/// time. They do not mean that work goes on.
const CUT_OFF_WITHIN: Duration = Duration::from_secs(3);

/// Most urgent first.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Need {
    Blocked,
    Failed,
    Done,
}

crate::by_name::stored_by_name!(Need);

/// It is stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub(crate) struct Turn {
    /// The time of the latest prompt, stop, start or end. A sign from before it is outdated.
    pub moved_at: Time,
    /// The same for those that close subagents' dialogs too.
    cleared_at: Time,
    #[serde(rename = "turn_began")]
    pub began: Option<Time>,
    /// The process in which it was prompted.
    pub(super) pid: Option<i32>,
    pub(super) is_working: bool,
    /// The open dialogs, oldest first, which is the order in which the agent shows them.
    pub blocks: Vec<Block>,
    /// When a dialog last opened or closed.
    dialog_at: Option<Time>,
    /// The latest things to have ended that the record does not show, against late requests.
    ended: Vec<Ended>,
    pub interrupted_at: Option<Time>,
    /// How the turn ended, if it has.
    outcome: Option<Wait>,
    /// The turn has stopped, but a background subagent will wake it.
    pub(super) held: bool,
    /// The waits that the user has dismissed. There can be several: a dialog can cover a dismissed
    /// wait, and be dismissed too.
    dismissals: Vec<(Need, Time)>,
}

/// The subagent, the fingerprint of its call (`None` if the subagent itself ended), and the time.
type Ended = (Option<String>, Option<i64>, Time);

/// An open dialog.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Block {
    #[serde(rename = "agent")]
    pub subagent: Option<String>,
    /// The fingerprint of the call that it asks about; `None` if the agent did not say.
    call: Option<i64>,
    /// The start of the shell command, by which it can be found among the agent's child processes.
    pub command: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Box<Request>>,
    /// The process that shows it, and that one's pane.
    pub pid: Option<i32>,
    pub pane: Option<Pane>,
    pub wait: Wait,
}

/// Something for which a session needs its user.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Wait {
    pub need: Need,
    pub text: String,
    pub time: Time,
    /// How long the turn had run by then.
    pub turn_ms: i64,
    /// The key of the event that asked, if this is a request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<i64>,
    /// The question that the turn's reply ends with.
    pub question: Option<String>,
    /// The list that follows that question.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<String>,
    /// How many shell commands still ran when the turn ended.
    #[serde(default)]
    pub running_shells: u32,
}

impl Wait {
    /// Two waits are the same one if this is equal, even after `forget` has changed the text.
    pub(crate) fn identity(&self) -> (Need, Time) {
        (self.need, self.time)
    }
}

impl Turn {
    pub(super) fn starting(moved_at: Time) -> Turn {
        Turn { moved_at, cleared_at: moved_at, ..Turn::default() }
    }

    pub(super) fn wait(&self) -> Option<&Wait> {
        self.blocks.first().map(|block| &block.wait).or(self.outcome.as_ref())
    }

    pub(crate) fn is_dismissed(&self, wait: &Wait) -> bool {
        self.dismissals.contains(&wait.identity())
    }

    /// All that it quotes of the session.
    pub(super) fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let blocks = self.blocks.iter_mut();
        let blocks = blocks.flat_map(|it| {
            let asked = it.request.iter_mut().flat_map(|it| it.texts());
            [&mut it.wait.text].into_iter().chain(&mut it.command).chain(asked)
        });
        let outcome = self.outcome.iter_mut();
        blocks.chain(outcome.flat_map(|it| {
            [&mut it.text].into_iter().chain(&mut it.question).chain(&mut it.choices)
        }))
    }

    /// All of its times.
    pub(super) fn times(&mut self) -> impl Iterator<Item = &mut Time> {
        let waits = self.blocks.iter_mut().map(|it| &mut it.wait).chain(&mut self.outcome);
        [&mut self.began, &mut self.dialog_at, &mut self.interrupted_at]
            .into_iter()
            .flatten()
            .chain([&mut self.moved_at, &mut self.cleared_at])
            .chain(waits.map(|wait| &mut wait.time))
            .chain(self.dismissals.iter_mut().map(|it| &mut it.1))
            .chain(self.ended.iter_mut().map(|it| &mut it.2))
    }

    /// A session can be open in two terminals. What happens in one closes no dialog of the other.
    pub(super) fn follow(&mut self, hook: HookSign) {
        let is_elsewhere =
            |it: &mut Block| it.pid.zip(hook.pid).is_some_and(|(its, ours)| its != ours);
        let elsewhere = Vec::from_iter(self.blocks.extract_if(.., is_elsewhere));
        let (pid, pane) = (hook.pid, hook.pane.clone());
        self.follow_in_one_terminal(hook);
        for block in self.blocks.iter_mut().filter(|it| it.pid.is_none() && pid.is_some()) {
            (block.pid, block.pane) = (pid, pane.clone());
        }
        self.blocks.extend(elsewhere);
        self.blocks.sort_by_key(|it| it.wait.time);
    }

    fn follow_in_one_terminal(&mut self, HookSign { time, subagent, pid, kind, .. }: HookSign) {
        match kind {
            HookKind::Result { calls, is_recorded, is_work, may_be_late } => {
                let just_ended = |it: &Wait| time.since(it.time) < CUT_OFF_WITHIN;
                let is_work =
                    is_work && !(may_be_late && self.outcome.as_ref().is_some_and(just_ended));
                for call in calls.iter().filter(|_| !is_recorded) {
                    self.remember_end(subagent.clone(), Some(*call), time);
                }
                self.follow_result(subagent, &calls, is_work, time);
            }
            HookKind::Stop { .. } if subagent.is_some() => {
                self.unblock(time, |it| it.subagent == subagent);
                self.remember_end(subagent, None, time);
            }
            // A background subagent's dialog outlasts the main thread's stops and wake-ups.
            HookKind::Request { .. } if subagent.is_some() && time >= self.cleared_at => {
                self.open(subagent, kind, time);
            }
            // An interrupt has overtaken the prompt of its turn.
            HookKind::Prompt { .. } if subagent.is_none() && time < self.moved_at => {
                self.outcome.take_if(|it| it.time < time);
            }
            _ if time < self.moved_at => {}
            HookKind::Request { .. } | HookKind::Reminder { .. } => self.open(subagent, kind, time),
            HookKind::Interrupt => {
                // Esc goes to the dialog that is shown, and ends the turn with all of its dialogs.
                self.unblock(time, |_| true);
                (self.moved_at, self.cleared_at) = (time, time);
                self.interrupt(time);
            }
            _ if subagent.is_some() => {}
            HookKind::Start { compaction: false } | HookKind::End { .. } => {
                // What has overtaken a late start stays.
                self.unblock(time, |_| true);
                let blocks = std::mem::take(&mut self.blocks);
                let blocks = if matches!(kind, HookKind::End { .. }) { Vec::new() } else { blocks };
                *self = Turn { blocks, ..Turn::starting(time) };
            }
            HookKind::Prompt { by_person } => {
                // Nobody can type while a dialog is open, but the agent can wake itself.
                self.unblock(time, |it| by_person || it.subagent.is_none());
                self.began = self.began.filter(|_| self.held && !by_person).or(Some(time));
                (self.moved_at, self.outcome, self.held) = (time, None, false);
                (self.pid, self.is_working, self.interrupted_at) = (pid, true, None);
                self.dialog_at.take_if(|it| by_person && *it <= time);
                if by_person {
                    self.cleared_at = time;
                    self.ended.retain(|it| it.2 >= time);
                }
            }
            HookKind::Stop { failed, held, spares_subagents, text, question, running_shells } => {
                self.unblock(time, |it| !spares_subagents || it.subagent.is_none());
                (self.moved_at, self.held) = (time, held && !failed);
                let need = if failed { Need::Failed } else { Need::Done };
                let (question, choices) = question.unzip();
                let choices = choices.unwrap_or_default();
                let wait =
                    Wait { question, choices, running_shells, ..self.new_wait(need, text, time) };
                self.outcome = (!self.held).then_some(wait);
                self.is_working = self.held;
                self.cleared_at = if spares_subagents { self.cleared_at } else { time };
            }
            HookKind::Start { .. } | HookKind::Other => {}
        }
    }

    fn remember_end(&mut self, subagent: Option<String>, call: Option<i64>, time: Time) {
        self.ended.insert(0, (subagent, call, time));
        self.ended.truncate(MAX_BLOCKS);
    }

    fn follow_result(
        &mut self,
        subagent: Option<String>,
        calls: &[i64],
        is_work: bool,
        time: Time,
    ) {
        let is_its =
            |it: &Block| it.subagent == subagent && it.call.is_some_and(|it| calls.contains(&it));
        self.unblock(time, is_its);
        let is_cut_off = self.interrupted_at.is_some_and(|it| time.since(it) < CUT_OFF_WITHIN);
        if is_work && subagent.is_none() && time >= self.moved_at && !is_cut_off {
            self.unblock(time, |it| it.call.is_none());
            // Another hook can make a turn go on after its Stop.
            self.outcome.take_if(|it| it.time < time);
            (self.held, self.is_working) = (false, true);
        }
    }

    fn open(&mut self, subagent: Option<String>, kind: HookKind, time: Time) {
        let (subagent, call, command, text, asked) = match kind {
            HookKind::Request { call, command, text, asked } => {
                (subagent, Some(call), command, text, asked)
            }
            HookKind::Reminder { text } if self.is_news(time) => (None, None, None, text, None),
            _ => return,
        };
        let is_same = |other: &Option<String>, its_call| *other == subagent && its_call == call;
        let has_ended =
            |it: &Ended| it.0 == subagent && (it.1.is_none() || it.1 == call) && it.2 > time;
        if self.ended.iter().any(has_ended)
            || self.blocks.iter().any(|it| is_same(&it.subagent, it.call) && it.wait.time >= time)
        {
            return;
        }
        // A request takes the place of a reminder, and of an equal request that was refused.
        self.blocks.retain(|it| it.call.is_some() && !is_same(&it.subagent, it.call));
        if subagent.is_none() {
            (self.outcome, self.is_working, self.interrupted_at) = (None, true, None);
        }
        self.dialog_at = self.dialog_at.max(Some(time));
        let (key, request) = asked.unzip();
        let wait = Wait { key, ..self.new_wait(Need::Blocked, text, time) };
        let block = Block { subagent, call, command, request, pid: None, pane: None, wait };
        self.blocks.insert(self.blocks.partition_point(|it| it.wait.time <= time), block);
        self.blocks.truncate(MAX_BLOCKS);
    }

    /// Whether a reminder tells of a dialog for which no request came.
    fn is_news(&self, time: Time) -> bool {
        let is_known = self.dialog_at.is_some_and(|it| time.since(it) < REMINDS_WITHIN);
        !is_known && self.blocks.is_empty() && self.outcome.is_none()
    }

    pub(super) fn interrupt(&mut self, time: Time) {
        self.outcome.take_if(|it| it.time < time && self.is_working);
        (self.is_working, self.held, self.interrupted_at) = (false, false, Some(time));
    }

    pub(super) fn fail(&mut self, time: Time) {
        self.outcome = Some(self.new_wait(Need::Failed, FAILED.to_owned(), time));
        (self.moved_at, self.is_working) = (time, false);
    }

    pub(super) fn close_dialogs(&mut self, ended: &[(Block, DialogEnd)], now: Time) {
        for (block, end) in ended {
            // An event may have closed it while we looked.
            let Some(at) = self.blocks.iter().position(|it| it == block) else { continue };
            self.blocks.remove(at);
            self.dialog_at = Some(now);
            if *end == DialogEnd::Interrupted && !self.held {
                self.interrupt(now);
            }
        }
    }

    pub(super) fn dismiss(&mut self) {
        let waits = self.blocks.iter().map(|block| &block.wait).chain(&self.outcome);
        let waits = waits.map(Wait::identity).enumerate();
        let dismissed = waits.filter(|(at, wait)| *at == 0 || self.dismissals.contains(wait));
        self.dismissals = dismissed.map(|(_, wait)| wait).collect();
    }

    /// Closes the dialogs from up to `time` for which `is_over` holds.
    fn unblock(&mut self, time: Time, is_over: impl Fn(&Block) -> bool) {
        let open = self.blocks.len();
        self.blocks.retain(|block| block.wait.time > time || !is_over(block));
        if self.blocks.len() < open {
            self.dialog_at = self.dialog_at.max(Some(time));
        }
    }

    fn new_wait(&self, need: Need, text: String, time: Time) -> Wait {
        let turn_ms = self.began.map_or(0, |began| time.since(began).as_millis() as i64);
        Wait {
            need,
            text,
            time,
            turn_ms,
            key: None,
            question: None,
            choices: Vec::new(),
            running_shells: 0,
        }
    }
}
