//! The description of a format. The reader, the writer and the grammar all work from it.
//!
//! Its strings are templates. [`super::marker`] lists their placeholders and matches them, and [`Slots`] fills them in.

use std::borrow::Cow;
use std::sync::LazyLock;

use super::formats::{FAMILIES, REASONING_TAGS};
use super::{Slip, marker};

/// A family of models, or one version of it.
#[derive(Debug)]
pub struct Format {
    pub name: &'static str,
    pub(super) family: &'static Family,
    /// In the order in which they are tried.
    pub(super) syntaxes: &'static [Syntax],
    /// The bytes that its markers start with. One may stand there several times.
    marks: [u8; 3],
}

/// Every family, and then every version that has a name of its own.
pub static FORMATS: LazyLock<Vec<Format>> = LazyLock::new(|| {
    let families = FAMILIES.iter().map(|family| Format::new(family.name, family, family.syntaxes));
    let versions = FAMILIES.iter().flat_map(|family| {
        let groups = family.syntaxes.chunk_by(|left, right| left.version == right.version);
        groups.filter(|group| !group[0].version.is_empty()).map(|group| Format::new(group[0].version, family, group))
    });
    families.chain(versions).collect()
});

#[derive(Debug)]
pub(super) struct Family {
    pub name: &'static str,
    /// Those of one version stand together. The first of them is written, and the others are only read.
    pub syntaxes: &'static [Syntax],
    /// True if the family is named after its first version, so that its name alone writes that.
    pub writes_first: bool,
    /// Its own markers, beside [`REASONING_TAGS`].
    pub reasoning: &'static [Reasoning],
    /// The marker that opens the answer, if there is one.
    pub answer: &'static str,
    pub stops: &'static [&'static str],
    /// Markers that only frame the text.
    pub framing: &'static [&'static str],
    pub channels: Option<Channels>,
}

/// How the header of a message says what it is, where a turn is a series of messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Channels {
    /// A channel tells reasoning from the answer. A message with a recipient is a call.
    Named,
    /// The recipient alone tells. A message to a tool holds calls in markup.
    ByRecipient,
}

