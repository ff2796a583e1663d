//! What a provider's schemas can say, and the rewriting of declared shapes into that.

mod decode;
mod document;
pub(crate) mod encode;
mod features;
mod fit;
mod graph;
mod measure;
mod patterns;
mod rewrite;
mod spelling;
mod translate;
mod trim;

use serde_json::Value;

pub(crate) use decode::decode_part;
pub(crate) use decode::fits;
pub use decode::{decode, parse};
pub(crate) use features::*;
pub use measure::Usage;
pub(crate) use measure::check_request;

pub(crate) use translate::{Leeway, translate};

pub use crate::schema::Note;
use crate::schema::Trail;
use crate::shape::ShapeId;
use translate::Attempt;

/// Stands in a path for any item of an array, or any value of a map.
const EACH: &str = "*";
const DECLARE_LESS: &str = r#"declare less, or pass fallback="json-string" to send some parts as JSON strings"#;

/// Something that a provider cannot be sent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    pub path: Vec<String>,
    pub reason: String,
    pub suggestion: String,
}

/// A declaration as one provider is to see it.
pub(crate) struct Translation {
    pub root: ShapeId,
    pub schema: Value,
    /// What the root must say where its schema may not have a description.
    pub remarks: Option<String>,
    pub notes: Vec<Note>,
    pub usage: Usage,
    /// No part needed rewriting, so what is sent for one definition does not depend on the others.
    pub is_verbatim: bool,
}

impl Trail<'_> {
    fn refuse(&self, reason: impl Into<String>, suggestion: impl Into<String>) -> Refusal {
        Refusal { path: self.path.clone(), reason: reason.into(), suggestion: suggestion.into() }
    }
}
