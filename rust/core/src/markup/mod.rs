//! Tool calls in a model's own text. One table describes the formats, and three things are made from it: a reader, a
//! writer, and a grammar for constrained decoding.

mod formats;
mod grammar;
mod marker;
mod read;
pub(crate) mod signs;
mod syntax;
mod typing;
mod write;

pub use grammar::{Choice, Grammar, GrammarOptions, SpecialToken, grammar};
pub use read::{Options, Reader};
pub use syntax::{FORMATS, Format};
pub use write::{Draft, DraftCall, write};

use crate::plan::Plan;

/// The plan of the tool that the model calls by this name.
pub type Tools<'a, 'p> = &'a dyn Fn(&str) -> Option<&'p Plan>;

/// In a model's text, a tool that takes free text is a function of one string with this key.
pub const FREE_TEXT_KEY: &str = "input";

/// JSON's white space, which has no form feed. Whole and streamed text agree only if every step means the same by it.
const SPACE: [char; 4] = [' ', '\n', '\r', '\t'];

/// A known mistake that has one reading.
#[derive(Debug, Clone, Copy)]
enum Slip {
    Wrapper,
    ClosingTag,
    SelfClosingTag,
    Bars,
    RoundBrackets,
    EmptyValue,
    HalfFramed,
}

impl Slip {
    /// The mistake, and its repair.
    fn in_words(self) -> (&'static str, &'static str) {
        match self {
            Self::Wrapper => ("its opening marker is missing", "read a call without its opening marker"),
            Self::ClosingTag => ("a closing tag is missing", "read a call without its last closing tag"),
            Self::SelfClosingTag => ("a tag closes itself", "read a tag that closes itself"),
            Self::Bars => ("its markers have the wrong bars", "read markers with ASCII or doubled bars"),
            Self::RoundBrackets => ("its arguments are not in braces", "read arguments in round brackets"),
            Self::EmptyValue => ("a value is empty", "left out an empty value that is no string"),
            Self::HalfFramed => {
                ("a string has a line break on one side only", "took a line break on one side of a string for framing")
            }
        }
    }
}