/// One way to write calls: `open`, then `head`, the body and `tail` for each call, then `close`.
#[derive(Debug)]
pub(super) struct Syntax {
    /// Such as "deepseek:v3.1". Empty where the family has only one.
    pub version: &'static str,
    pub open: Spelling,
    pub head: Spelling,
    pub body: Body,
    pub tail: Spelling,
    /// Without one, `open` comes before each call.
    pub close: Spelling,
    /// True if the calls are the items of a list in square brackets, which `open` and `close` hold.
    pub is_list: bool,
    /// False if nothing but its place at the start of the text, and its shape, tells a call from an answer.
    pub is_marked: bool,
    /// Set if no template writes this, and only `repair` reads it.
    pub slip: Option<Slip>,
    pub ids: Ids,
    /// What is written for `$suffix`.
    pub suffix: &'static str,
    /// How true, false and null are written outside JSON.
    pub constants: [&'static str; 3],
    pub exponents: Exponents,
    pub layout: Layout,
}

/// A marker as it is written, and without the white space around it, as it is read.
#[derive(Debug, Clone, Copy)]
pub(super) struct Spelling {
    pub written: &'static str,
    pub read: &'static str,
}

pub(super) const fn spelled(written: &'static str) -> Spelling {
    Spelling { written, read: written.trim_ascii() }
}

#[derive(Debug)]
pub(super) enum Body {
    /// The arguments as a JSON object.
    Json,
    Envelope(Envelope),
    Tags(Tags),
    /// Keyword arguments. The head has the opening parenthesis.
    Python,
    /// Bare keys, and raw strings between two of this marker. The head has the opening bracket.
    Delimited(&'static str),
}

/// A JSON object with the name and the arguments. The head has its opening brace.
#[derive(Debug)]
pub(super) struct Envelope {
    /// What is written before and after the arguments.
    pub before: &'static str,
    pub after: &'static str,
    /// Its own keys for the name, the arguments and the id. The usual ones are read too.
    pub keys: [&'static str; 3],
}

/// A pair of tags around each raw value.
#[derive(Debug)]
pub(super) struct Tags {
    pub open: Spelling,
    pub close: Spelling,
    pub types: Types,
    /// The opening tag of a list's item. Empty where objects and lists are JSON, and not tags inside tags.
    pub item: &'static str,
    /// True if a line break on each side of a value is framing.
    pub has_own_lines: bool,
    /// The characters that names and keys escape, with `&` first.
    pub entities: &'static [(&'static str, &'static str)],
    /// What is written in place of no arguments.
    pub no_values: &'static str,
}

/// What `$type` says of a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Types {
    /// There is no `$type`, so only the schema tells.
    Unsaid,
    /// "true" or "false".
    IsString,
    /// The name of a JSON type.
    Named,
    /// "raw", "json", "dict" or "list".
    Encoding,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Ids {
    None,
    /// `functions.NAME:POSITION`, which is the only place for the name.
    Qualified,
    /// Nine letters or digits.
    Short,
    Position,
}

/// How the exponent of a float is written, which depends on the language that a vendor's renderer is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Exponents {
    /// `1e-07` and `1e+21`, as in Python.
    Padded,
    /// `1e-7` and `1e+21`.
    Signed,
    /// `1e-7` and `1e21`.
    Short,
}

/// Where the parts of a turn go. `$text` stands for the reasoning or the text.
#[derive(Debug)]
pub(super) struct Layout {
    pub reasoning: &'static str,
    pub no_reasoning: &'static str,
    /// The text of a turn without calls.
    pub answer: &'static str,
    /// The text beside calls; `None` where there is no place for it.
    pub remark: Option<&'static str>,
    pub no_remark: &'static str,
    /// True if the remark comes after the calls.
    pub puts_remark_last: bool,
    /// The header of a message that holds a call. The first is written, and a grammar allows all.
    pub headers: &'static [&'static str],
    /// True if all calls stand between one `open` and one `close`.
    pub shares_wrapper: bool,
    pub between_calls: &'static str,
    pub after_calls: &'static str,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Reasoning {
    pub open: &'static str,
    pub close: &'static str,
    /// True for tags that are no special tokens, and that an answer may well speak of.
    pub is_prompted: bool,
    /// True if `close` ends other parts of a turn too.
    pub shares_close: bool,
}

impl Format {
    fn new(name: &'static str, family: &'static Family, syntaxes: &'static [Syntax]) -> Self {
        let openers = syntaxes.iter().filter(|syntax| syntax.is_marked).map(|syntax| syntax.open.read);
        let markers = openers.chain(family.stops.iter().copied());
        let if_used = |byte: u8| match markers.clone().any(|marker| marker.as_bytes().first() == Some(&byte)) {
            true => byte,
            false => b'<',
        };
        Self { name, family, syntaxes, marks: [b'<', if_used(b'['), if_used(b']')] }
    }

    #[inline]
    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.name == name)
    }

    /// The format that reads every version of this one's family.
    pub(super) fn whole_family(&'static self) -> &'static Self {
        Self::named(self.family.name).unwrap_or(self)
    }

    /// Whether a tool's input may stand in the text as it is, and not as arguments.
    pub(super) fn has_free_text(&self) -> bool {
        self.family.channels == Some(Channels::Named)
    }

    /// The syntax to write. The error asks for a version.
    pub(super) fn written(&self) -> Result<&'static Syntax, String> {
        let first = &self.syntaxes[0];
        if self.family.writes_first || self.syntaxes.iter().all(|syntax| syntax.version == first.version) {
            return Ok(first);
        }
        let mut versions: Vec<_> = self.syntaxes.iter().map(|syntax| syntax.version).collect();
        versions.dedup();
        Err(format!("the versions of '{}' write calls differently; choose from {}", self.name, versions.join(", ")))
    }

    pub(super) fn reasoning(&self) -> impl Iterator<Item = &'static Reasoning> + use<> {
        self.family.reasoning.iter().chain(&REASONING_TAGS)
    }

    /// Whether a marker may start here.
    #[inline]
    pub(super) fn is_at_mark(&self, text: &str) -> bool {
        text.as_bytes().first().is_some_and(|first| self.marks.contains(first))
    }

    /// The position of the first byte that may start a marker.
    #[inline]
    pub(super) fn find_mark(&self, bytes: &[u8]) -> Option<usize> {
        let mut start = 0;
        loop {
            start += match self.marks {
                [first, b'<', b'<'] => memchr::memchr(first, &bytes[start..])?,
                [first, second, third] => memchr::memchr3(first, second, third, &bytes[start..])?,
            };
            if marker::may_go_on(bytes, start) {
                return Some(start);
            }
            // Text with one such byte, such as code, mostly has many, and a search for each would be slow.
            start += 1;
            start += marker::unmarked_blocks(&bytes[start..], self.marks);
        }
    }

    /// The length of the text before the next byte that may start a marker, and at least one character. A step may
    /// take far less than this, so the search stays short.
    #[inline]
    pub(super) fn until_mark(&self, text: &str) -> usize {
        const FARTHEST: usize = 1024;
        let near = &text.as_bytes()[..text.floor_char_boundary(FARTHEST)];
        self.find_mark(&near[1..]).map_or(near.len(), |offset| offset + 1)
    }
}

