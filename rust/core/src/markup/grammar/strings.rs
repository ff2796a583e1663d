//! Regexes for strings that have a length, a pattern or a format.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look};

use super::lark::{push_regex_char, quantifier};
use crate::plan::Text;
use crate::schema::Pattern;
use crate::shape::Codec;

/// What JSON and Python escape in a string, as it stands in a class.
pub(super) const ESCAPED: &str = r#""\\\u0000-\u001f"#;
/// The escapes that both read alike. Half a surrogate pair is none.
pub(super) const ESCAPES: &str = r#"\\(["\\bfnrt]|u([0-9a-cA-CefEF][0-9a-fA-F]{3}|[dD][0-7][0-9a-fA-F]{2}))"#;

/// What the schema asks of a string.
#[derive(Clone, Copy)]
pub(super) struct StringRule<'p> {
    pub min: usize,
    pub max: usize,
    pub pattern: Option<&'p Pattern>,
    pub format: Option<&'p str>,
}

/// How the characters of a string are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Escaped,
    Raw,
    /// In a key without quotes, which keeps to the characters of a name.
    Name,
}

/// The regex for a [`StringRule`].
pub(super) struct Constrained {
    pub regex: String,
    /// True if it allows a `<`, and so may hold a marker.
    pub may_hold_marker: bool,
    /// The rules that it does not cover, in words.
    pub left_out: Vec<String>,
}

impl<'p> StringRule<'p> {
    pub const ANY: Self = Self { min: 0, max: usize::MAX, pattern: None, format: None };

    pub fn of(text: &'p Text) -> Self {
        let format = match text.codec {
            Some(Codec::DateTime) => Some("local date-time"),
            Some(Codec::Time) => Some("local time"),
            Some(Codec::Date) => Some("date"),
            Some(Codec::Duration) => Some("duration"),
            Some(Codec::Uuid) => Some("uuid"),
            Some(Codec::Base64) => Some("base64"),
            _ => text.format.map(|format| format.name.as_str()),
        };
        Self { min: text.min, max: text.max, pattern: text.pattern.as_deref(), format }
    }

    /// Whether it asks for no more than a length.
    pub fn is_free(&self) -> bool {
        self.min <= self.max && self.pattern.is_none() && self.format.is_none()
    }

    pub fn regex(&self, encoding: Encoding) -> Constrained {
        let mut left_out = Vec::new();
        let mut translation = Translation { encoding, regex: String::new(), may_hold_marker: false };
        let mut has_length = self.min == 0 && self.max == usize::MAX;
        let mut format = self.format;
        let hir = self.pattern.and_then(Pattern::syntax_tree).map(|hir| {
            let (hir, keeps_length) = self.with_length(hir);
            has_length |= keeps_length;
            hir
        });
        let has_pattern = hir.is_some_and(|hir| translation.push(&hir, true, true).is_some());
        if !has_pattern {
            left_out.extend(self.pattern.map(|pattern| format!("the pattern {}", pattern.source)));
            translation.regex.clear();
            translation.may_hold_marker = false;
            if let Some(regex) = format.and_then(format_regex) {
                translation.regex = regex;
                format = None;
                has_length = self.min <= 1 && self.max == usize::MAX;
            } else {
                translation.push_any(self.min, self.max.max(self.min));
                has_length = self.min <= self.max;
            }
        }
        left_out.extend(format.map(|format| format!("the format {format}")));
        left_out.extend((!has_length).then(|| "the length".to_owned()));
        Constrained {
            regex: format!("({})", translation.regex),
            may_hold_marker: translation.may_hold_marker,
            left_out,
        }
    }

    /// The pattern, narrowed to the length where that is simple. With it comes whether the length then holds.
    fn with_length(&self, hir: Hir) -> (Hir, bool) {
        if let HirKind::Concat(parts) = hir.kind()
            && let [start, middle, end] = &parts[..]
            && (start.kind(), end.kind()) == (&HirKind::Look(Look::Start), &HirKind::Look(Look::End))
            && let HirKind::Repetition(repetition) = middle.kind()
            && matches!(repetition.sub.kind(), HirKind::Class(_))
        {
            let mut narrowed = repetition.clone();
            narrowed.min = narrowed.min.max(u32::try_from(self.min).unwrap_or(u32::MAX));
            narrowed.max = narrowed.max.into_iter().chain(u32::try_from(self.max).ok()).min();
            if narrowed.max.is_none_or(|max| narrowed.min <= max) {
                return (Hir::concat(vec![start.clone(), Hir::repetition(narrowed), end.clone()]), true);
            }
        }
        // These lengths count bytes, of which a character has up to four.
        let properties = hir.properties();
        let is_anchored =
            properties.look_set_prefix().contains(Look::Start) && properties.look_set_suffix().contains(Look::End);
        let is_long_enough = properties.minimum_len().is_some_and(|len| len.div_ceil(4) >= self.min);
        let is_short_enough =
            self.max == usize::MAX || (is_anchored && properties.maximum_len().is_some_and(|len| len <= self.max));
        (hir, is_long_enough && is_short_enough)
    }
}

