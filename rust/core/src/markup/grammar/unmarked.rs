//! Regexes for text that holds none of a format's markers.
//!
//! Neither engine can subtract one regex from another, so the markers' starts are put in a trie. Text is then a row of
//! characters that leave the trie before any of its words has ended.

use std::collections::BTreeMap;

use super::lark::{Lark, push_regex_char, quantifier};

/// What the markers start with. No stem holds a second one.
const OPENERS: [char; 2] = ['<', '['];

/// The characters that the text is made of.
#[derive(Clone, Copy)]
pub(super) struct Alphabet {
    /// Those that are left out, as they stand in a class.
    pub excluded: &'static str,
    /// A regex for what may stand in their place. It may be empty.
    pub others: &'static str,
}

impl Alphabet {
    pub const ALL: Self = Self { excluded: "", others: "" };
}

/// The starts of markers, which no text may hold.
#[derive(Default)]
pub(super) struct Stems {
    next: BTreeMap<char, Stems>,
    is_end: bool,
}

/// The terminals from which text without markers is made: any number of `unit`, and then of `start`.
pub(super) struct Unmarked {
    unit: String,
    /// What begins like a marker.
    start: String,
}

impl Unmarked {
    pub fn any(&self) -> String {
        self.of_length(0, usize::MAX)
    }

    /// Text of a length. What begins like a marker is not counted, so the text may be longer than `max`.
    pub fn of_length(&self, min: usize, max: usize) -> String {
        let Self { unit, start } = self;
        match (min, max) {
            (_, 0) => r#""""#.into(),
            (1, _) => format!("({unit}{} {start}* | {start}+)", quantifier(min, max)),
            _ => format!("{unit}{} {start}*", quantifier(min, max)),
        }
    }
}

impl Stems {
    /// Adds the plain start of a pattern. With `has_other_bars`, any bar that the reader would take ends it.
    pub fn add(&mut self, pattern: &str, has_other_bars: bool) {
        let Some(start) = pattern.find(OPENERS).filter(|start| start + 2 < pattern.len()) else { return };
        let mut characters = pattern[start..].chars();
        let mut node = self.child(characters.next().unwrap_or_default());
        while let Some(character) = characters.next().filter(|character| !OPENERS.contains(character)) {
            let is_space =
                matches!(character, ' ' | '\n') || (character == '$' && characters.as_str().starts_with('_'));
            if is_space {
                crate::markup::SPACE.into_iter().for_each(|space| node.child(space).is_end = true);
                if character == '$' {
                    characters.next();
                }
            } else if character == '$' {
                break;
            } else if character == '｜' && has_other_bars {
                node.child('|').is_end = true;
                node = node.child(character);
                break;
            } else {
                node = node.child(character);
            }
        }
        node.is_end = true;
    }

    fn child(&mut self, character: char) -> &mut Self {
        self.next.entry(character).or_default()
    }

    pub fn unmarked(&self, alphabet: Alphabet, lark: &mut Lark) -> Unmarked {
        let mut openers = String::new();
        self.next.keys().for_each(|&opener| push_regex_char(&mut openers, opener));
        let excluded = openers + alphabet.excluded;
        let mut start = String::new();
        self.push_starts(&mut start);
        let start = lark.regex(&start);
        let mut exits = String::from(alphabet.others);
        self.push_exits(&excluded, &mut exits);
        let exits = lark.regex(&exits);
        Unmarked { unit: lark.terminal(&format!("/[^{excluded}]/ | {start}* {exits}")), start }
    }

    fn inner_children(&self) -> impl Iterator<Item = (char, &Self)> {
        self.next.iter().filter(|(_, child)| !child.is_end).map(|(&character, child)| (character, child))
    }

    /// Adds alternatives for every path that has not reached the end of a stem.
    fn push_starts(&self, regex: &mut String) {
        for (position, (character, child)) in self.inner_children().enumerate() {
            if position > 0 {
                regex.push('|');
            }
            push_regex_char(regex, character);
            if child.inner_children().next().is_some() {
                regex.push('(');
                child.push_starts(regex);
                regex.push_str(")?");
            }
        }
    }

    /// Adds alternatives for every such path, with a character after it that leaves the trie.
    fn push_exits(&self, excluded: &str, regex: &mut String) {
        for (character, child) in self.inner_children() {
            if !regex.is_empty() {
                regex.push('|');
            }
            push_regex_char(regex, character);
            regex.extend(["([^", excluded]);
            child.next.keys().for_each(|&next| push_regex_char(regex, next));
            regex.push(']');
            child.push_exits(excluded, regex);
            regex.push(')');
        }
    }
}
