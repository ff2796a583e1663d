//! The keys that a reader wants of an object, prepared so that most other keys are ruled out at a glance.

use crate::json::is_same;

const MARKS: usize = 128;

#[derive(Debug)]
pub struct Keys {
    pub names: &'static [&'static str],
    /// For each mark, the position of the first name that has it, or else a position past the last name.
    first_by_mark: [u8; MARKS],
}

impl Keys {
    pub const fn new(names: &'static [&'static str]) -> Self {
        let mut first_by_mark = [u8::MAX; MARKS];
        let mut position = names.len();
        while position > 0 {
            position -= 1;
            first_by_mark[mark(names[position].as_bytes())] = position as u8;
        }
        Self { names, first_by_mark }
    }

    #[inline(always)]
    pub(super) fn position(&self, key: &[u8]) -> Option<usize> {
        let first = usize::from(self.first_by_mark[mark(key)]);
        (first..self.names.len()).find(|&position| is_same(self.names[position].as_bytes(), key))
    }
}

/// A hash of a key's length and its first byte.
#[inline(always)]
const fn mark(key: &[u8]) -> usize {
    match key {
        [first, ..] => (key.len() * 9 + *first as usize) % MARKS,
        [] => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::Keys;

    #[test]
    fn keys_with_the_same_mark_are_told_apart() {
        let keys = Keys::new(&["type", "id", "text"]);
        let positions = ["text", "type", "id", "tool", ""].map(|key| keys.position(key.as_bytes()));
        assert_eq!(positions, [Some(2), Some(0), Some(1), None, None]);
    }
}