/// A regex that is being written.
struct Translation {
    encoding: Encoding,
    regex: String,
    may_hold_marker: bool,
}

impl Translation {
    /// Adds `hir`. A pattern is a search, so any text may stand at an end that is open, unless an anchor closes it.
    /// `None` where the engines have no such regex.
    fn push(&mut self, hir: &Hir, is_start_open: bool, is_end_open: bool) -> Option<()> {
        match hir.kind() {
            HirKind::Capture(capture) => self.push(&capture.sub, is_start_open, is_end_open),
            HirKind::Concat(parts) => self.push_row(parts, is_start_open, is_end_open),
            HirKind::Alternation(alternatives) => {
                for (position, alternative) in alternatives.iter().enumerate() {
                    self.regex.push(if position == 0 { '(' } else { '|' });
                    self.push(alternative, is_start_open, is_end_open)?;
                }
                self.regex.push(')');
                Some(())
            }
            HirKind::Look(Look::Start) if is_start_open => self.push_row(&[], false, is_end_open),
            HirKind::Look(Look::End) if is_end_open => self.push_row(&[], is_start_open, false),
            _ => {
                self.push_any_if(is_start_open);
                self.push_closed(hir)?;
                self.push_any_if(is_end_open);
                Some(())
            }
        }
    }

    fn push_row(&mut self, parts: &[Hir], is_start_open: bool, is_end_open: bool) -> Option<()> {
        let Some(last) = parts.len().checked_sub(1) else {
            self.push_any_if(is_start_open || is_end_open);
            return Some(());
        };
        for (position, part) in parts.iter().enumerate() {
            self.push(part, is_start_open && position == 0, is_end_open && position == last)?;
        }
        Some(())
    }

    fn push_closed(&mut self, hir: &Hir) -> Option<()> {
        match hir.kind() {
            HirKind::Empty => {}
            HirKind::Literal(literal) => {
                for character in str::from_utf8(&literal.0).ok()?.chars() {
                    self.push_class(class_of(&[(character, character)]))?;
                }
            }
            HirKind::Class(Class::Unicode(class)) => self.push_class(class.clone())?,
            HirKind::Class(Class::Bytes(class)) => self.push_class(class.to_unicode_class()?)?,
            HirKind::Repetition(repetition) => {
                self.regex.push('(');
                self.push(&repetition.sub, false, false)?;
                self.regex.push(')');
                self.regex +=
                    &quantifier(repetition.min as usize, repetition.max.map_or(usize::MAX, |max| max as usize));
            }
            _ => return None,
        }
        Some(())
    }

    fn push_any_if(&mut self, is_open: bool) {
        if is_open {
            self.push_any(0, usize::MAX);
        }
    }

    fn push_any(&mut self, min: usize, max: usize) {
        match self.encoding {
            Encoding::Escaped => self.regex += &format!("([^{ESCAPED}]|{ESCAPES})"),
            Encoding::Raw => self.regex += r"[\s\S]",
            Encoding::Name => self.regex += "[A-Za-z0-9_]",
        }
        self.regex += &quantifier(min, max);
        self.may_hold_marker |= self.encoding != Encoding::Name && max > "<a>".len();
    }

