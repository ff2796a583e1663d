//! Small changes to a message as a JSON tree. A server can send anything, so each passes over a value of another kind.

use serde_json::{Map, Value};

use crate::turn::WireCall;

pub(super) trait Tree {
    /// Its `type`; empty if it has none.
    fn kind(&self) -> &str;
    /// The string under `key`; empty if there is none.
    fn text(&self, key: &str) -> &str;
    /// Its members. Anything but an object becomes an empty one.
    fn members(&mut self) -> &mut Map<String, Value>;
    /// The value under `key`, which is added as null if it is missing.
    fn entry(&mut self, key: &str) -> &mut Value;
    /// The list under `key`. Anything else there becomes an empty one.
    fn list(&mut self, key: &str) -> &mut Vec<Value>;
    fn set(&mut self, key: &str, value: impl Into<Value>);
    /// Sets `key` unless it has a value.
    fn set_default(&mut self, key: &str, value: impl Into<Value>);
    /// Null if there is no such key.
    fn remove(&mut self, key: &str) -> Value;
    /// Adds to the string under `key`.
    fn append(&mut self, key: &str, text: &str);
    /// Removes the members that are null, which an SDK's dump has for all that the server did not send.
    fn drop_nulls(&mut self);
    /// Its items; none if it is no list.
    fn into_items(self) -> Vec<Value>;
}

impl Tree for Value {
    fn kind(&self) -> &str {
        self.text("type")
    }

    fn text(&self, key: &str) -> &str {
        self[key].as_str().unwrap_or_default()
    }

    fn members(&mut self) -> &mut Map<String, Value> {
        match self {
            Self::Object(members) => members,
            other => {
                *other = Map::new().into();
                other.members()
            }
        }
    }

    fn entry(&mut self, key: &str) -> &mut Value {
        self.members().entry(key).or_insert(Self::Null)
    }

    fn list(&mut self, key: &str) -> &mut Vec<Value> {
        let entry = self.entry(key);
        if !entry.is_array() {
            *entry = Self::Array(Vec::new());
        }
        entry.as_array_mut().expect("it has just become a list")
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) {
        *self.entry(key) = value.into();
    }

    fn set_default(&mut self, key: &str, value: impl Into<Value>) {
        if self[key].is_null() {
            self.set(key, value);
        }
    }

    fn remove(&mut self, key: &str) -> Value {
        self.as_object_mut().and_then(|members| members.shift_remove(key)).unwrap_or_default()
    }

    fn append(&mut self, key: &str, text: &str) {
        match self.entry(key) {
            Self::String(own) => own.push_str(text),
            other => *other = text.into(),
        }
    }

    fn drop_nulls(&mut self) {
        if let Self::Object(members) = self {
            members.retain(|_, member| !member.is_null());
        }
    }

    fn into_items(self) -> Vec<Value> {
        match self {
            Self::Array(items) => items,
            _ => Vec::new(),
        }
    }
}

/// Writes each call over the next of `blocks` that is one. Calls that are left get new blocks, and blocks that are left go.
pub(super) fn write_over(
    blocks: &mut Vec<Value>,
    calls: &[WireCall],
    is_call: fn(&Value) -> bool,
    write: fn(&mut Value, &WireCall),
) {
    let mut calls = calls.iter();
    blocks.retain_mut(|block| !is_call(block) || calls.next().map(|call| write(block, call)).is_some());
    for call in calls {
        let mut block = Value::Null;
        write(&mut block, call);
        blocks.push(block);
    }
}

/// The blocks of the one message of `messages`, which is added if there is none.
pub(super) fn blocks_of<'m>(messages: &'m mut Vec<Value>, role: &str, key: &str) -> &'m mut Vec<Value> {
    if messages.is_empty() {
        messages.push(Value::Null);
    }
    messages[0].set("role", role);
    messages[0].list(key)
}

/// The last of `blocks` if it `fits`, and else a new one.
pub(super) fn last_or_new(
    blocks: &mut Vec<Value>,
    fits: impl FnOnce(&Value) -> bool,
    new: impl FnOnce() -> Value,
) -> &mut Value {
    if !blocks.last().is_some_and(fits) {
        blocks.push(new());
    }
    blocks.last_mut().expect("there is a block now")
}

/// Adds the members of `later` to `earlier`, at every depth. Where both have a value, the later one stays.
pub(super) fn merge(earlier: &mut Value, later: Value) {
    match later {
        Value::Null => {}
        Value::Object(members) if earlier.is_object() => {
            for (key, member) in members {
                merge(earlier.entry(&key), member);
            }
        }
        later => *earlier = later,
    }
}
