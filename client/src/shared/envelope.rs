//! The `pitcrew` field that the client adds to a payload, for what the agent does not say about an
//! event.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::agent::FORWARDED_VARIABLES;
use super::parent::Parent;
use super::payload::Payload;
use super::verdict::Verdict;

pub const FIELD: &str = "pitcrew";

pub type Env = BTreeMap<String, String>;

#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Envelope {
    /// The event's unique id. The daemon ignores an id that it has seen, so a retry is harmless.
    pub id: Option<String>,
    /// Whether pitcrew made the id up. If the caller gave it, it alone decides what is a repeat.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub generated: bool,
    /// When the event happened, in RFC 3339 form.
    pub time: Option<String>,
    pub env: Option<Env>,
    /// On Linux, the namespace in which the agent's pid has its meaning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid_namespace: Option<String>,
    /// Which agent sent the payload. Without it, the daemon takes its default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
    /// Whether the hook is able to wait for the user's answer to its request.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub can_wait: bool,
    /// Whether the agent has gone on without waiting for the hook.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_async: bool,
    /// The guard's verdict, which the daemon records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
}

impl Envelope {
    /// The payload's own envelope, an empty one if it has none, or `None` if it is malformed.
    pub fn of(payload: &Payload) -> Option<Envelope> {
        match payload.raw(FIELD) {
            None | Some("null") => Some(Envelope::default()),
            Some(_) => payload.get(FIELD),
        }
    }

    /// Fills in the id and the time, unless the payload already has them.
    pub fn stamp(&mut self, now: SystemTime) {
        self.generated |= self.id.is_none();
        self.id.get_or_insert_with(|| new_id(now));
        self.time.get_or_insert_with(|| humantime::format_rfc3339_millis(now).to_string());
    }

    /// Whether the id is one that the caller chose. Format 1 had no `generated`, but there an id of ours
    /// begins with the envelope's own time.
    pub fn has_given_id(&self) -> bool {
        let of_time = || {
            let nanos = u64::from_str_radix(self.id.as_ref()?.get(..16)?, 16).ok()?;
            Some(
                humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_nanos(nanos))
                    .to_string(),
            )
        };
        !self.generated && (self.time.is_none() || of_time() != self.time)
    }

    /// Adds the forwarded variables from this process's environment. Values that the payload
    /// already has are kept.
    pub fn forward_environment(&mut self) {
        let env = self.env.get_or_insert_default();
        for name in FORWARDED_VARIABLES {
            if let Some(value) = std::env::var_os(name) {
                env.entry((*name).to_owned()).or_insert_with(|| value.to_string_lossy().into());
            }
        }
    }
}

/// Makes a unique id. Ids sort by time, which keeps their index compact and puts spool files in
/// order.
pub fn new_id(now: SystemTime) -> String {
    let nanos = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
    format!("{nanos:016x}{:016x}", RandomState::new().hash_one(std::process::id()))
}

pub fn pid_namespace() -> Option<String> {
    Some(std::fs::read_link("/proc/self/ns/pid").ok()?.to_string_lossy().into_owned())
}
