//! A finding or a warning in words.

use serde::Serialize;

#[derive(Debug, Serialize)]
pub(crate) struct Note {
    /// For scripts, which must not depend on the wording.
    pub(crate) kind: &'static str,
    /// For a warning that a recorder stored, its own name for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cause: Option<String>,
    pub(crate) text: String,
    /// What to try. It holds no text of the user's, and has commands in backticks.
    pub(crate) advice: &'static str,
    /// The most of a program's run that it can save.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) most_share: Option<f64>,
}

impl Note {
    pub(super) fn new(kind: &'static str, text: impl Into<String>, advice: &'static str) -> Self {
        Self { kind, cause: None, text: text.into(), advice, most_share: None }
    }
}
