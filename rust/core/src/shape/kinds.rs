use std::ops::{BitAnd, BitOr};

use serde_json::Value;

use crate::json::Kind;

/// A set of JSON types, with numbers split into whole ones and the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Kinds(u8);

impl Kinds {
    pub const NONE: Self = Self(0);
    pub const NULL: Self = Self(1);
    pub const BOOLEAN: Self = Self(2);
    pub const INTEGER: Self = Self(4);
    pub const FRACTION: Self = Self(8);
    pub const NUMBER: Self = Self(4 | 8);
    pub const STRING: Self = Self(16);
    pub const ARRAY: Self = Self(32);
    pub const OBJECT: Self = Self(64);
    pub const ALL: Self = Self(127);

    const NAMED: [(&'static str, Self); 7] = [
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("array", Self::ARRAY),
        ("object", Self::OBJECT),
        ("null", Self::NULL),
    ];

    /// The set that a `type` keyword names.
    pub(crate) fn declared(types: &Value) -> Self {
        match types {
            Value::Array(types) => types.iter().map(Self::declared).fold(Self::NONE, BitOr::bitor),
            name => Self::NAMED.iter().find(|(known, _)| name == known).map_or(Self::NONE, |&(_, kinds)| kinds),
        }
    }

    pub(crate) fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) if number.as_f64().is_some_and(|float| float.fract() != 0.0) => Self::FRACTION,
            Value::Number(_) => Self::INTEGER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    pub(crate) fn meets(self, other: impl Into<Self>) -> bool {
        self & other.into() != Self::NONE
    }

    /// The set as JSON Schema types: `integer` only where the other numbers are out.
    pub(crate) fn types(self) -> impl Iterator<Item = (&'static str, Self)> {
        let shown = if self.meets(Self::FRACTION) { Self::NUMBER } else { Self::INTEGER };
        Self::NAMED
            .into_iter()
            .filter(move |&(_, kinds)| self.meets(kinds) && (!kinds.meets(Self::NUMBER) || kinds == shown))
    }
}

impl From<Kind> for Kinds {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Null => Self::NULL,
            Kind::Boolean => Self::BOOLEAN,
            Kind::Number => Self::NUMBER,
            Kind::String => Self::STRING,
            Kind::Array => Self::ARRAY,
            Kind::Object => Self::OBJECT,
            Kind::Other => Self::NONE,
        }
    }
}

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Kinds {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl std::fmt::Display for Kinds {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::NONE => f.write_str("no value here"),
            Self::ALL => f.write_str("a JSON value"),
            _ => f.write_str(&self.types().map(|(name, _)| name).collect::<Vec<_>>().join(" or ")),
        }
    }
}
