//! What goes to a provider, before the host builds it from its own objects.

use std::borrow::Cow;

use serde_json::Value;

use super::is_key;
use crate::conversation::Node;

/// JSON data that borrows its large parts.
#[derive(Debug, Clone)]
pub enum Sent<'a> {
    Json(&'a Value),
    Value(Box<Value>),
    /// A part of the caller's own data.
    Given(&'a Node<'a>),
    Text(Cow<'a, str>),
    /// The data that this JSON text stands for.
    Parsed(&'a str),
    Bytes(&'a [u8]),
    List(Vec<Sent<'a>>),
    Object(Vec<(&'a str, Sent<'a>)>),
    /// As the value of a key, leaves that key out.
    Omitted,
}

/// An object with these keys. A value that is `None` leaves its key out.
macro_rules! object {
    ($($key:tt: $value:expr),* $(,)?) => { Sent::Object(vec![$(($key, Sent::from($value))),*]) };
}
pub(crate) use object;

impl<'a> Sent<'a> {
    pub const NULL: Self = Self::Json(&Value::Null);

    /// The data that JSON text stands for. Text that cannot be read stays text.
    pub fn parsed(json: Cow<'a, str>) -> Self {
        match json {
            Cow::Borrowed(json) => Self::Parsed(json),
            Cow::Owned(json) => json.parse::<Value>().map_or_else(|_| json.clone().into(), Self::from),
        }
    }

    /// Adds a key to an object, or replaces its value.
    pub fn set(&mut self, key: &'a str, value: impl Into<Self>) {
        let Self::Object(members) = self else { return };
        match members.iter_mut().find(|(own, _)| *own == key) {
            Some((_, old)) => *old = value.into(),
            None => members.push((key, value.into())),
        }
    }

    /// The value of a key of an object that was built here.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        let Self::Object(members) = self else { return None };
        members.iter_mut().find(|(own, _)| *own == key).map(|(_, value)| value)
    }

    /// Lays this over what was given: objects keep the keys that are omitted here, at any depth, unless those hold
    /// an empty list.
    pub(crate) fn over(self, given: &'a Node<'a>) -> Self {
        match (self, given) {
            (Self::Omitted, Node::List(items)) if items.is_empty() => Self::Omitted,
            (Self::Omitted, _) => Self::Given(given),
            (Self::Object(mut written), Node::Object(members)) => {
                let mut merged = Vec::with_capacity(members.len());
                for (key, value) in members {
                    let own = written.iter().position(|(own, _)| is_key(key, own));
                    let own = own.map_or(Self::Omitted, |index| written.remove(index).1);
                    merged.push((*key, own.over(value)));
                }
                merged.extend(written);
                Self::Object(merged)
            }
            (written, _) => written,
        }
    }

    /// Like `over`, for some keys of `given` alone.
    pub(crate) fn over_keys(mut self, given: &'a Node<'a>, keys: &[&'a str]) -> Self {
        for &key in keys.iter().filter(|key| given[key].is_set()) {
            let own = self.get_mut(key).map_or(Self::Omitted, |own| std::mem::replace(own, Self::Omitted));
            self.set(key, own.over(&given[key]));
        }
        self
    }

    /// The data as a tree. Bytes become base64, as they do on the wire.
    pub fn to_value(&self) -> Value {
        match self {
            Self::Json(value) => (*value).clone(),
            Self::Value(value) => (**value).clone(),
            Self::Given(node) => node.to_value(),
            Self::Text(text) => Value::from(&**text),
            Self::Parsed(json) => json.parse().unwrap_or_else(|_| Value::from(*json)),
            Self::Bytes(bytes) => data_encoding::BASE64.encode(bytes).into(),
            Self::List(items) => items.iter().map(Self::to_value).collect(),
            Self::Object(members) => {
                let present = members.iter().filter(|(_, value)| !matches!(value, Self::Omitted));
                present.map(|(key, value)| (*key, value.to_value())).collect()
            }
            Self::Omitted => Value::Null,
        }
    }
}

impl<'a> From<&'a str> for Sent<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Sent<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl<'a> From<Cow<'a, str>> for Sent<'a> {
    fn from(text: Cow<'a, str>) -> Self {
        Self::Text(text)
    }
}

impl From<bool> for Sent<'_> {
    fn from(flag: bool) -> Self {
        Self::Json(if flag { &Value::Bool(true) } else { &Value::Bool(false) })
    }
}

impl From<u64> for Sent<'_> {
    fn from(number: u64) -> Self {
        Value::from(number).into()
    }
}

impl From<Value> for Sent<'_> {
    fn from(value: Value) -> Self {
        Self::Value(Box::new(value))
    }
}

impl<'a> From<Vec<Sent<'a>>> for Sent<'a> {
    fn from(items: Vec<Sent<'a>>) -> Self {
        Self::List(items)
    }
}

impl<'a, T: Into<Sent<'a>>> From<Option<T>> for Sent<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Omitted, T::into)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_written_lies_over_what_was_given() {
        let given = json!({"function_call": {"id": "old", "name": "f"}, "thought_signature": "s"});
        let node = Node::from(&given);
        let written = object! {"functionCall": object! {"id": "new", "name": Sent::Omitted, "args": true}};
        let merged = json!({"function_call": {"id": "new", "name": "f", "args": true}, "thought_signature": "s"});
        assert_eq!(written.over(&node).to_value(), merged);
    }
}
