use std::borrow::Cow;

use super::{Fault, Key, Kind, Number, Str};

/// What follows in an object.
pub enum Next<V> {
    End,
    /// The key that the caller predicted, and its value.
    Predicted(V),
    /// Any other key. Read it as a string, then call [`Input::member_value`].
    Key(V),
}

/// Where a run's values come from: JSON text, or data that is already parsed.
///
/// A `Value` is a handle that can be read any number of times. Each reading method expects a value of its kind.
/// In text a container moves on from wherever the last read ended, so each of its values must be read to its end.
pub trait Input {
    type Value;
    type Items;
    type Members;
    /// Parsed data repeats no key, and needs no reading to pass over a value.
    const IS_PARSED: bool;

    fn kind(&self, at: &Self::Value) -> Kind;
    fn null(&mut self, at: &Self::Value) -> Result<(), Fault>;
    fn boolean(&mut self, at: &Self::Value) -> Result<bool, Fault>;
    fn number(&mut self, at: &Self::Value) -> Result<Number, Fault>;
    /// The exact decimal spelling of the number that was just read.
    fn literal(&self, at: &Self::Value) -> Cow<'_, str>;
    fn string<'a>(&'a mut self, at: &'a Self::Value) -> Result<Str<'a>, Fault>;
    /// Passes over a value of kind `Other`, which in text is a fault.
    fn other(&mut self, at: &Self::Value) -> Result<(), Fault>;

    fn items(&mut self, at: &Self::Value) -> Result<Self::Items, Fault>;
    fn next_item(&mut self, at: &Self::Value, items: &mut Self::Items) -> Result<Option<Self::Value>, Fault>;
    fn members(&mut self, at: &Self::Value) -> Result<Self::Members, Fault>;
    fn next_member(
        &mut self,
        at: &Self::Value,
        members: &mut Self::Members,
        predicted: Option<&Key>,
    ) -> Result<Next<Self::Value>, Fault>;
    fn member_value(&mut self, members: &mut Self::Members) -> Result<Self::Value, Fault>;

    /// A number that tells this value from every other in the input.
    fn identity(&self, at: &Self::Value) -> usize;
    /// Where the last read ended. Give it to [`Input::resume`] to pass over that value without reading it again.
    fn position(&self) -> usize;
    fn resume(&mut self, position: usize);
    /// Checks that nothing follows the root value.
    fn finish(&mut self) -> Result<(), Fault>;
    /// The text that the offset of a fault points into.
    fn source(&self) -> Option<&str>;
}
