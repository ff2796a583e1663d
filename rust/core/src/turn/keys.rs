//! The keys that a reader wants of an object, prepared so that most other keys are ruled out at a glance.

use std::any::Any;
use std::sync::OnceLock;

use crate::json::is_same;

const MARKS: usize = 128;
const MOST_NAMES: usize = 32;
/// A position past the last name.
const NONE: u8 = u8::MAX;

/// A hash table of names that is built at compile time.
#[derive(Debug)]
pub struct Keys {
    pub names: &'static [&'static str],
    /// For each mark, the position of the first name that has it.
    first_by_mark: [u8; MARKS],
    /// For each name, the position of the next one with the same mark.
    next_with_mark: [u8; MOST_NAMES],
    /// For the host, which may know a quicker way to find these names in its own objects.
    pub prepared: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Keys {
    pub const fn new(names: &'static [&'static str]) -> Self {
        let mut first_by_mark = [NONE; MARKS];
        let mut next_with_mark = [NONE; MOST_NAMES];
        let mut position = names.len();
        while position > 0 {
            position -= 1;
            let mark = mark(names[position].as_bytes());
            next_with_mark[position] = first_by_mark[mark];
            first_by_mark[mark] = position as u8;
        }
        Self { names, first_by_mark, next_with_mark, prepared: OnceLock::new() }
    }

    #[inline(always)]
    pub fn position(&self, key: &[u8]) -> Option<usize> {
        let mut position = usize::from(self.first_by_mark[mark(key)]);
        while !is_same(self.names.get(position)?.as_bytes(), key) {
            position = usize::from(self.next_with_mark[position]);
        }
        Some(position)
    }
}

/// A hash of a key's length, its first byte and its last.
#[inline(always)]
const fn mark(key: &[u8]) -> usize {
    match (key.first(), key.last()) {
        (Some(&first), Some(&last)) => (key.len() * 9 + first as usize + last as usize * 4) % MARKS,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::Keys;

    #[test]
    fn keys_with_the_same_mark_are_told_apart() {
        let keys = Keys::new(&["type", "id", "time"]);
        let positions = ["time", "type", "id", "tone", ""].map(|key| keys.position(key.as_bytes()));
        assert_eq!(positions, [Some(2), Some(0), Some(1), None, None]);
    }
}
