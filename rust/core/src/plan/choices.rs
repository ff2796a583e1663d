//! The values of an enum, each with a number that the caller gave it.

use std::borrow::Cow;
use std::sync::OnceLock;

use ahash::{AHashMap, RandomState};
use jsonschema::json::cmp::equal;
use serde_json::Value;
use smallvec::SmallVec;

use crate::issue::Issue;
use crate::json::{Key, Kind};
use crate::schema::{digest, prose};
use crate::shape::Kinds;

/// Up to here, comparing one by one beats hashing.
pub(super) const SEARCHED: usize = 16;

#[derive(Debug)]
pub(crate) struct Choices {
    /// Stored inline: one cache miss instead of two.
    strings: SmallVec<[(Key, u32); 4]>,
    by_string: Option<Box<AHashMap<String, u32>>>,
    others: Vec<(Value, Option<i64>, u32)>,
    /// Made for the first look-up by letter case, or among many choices that are no strings.
    index: OnceLock<Box<Index>>,
    pub kinds: Kinds,
    /// Some choice is not the value that stands on the wire.
    pub decodes: bool,
    /// A string that differs from just one choice in its letter case is that choice.
    pub ignores_case: bool,
}

/// Positions in `strings` by their folded text, and in `others` by their digest.
#[derive(Debug, Default)]
struct Index {
    by_folded: AHashMap<String, Vec<usize>>,
    by_digest: AHashMap<u64, Vec<usize>>,
    state: RandomState,
}

fn folded(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_lowercase)
}

impl Choices {
    pub(super) fn new<'v>(choices: impl Iterator<Item = (&'v Value, u32)>, decodes: bool) -> Self {
        let mut this = Self {
            strings: SmallVec::new(),
            by_string: None,
            others: Vec::new(),
            index: OnceLock::new(),
            kinds: Kinds::NONE,
            decodes,
            ignores_case: false,
        };
        for (value, number) in choices {
            this.kinds = this.kinds | Kinds::of(value);
            match value {
                Value::String(text) => this.strings.push((Key::new(text), number)),
                _ => this.others.push((value.clone(), value.as_i64(), number)),
            }
        }
        if this.strings.len() > SEARCHED {
            let pairs = this.strings.iter().rev().map(|(key, number)| (key.name().to_owned(), *number));
            this.by_string = Some(Box::new(pairs.collect()));
        }
        this
    }

    #[inline(always)]
    pub(crate) fn string(&self, text: &str) -> Option<u32> {
        if let Some(by_string) = &self.by_string {
            return by_string.get(text).copied();
        }
        for (key, number) in &self.strings {
            if key.is(text) {
                return Some(*number);
            }
        }
        None
    }

    /// The choice for a string that is none of those offered.
    #[cold]
    pub(crate) fn variant(&self, text: &str) -> Option<u32> {
        let mut alike = self.ignores_case.then(|| self.alike(text))?;
        self.string(alike.next().filter(|_| alike.next().is_none())?)
    }

    /// The choices that equal `text` but for their letter case.
    pub(crate) fn alike(&self, text: &str) -> impl Iterator<Item = &str> {
        let positions = self.index().by_folded.get(&folded(text).collect::<String>());
        positions.into_iter().flatten().map(|&position| self.strings[position].0.name())
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Box::<Index>::default();
            for (position, (key, _)) in self.strings.iter().enumerate() {
                index.by_folded.entry(folded(key.name()).collect()).or_default().push(position);
            }
            for (position, (value, ..)) in self.others.iter().enumerate() {
                index.by_digest.entry(digest(value, &index.state)).or_default().push(position);
            }
            index
        })
    }

    pub(crate) fn integer(&self, integer: i64) -> Option<u32> {
        let plain = self.others.iter().take(SEARCHED).find(|(_, own, _)| *own == Some(integer));
        plain.map(|&(.., number)| number).or_else(|| self.other(&integer.into()))
    }

    pub(crate) fn other(&self, value: &Value) -> Option<u32> {
        let number = |(own, _, number): &(Value, _, u32)| equal(own, value).then_some(*number);
        if self.others.len() <= SEARCHED {
            return self.others.iter().find_map(number);
        }
        let Index { by_digest, state, .. } = self.index();
        by_digest.get(&digest(value, state))?.iter().find_map(|&position| number(&self.others[position]))
    }

    pub(crate) fn has(&self, value: &Value) -> bool {
        value.as_str().map_or_else(|| self.other(value), |text| self.string(text)).is_some()
    }

    pub(crate) fn any_starts_with(&self, prefix: &str) -> bool {
        self.strings.iter().any(|(key, _)| key.name().starts_with(prefix))
            || self.ignores_case
                && self.strings.iter().any(|(key, _)| {
                    let mut own = folded(key.name());
                    folded(prefix).all(|character| own.next() == Some(character))
                })
    }

    /// Each choice as it stands on the wire.
    pub(crate) fn values(&self) -> impl Iterator<Item = Cow<'_, Value>> {
        let strings = self.strings.iter().map(|(key, _)| Cow::Owned(key.name().into()));
        strings.chain(self.others.iter().map(|(value, ..)| Cow::Borrowed(value)))
    }

    pub(crate) fn len(&self) -> usize {
        self.strings.len() + self.others.len()
    }

    pub(crate) fn in_words(&self) -> String {
        const LISTED: usize = 20;
        let strings = self.strings.iter().map(|(key, _)| Value::from(key.name()));
        let listed: Vec<_> = strings.chain(self.others.iter().map(|(value, ..)| value.clone())).take(LISTED).collect();
        let unlisted = match self.len() - listed.len() {
            0 => String::new(),
            more => format!(" (and {more} more)"),
        };
        prose::one_of(listed.iter()) + &unlisted
    }

    pub(crate) fn missed_by(&self, kind: Kind) -> Issue {
        let other = if self.kinds.meets(kind) { "another " } else { "" };
        Issue::new("enum", format!("expected {}, got {other}{}", self.in_words(), kind.name()))
    }
}