    fn push_class(&mut self, mut class: ClassUnicode) -> Option<()> {
        let mut alternatives = Vec::new();
        match self.encoding {
            Encoding::Raw => {}
            Encoding::Name => class.intersect(&class_of(&[('-', '.'), ('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')])),
            Encoding::Escaped => {
                let escapes = [('"', "\""), ('\\', r"\\"), ('\n', "n"), ('\r', "r"), ('\t', "t")];
                let letters: String = escapes.iter().filter(|(own, _)| holds(&class, *own)).map(|(_, l)| *l).collect();
                if !letters.is_empty() {
                    alternatives.push(format!(r"\\[{letters}]"));
                }
                class.difference(&class_of(&[('\0', '\x1f'), ('"', '"'), ('\\', '\\')]));
            }
        }
        self.may_hold_marker |= holds(&class, '<');
        alternatives.extend(class_regex(class));
        match &alternatives[..] {
            [] => return None,
            [only] if only.starts_with('[') || !only.contains('[') => self.regex += only,
            _ => self.regex += &format!("({})", alternatives.join("|")),
        }
        Some(())
    }
}

fn class_of(ranges: &[(char, char)]) -> ClassUnicode {
    ClassUnicode::new(ranges.iter().map(|&(start, end)| ClassUnicodeRange::new(start, end)))
}

fn holds(class: &ClassUnicode, character: char) -> bool {
    class.iter().any(|range| (range.start()..=range.end()).contains(&character))
}

fn class_regex(mut class: ClassUnicode) -> Option<String> {
    let mut regex = String::new();
    match class.ranges() {
        [] => return None,
        [only] if only.start() == only.end() => {
            push_regex_char(&mut regex, only.start());
            return Some(regex);
        }
        [only] if (only.start(), only.end()) == ('\0', char::MAX) => return Some(r"[\s\S]".into()),
        _ => regex.push('['),
    }
    if holds(&class, char::MAX) {
        class.negate();
        regex.push('^');
    }
    for range in class.iter() {
        push_regex_char(&mut regex, range.start());
        if range.end() > range.start() {
            regex.push('-');
            push_regex_char(&mut regex, range.end());
        }
    }
    Some(regex + "]")
}

/// The usual spellings of a format. All that they match is valid, and needs no escape.
fn format_regex(format: &str) -> Option<String> {
    const YEAR: &str = "[1-9][0-9]{3}";
    const DAY: &str = "((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)";
    const LEAP_YEAR: &str = "([1-9][0-9](0[48]|[2468][048]|[13579][26])|([2468][048]|[13579][26])00)";
    const TIME: &str = r"([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{1,6})?";
    const OFFSET: &str = r"(Z|[+\u002d]([01][0-9]|2[0-3]):[0-5][0-9])";
    const LABEL: &str = "[A-Za-z0-9]{1,20}(-[A-Za-z0-9]{1,20}){0,2}";
    const ATOM: &str = r"[A-Za-z0-9_+\u002d]{1,20}";
    const OCTET: &str = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])";
    const URL_CHARACTER: &str = r"([A-Za-z0-9._~!&'*+,;=:@\u002d\u002f]|%[0-9A-F]{2})";
    let date = || format!("({YEAR}-{DAY}|{LEAP_YEAR}-02-29)");
    let host = || format!(r"({LABEL}\.){{0,2}}{LABEL}");
    let domain = || format!(r"({LABEL}\.){{1,2}}[A-Za-z]{{2,20}}");
    Some(match format {
        "date" => date(),
        "time" => format!("{TIME}{OFFSET}"),
        "local time" => format!("{TIME}{OFFSET}?"),
        "date-time" => format!("{}T{TIME}{OFFSET}", date()),
        "local date-time" => format!("{}T{TIME}{OFFSET}?", date()),
        "duration" => {
            let time = "T(NH(NM(NS)?)?|NM(NS)?|NS)";
            format!("P(ND({time})?|{time})").replace('N', "[0-9]{1,5}")
        }
        "uuid" => "X{8}-X{4}-X{4}-X{4}-X{12}".replace('X', "[0-9a-fA-F]"),
        "base64" => "(X{4})*(X[AQgw]==|XX[AEIMQUYcgkosw048]=)?".replace('X', r"[A-Za-z0-9+\u002f]"),
        "email" => format!(r"{ATOM}(\.{ATOM}){{0,2}}@{}", domain()),
        "hostname" => host(),
        "ipv4" => format!(r"{OCTET}(\.{OCTET}){{3}}"),
        "uri" => {
            let parts = format!(r"(\u002f{URL_CHARACTER}*)?(\?{URL_CHARACTER}*)?(#{URL_CHARACTER}*)?");
            format!(r"[a-z]{{2,12}}:\u002f\u002f{}(:[1-9][0-9]{{0,3}})?{parts}", host())
        }
        _ => return None,
    })
}
