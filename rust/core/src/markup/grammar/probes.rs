//! What the grammar learns by having the writer try it.

use serde_json::{Value, json};

use super::arguments::Arguments;
use crate::markup::marker;
use crate::markup::syntax::Format;
use crate::markup::write::{Draft, DraftCall, value_text, write};
use crate::plan::Plan;

/// Whether the format can carry a call to a tool of this name.
pub(super) fn is_writable_name(format: &'static Format, name: &str) -> bool {
    is_plain(name) || is_writable(format, name, json!({}))
}

fn is_plain(label: &str) -> bool {
    let has_plain_start = label.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
    // A message to one of these is no call.
    let is_reserved = matches!(label, "self" | "user" | "commentary" | "assistant");
    has_plain_start && !is_reserved && label.len() <= 128 && label.bytes().all(marker::is_in_word)
}

fn is_writable(format: &'static Format, name: &str, arguments: Value) -> bool {
    let plan = Plan::unconstrained();
    let calls = vec![DraftCall { id: String::new(), name: name.into(), arguments }];
    write(format, &Draft { calls, ..Draft::default() }, &|_| Some(&plan)).is_ok()
}

impl Arguments<'_, '_> {
    /// Whether the format can carry this key without quotes. If not, that is noted.
    pub fn is_writable_key(&mut self, key: &str) -> bool {
        let is_writable = is_plain(key) || is_writable(self.format, "f", json!({key: 1}));
        if !is_writable {
            self.note("the format cannot write this key, so it is not offered");
        }
        is_writable
    }

    /// The text of an object or a list that is the value of an enum, without the tags around it.
    pub fn constant_container(&self, value: &Value) -> Option<String> {
        let reads_back = is_writable(self.format, "f", json!({"v": value}));
        value_text(self.format, self.syntax, value).filter(|_| reads_back)
    }
}
