//! A response or an event in any form, as the providers' readers see it.

use serde_json::Value;
use smallvec::SmallVec;

use super::{Keys, Read};
use crate::json::{Kind, Str};

/// A value in a [`Body`]. It can be read at any time, and more than once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct At(pub usize);

impl At {
    pub const ABSENT: Self = Self(usize::MAX);
    /// A member that is there, and null. SDKs write that for what is absent.
    pub const NULL: Self = Self(usize::MAX - 1);

    #[inline]
    pub fn is_set(self) -> bool {
        self < Self::NULL
    }

    /// This value if it is set, or else the other.
    pub(crate) fn or(self, other: Self) -> Self {
        if self.is_set() { self } else { self.min(other) }
    }
}

impl Default for At {
    fn default() -> Self {
        Self::ABSENT
    }
}

/// How far a walk through one object or array has come.
#[derive(Debug)]
pub struct Cursor {
    pub container: At,
    /// The body's own to use. Both start at zero.
    pub position: usize,
    pub marks: u64,
}

/// JSON text, or the host's own objects. Each method is given values that are set, and of the kind that it reads.
pub trait Body {
    fn root(&self) -> At;
    /// An object with attributes is an `Object`.
    fn kind_of(&self, at: At) -> Kind;
    /// The next member whose key is among `keys`, in any order, with the position of its key there.
    fn member(&mut self, cursor: &mut Cursor, keys: &'static Keys) -> Read<Option<(usize, At)>>;
    fn item(&mut self, cursor: &mut Cursor) -> Read<Option<At>>;
    /// `None` where the string holds a lone surrogate.
    fn exact_string(&mut self, at: At) -> Read<Option<Str<'_>>>;
    /// With U+FFFD for each lone surrogate.
    fn lossy_string(&mut self, at: At) -> String;
    /// Any value as JSON text; `None` where it is not JSON.
    fn json(&mut self, at: At) -> Read<Option<String>>;
    /// Any value as a tree, whatever it holds: a lone surrogate is U+FFFD, and what JSON cannot hold is null.
    fn tree(&mut self, at: At) -> Read<Value>;

    /// Puts the value of each member whose key is among `keys` at the position of its key in `found`. The object may be
    /// a value of any kind.
    fn fields(&mut self, object: At, keys: &'static Keys, found: &mut [At]) -> Read<()> {
        if self.kind_of(object) == Kind::Object {
            let mut cursor = Cursor { container: object, position: 0, marks: 0 };
            while let Some((position, value)) = self.member(&mut cursor, keys)? {
                found[position] = found[position].or(value);
            }
        }
        Ok(())
    }

    /// The value of a small whole number, where the body can tell that quickly. It may be given a value of any kind.
    fn small_number(&mut self, _at: At) -> Option<u64> {
        None
    }

    /// Any value as JSON text without a copy, where the body has that at hand.
    fn source(&mut self, _at: At) -> Option<&str> {
        None
    }

    /// Says that `arguments` belong to a call to `name`, so that text can be validated now and need not be read twice.
    fn offer(&mut self, _name: At, _arguments: At) -> Read<()> {
        Ok(())
    }
}

/// These take any value, and pass over one of another kind.
impl dyn Body + '_ {
    #[inline]
    pub fn kind(&self, at: At) -> Kind {
        if at.is_set() { self.kind_of(at) } else { Kind::Null }
    }

    #[inline]
    pub(crate) fn cursor(&self, container: At, kind: Kind) -> Option<Cursor> {
        (self.kind(container) == kind).then_some(Cursor { container, position: 0, marks: 0 })
    }

    #[inline]
    pub(crate) fn each(&mut self, array: At, mut visit: impl FnMut(&mut Self, At) -> Read<()>) -> Read<()> {
        let Some(mut cursor) = self.cursor(array, Kind::Array) else { return Ok(()) };
        while let Some(item) = self.item(&mut cursor)? {
            visit(self, item)?;
        }
        Ok(())
    }

    /// Like `each`, for the first item alone.
    #[inline]
    pub(crate) fn first(&mut self, array: At, visit: impl FnOnce(&mut Self, At) -> Read<()>) -> Read<()> {
        let mut visit = Some(visit);
        self.each(array, |body, item| visit.take().map_or(Ok(()), |visit| visit(body, item)))
    }