impl Syntax {
    /// Whether the text after `open` may go on a sentence, though it matches a head that is any word.
    pub fn may_be_mention(&self, after: &str) -> bool {
        after.starts_with(' ') && self.head.read == "$name"
    }

    /// The marker that ends a raw string, if strings are raw.
    pub fn string_end(&self) -> Option<&'static str> {
        match self.body {
            Body::Tags(Tags { close, .. }) => Some(close.read),
            Body::Delimited(delimiter) => Some(delimiter),
            Body::Json | Body::Envelope(_) | Body::Python => None,
        }
    }

    /// The head, if it is a marker that no prose looks like. Otherwise it is empty.
    pub fn marked_head(&self) -> &'static str {
        if self.head.read.starts_with(['<', ']']) { self.head.read } else { "" }
    }

    /// The tags in `tail` and in `close`. One that holds none is empty.
    pub fn closing_tags(&self) -> [&'static str; 2] {
        [self.tail.read, self.close.read].map(|marker| marker.find('<').map_or("", |start| &marker[start..]))
    }

    pub fn slots<'a>(&self) -> Slots<'a> {
        Slots { suffix: self.suffix, ..Slots::default() }
    }
}

impl Tags {
    pub fn nests(&self) -> bool {
        !self.item.is_empty()
    }

    /// Whether each tag is named after its key.
    #[inline]
    pub fn is_keyed(&self) -> bool {
        self.nests() && self.types == Types::Unsaid
    }

    pub fn escape<'t>(&self, label: &'t str) -> Cow<'t, str> {
        let used = self.entities.iter().filter(|(character, _)| label.contains(character));
        used.fold(label.into(), |label: Cow<'_, str>, (character, entity)| label.replace(character, entity).into())
    }

    #[inline]
    pub fn unescape<'t>(&self, label: &'t str) -> Cow<'t, str> {
        if self.entities.is_empty() || !label.contains('&') {
            return label.into();
        }
        let entities = self.entities.iter().rev();
        entities.fold(label.to_owned(), |label, (character, entity)| label.replace(entity, character)).into()
    }
}

impl Types {
    /// The `$type` of a value of this kind.
    pub fn word_for(self, kind: crate::json::Kind) -> &'static str {
        use crate::json::Kind;
        match (self, kind) {
            (Self::Unsaid, _) => "",
            (Self::IsString, Kind::String) => "true",
            (Self::IsString, _) => "false",
            (Self::Named, _) => kind.name(),
            (Self::Encoding, Kind::String) => "raw",
            (Self::Encoding, Kind::Object) => "dict",
            (Self::Encoding, Kind::Array) => "list",
            (Self::Encoding, _) => "json",
        }
    }
}

/// What is written for each placeholder of a template.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Slots<'a> {
    pub name: &'a str,
    pub key: &'a str,
    pub id: &'a str,
    pub index: &'a str,
    pub type_word: &'a str,
    pub text: &'a str,
    pub suffix: &'a str,
}

impl Slots<'_> {
    /// For messages: each placeholder shows what belongs there.
    pub const LEGEND: Self =
        Self { name: "NAME", key: "KEY", id: "ID", index: "INDEX", type_word: "TYPE", text: "", suffix: "" };

    pub fn push(&self, out: &mut String, template: &str) {
        let mut rest = template;
        while let Some((plain, after)) = rest.split_once('$') {
            let slot_len = match after.starts_with('_') {
                true => 1,
                false => after.bytes().take_while(u8::is_ascii_lowercase).count(),
            };
            out.push_str(plain);
            out.push_str(match &after[..slot_len] {
                "name" | "word" => self.name,
                "key" => self.key,
                "id" => self.id,
                "index" => self.index,
                "type" => self.type_word,
                "text" => self.text,
                "suffix" => self.suffix,
                _ => "",
            });
            rest = &after[slot_len..];
        }
        out.push_str(rest);
    }

    pub fn fill(&self, template: &str) -> String {
        let mut filled = String::with_capacity(template.len() + 16);
        self.push(&mut filled, template);
        filled
    }
}
