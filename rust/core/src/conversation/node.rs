//! A caller's JSON data, as a tree that borrows its strings.

use std::ops::Index;

use serde_json::Value;

use crate::provider::is_key;

#[derive(Debug, Clone, PartialEq)]
pub enum Node<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    /// The digits of an integer past 64 bits.
    Big(&'a str),
    Float(f64),
    Text(&'a str),
    /// Not JSON, but some SDKs take media this way.
    Bytes(&'a [u8]),
    List(Vec<Node<'a>>),
    Object(Vec<(&'a str, Node<'a>)>),
}

/// The value of a key, or null. A key in camel case is also found in snake case, as SDKs write it.
impl<'a> Index<&str> for Node<'a> {
    type Output = Self;

    #[inline]
    fn index(&self, key: &str) -> &Self {
        let found = self.members().iter().find(|(own, value)| is_key(own, key) && value.is_set());
        found.map_or(&Node::Null, |(_, value)| value)
    }
}

impl<'a> Node<'a> {
    pub fn is_set(&self) -> bool {
        !matches!(self, Self::Null)
    }

    pub(crate) fn is_object(&self) -> bool {
        matches!(self, Self::Object(_))
    }

    pub(crate) fn text(&self) -> Option<&'a str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// A string to match on, such as a type. Anything else is empty.
    pub(crate) fn word(&self) -> &'a str {
        self.text().unwrap_or_default()
    }

    /// Whether it is a block whose `text` is empty or white space.
    pub(crate) fn is_blank_text(&self) -> bool {
        self["text"].text().is_some_and(|text| text.trim().is_empty())
    }

    pub(crate) fn flag(&self) -> Option<bool> {
        match self {
            Self::Bool(flag) => Some(*flag),
            _ => None,
        }
    }

    /// Empty unless this is a list.
    pub(crate) fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    /// Empty unless this is an object.
    pub(crate) fn members(&self) -> &[(&'a str, Self)] {
        match self {
            Self::Object(members) => members,
            _ => &[],
        }
    }

    /// The first key that is set. It names the kind of a block in the APIs that have no `type`.
    pub(crate) fn first_key(&self) -> &'a str {
        let first = self.members().iter().find(|(_, value)| value.is_set());
        first.map_or("", |(key, _)| key)
    }

    /// Bytes become base64, as they do on the wire.
    pub(crate) fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => (*flag).into(),
            Self::Integer(integer) => (*integer).into(),
            Self::Big(digits) => digits.parse().unwrap_or_default(),
            Self::Float(float) => (*float).into(),
            Self::Text(text) => (*text).into(),
            Self::Bytes(bytes) => data_encoding::BASE64.encode(bytes).into(),
            Self::List(items) => items.iter().map(Self::to_value).collect(),
            Self::Object(members) => members.iter().map(|(key, value)| (*key, value.to_value())).collect(),
        }
    }

    pub(crate) fn json_if_set(&self) -> Option<String> {
        self.is_set().then(|| self.to_json())
    }

    pub(crate) fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl serde::Serialize for Node<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => serializer.serialize_str(text),
            Self::Integer(integer) => serializer.serialize_i64(*integer),
            Self::List(items) => serializer.collect_seq(items),
            Self::Object(members) => serializer.collect_map(members.iter().map(|(key, value)| (key, value))),
            other => other.to_value().serialize(serializer),
        }
    }
}

impl<'a> From<&'a Value> for Node<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Number(number) => match (number.as_i64(), number.as_f64()) {
                (Some(integer), _) => Self::Integer(integer),
                (None, Some(float)) if number.is_f64() => Self::Float(float),
                (None, _) => Self::Big(number.as_str()),
            },
            Value::String(text) => Self::Text(text),
            Value::Array(items) => Self::List(items.iter().map(Self::from).collect()),
            Value::Object(members) => {
                Self::Object(members.iter().map(|(key, value)| (key.as_str(), value.into())).collect())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_key_in_either_case_and_passes_over_null() {
        let value = serde_json::json!({"functionCall": null, "function_call": {"name": "a"}});
        let node = Node::from(&value);
        assert_eq!(node["functionCall"]["name"], Node::Text("a"));
        assert_eq!(node["text"]["deeper"], Node::Null);
    }

    #[test]
    fn writes_the_json_that_it_was_made_from() {
        let text = r#"{"a":[1,2.5,123456789012345678901234567890,null,true],"b":"\"é"}"#;
        let value: Value = text.parse().unwrap();
        assert_eq!(Node::from(&value).to_json(), text);
    }
}