    /// Absent if there is none.
    pub(crate) fn first_item(&mut self, array: At) -> Read<At> {
        let Some(mut cursor) = self.cursor(array, Kind::Array) else { return Ok(At::ABSENT) };
        Ok(self.item(&mut cursor)?.unwrap_or_default())
    }

    /// Like `tree`, with null for a value that is not set.
    pub(crate) fn tree_at(&mut self, at: At) -> Read<Value> {
        if at.is_set() { self.tree(at) } else { Ok(Value::Null) }
    }

    /// Adds a string to `text`, and says whether that grew.
    #[inline]
    pub fn append(&mut self, at: At, text: &mut String) -> Read<bool> {
        if self.kind(at) != Kind::String {
            return Ok(false);
        }
        self.append_string(at, text)
    }

    fn append_string(&mut self, at: At, text: &mut String) -> Read<bool> {
        let before = text.len();
        match self.exact_string(at)? {
            Some(piece) => text.push_str(piece.as_str()),
            None => text.push_str(&self.lossy_string(at)),
        }
        Ok(text.len() > before)
    }

    /// A string, or the digits of a number, as some servers' ids are.
    pub fn label(&mut self, at: At) -> Read<Option<String>> {
        match self.kind(at) {
            Kind::Number => self.json(at),
            Kind::String => {
                let mut label = String::new();
                self.append_string(at, &mut label)?;
                Ok(Some(label))
            }
            _ => Ok(None),
        }
    }

    /// A short string to match on, such as a type or a stop reason. Anything else is empty.
    #[inline]
    pub(crate) fn word(&mut self, at: At) -> Read<SmallVec<[u8; 48]>> {
        self.meaning(at, SmallVec::from_slice)
    }

    /// What `read` makes of such a word. This saves the copy.
    #[inline]
    pub(crate) fn meaning<T>(&mut self, at: At, read: impl FnOnce(&[u8]) -> T) -> Read<T> {
        let word = if self.kind(at) == Kind::String { self.exact_string(at)? } else { None };
        Ok(read(word.map_or(b"", |word| word.as_str().as_bytes())))
    }

    #[inline]
    pub(crate) fn index(&mut self, at: At) -> Read<Option<u64>> {
        if !at.is_set() {
            return Ok(None);
        }
        if let Some(number) = self.small_number(at) {
            return Ok(Some(number));
        }
        Ok(self.label(at)?.and_then(|digits| digits.parse().ok()))
    }

    pub(crate) fn is_true(&mut self, at: At) -> Read<bool> {
        Ok(self.kind(at) == Kind::Boolean && self.json(at)?.is_some_and(|json| json == "true"))
    }
}

/// Matches on the keys of an object, in the order in which they come. Other keys are passed over.
macro_rules! members {
    ($body:ident, $object:expr, |$value:ident| { $($($key:literal)|+ => $action:expr),+ $(,)? }) => {
        if let Some(mut cursor) = $body.cursor($object, $crate::json::Kind::Object) {
            static KEYS: $crate::turn::Keys = $crate::turn::Keys::new(&[$($($key),+),+]);
            while let Some((position, $value)) = $body.member(&mut cursor, &KEYS)? {
                // The compiler folds this into a jump on `position`.
                let mut end = 0;
                $(
                    end += [$($key),+].len();
                    if position < end {
                        let () = $action;
                        continue;
                    }
                )+
            }
        }
    };
}
pub(crate) use members;

/// Declares a variable for each named member of an object. In text, reading one afterwards is a second pass over it.
macro_rules! fields {
    ($body:ident, $object:expr, { $($name:ident: $($key:literal)|+),+ $(,)? }) => {
        let object = $object;
        $(let mut $name = $crate::turn::At::ABSENT;)+
        if object.is_set() {
            const NAMES: &[&str] = &[$($($key),+),+];
            static KEYS: $crate::turn::Keys = $crate::turn::Keys::new(NAMES);
            let mut found = [$crate::turn::At::ABSENT; NAMES.len()];
            $body.fields(object, &KEYS, &mut found)?;
            let mut found = found.into_iter();
            $(for value in found.by_ref().take([$($key),+].len()) {
                $name = $name.or(value);
            })+
        }
    };
}
pub(crate) use fields;
