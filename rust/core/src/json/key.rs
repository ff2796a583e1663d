//! A known string, laid out so that it compares without a call or a second cache line.

const INLINE: usize = 32;
/// The bytes of a key, with its closing quote and its colon, that one comparison covers.
pub(super) const SHORT_KEY: usize = 16;

#[derive(Debug, Clone)]
pub struct Key {
    /// The name and `":`, as they stand in JSON text, padded with zeros.
    spelling: [u8; INLINE],
    /// The bytes of `spelling` in use; zero where the name is too long or needs escapes.
    spelled: u8,
    name: Box<str>,
}

/// `MASKS[n]` keeps the first `n` bytes of a little-endian word.
const MASKS: [u128; 17] = {
    let mut masks = [u128::MAX; 17];
    let mut bytes = 0;
    while bytes < 16 {
        masks[bytes] = (1 << (8 * bytes)) - 1;
        bytes += 1;
    }
    masks
};

impl Key {
    pub fn new(name: &str) -> Self {
        let mut key = Self { spelling: [0; INLINE], spelled: 0, name: name.into() };
        if name.len() + 2 <= INLINE && !name.bytes().any(super::scan::is_special) {
            key.spelling[..name.len()].copy_from_slice(name.as_bytes());
            key.spelling[name.len()..][..2].copy_from_slice(b"\":");
            key.spelled = name.len() as u8 + 2;
        }
        key
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    #[inline(always)]
    pub fn is(&self, text: &str) -> bool {
        let (text, len) = (text.as_bytes(), text.len());
        if len != self.name.len() {
            return false;
        }
        if self.spelled == 0 || len > INLINE {
            return text == self.name.as_bytes();
        }
        is_same(&self.spelling[..len], text)
    }

    /// The length of `name":`, if that is short and `chunk` starts with it.
    #[inline(always)]
    pub(super) fn short_spelling_in(&self, chunk: &[u8; SHORT_KEY]) -> Option<usize> {
        let len @ 1..=SHORT_KEY = usize::from(self.spelled) else { return None };
        (u128::from_le_bytes(*chunk) & MASKS[len] == u128::from_le_bytes(*self.spelling.first_chunk()?)).then_some(len)
    }

    /// The position after the colon, if `bytes` spell `name":` at `pos`.
    #[inline(always)]
    pub(super) fn end_in(&self, bytes: &[u8], pos: usize) -> Option<usize> {
        let len = usize::from(self.spelled);
        let equal = |half: usize, len: usize| {
            let own = self.spelling[half..].first_chunk().map_or(0, |chunk| u128::from_le_bytes(*chunk));
            window(bytes, pos + half) & MASKS[len.min(16)] == own
        };
        let found = match len {
            0 => false,
            1..=16 => equal(0, len),
            _ => equal(0, 16) && equal(16, len - 16),
        };
        found.then_some(pos + len)
    }
}

/// `own == text`, without a call to `memcmp` for short keys.
#[inline(always)]
pub fn is_same(own: &[u8], text: &[u8]) -> bool {
    match own.len() {
        len if len != text.len() => false,
        33.. => own == text,
        16.. => ends_equal::<16>(own, text),
        8.. => ends_equal::<8>(own, text),
        4.. => ends_equal::<4>(own, text),
        len @ 1.. => (own[0] == text[0]) & (own[len / 2] == text[len / 2]) & (own[len - 1] == text[len - 1]),
        0 => true,
    }
}

/// Compares the first and the last `N` bytes, which is all of them for lengths from `N` to twice `N`.
#[inline]
fn ends_equal<const N: usize>(left: &[u8], right: &[u8]) -> bool {
    (left.first_chunk::<N>() == right.first_chunk::<N>()) & (left.last_chunk::<N>() == right.last_chunk::<N>())
}

/// The sixteen bytes at `pos`, with zeros for those past the end.
#[inline]
fn window(bytes: &[u8], pos: usize) -> u128 {
    let rest = bytes.get(pos..).unwrap_or_default();
    if let Some(chunk) = rest.first_chunk() {
        u128::from_le_bytes(*chunk)
    } else if let Some(chunk) = bytes.last_chunk() {
        u128::from_le_bytes(*chunk).checked_shr(8 * (16 - rest.len() as u32)).unwrap_or(0)
    } else {
        rest.iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte))
    }
}

#[cfg(test)]
mod tests {
    use super::Key;

    #[test]
    fn one_different_byte_is_seen_at_every_length_and_position() {
        for len in 0..40 {
            let name: String = ('a'..='z').cycle().take(len).collect();
            let key = Key::new(&name);
            assert!(key.is(&name));
            for padding in [0, 3, 40] {
                let text = format!("{0}{name}\":{0}", " ".repeat(padding));
                assert_eq!(key.end_in(text.as_bytes(), padding), (len <= 30).then_some(padding + len + 2));
                assert_eq!(key.end_in(&text.as_bytes()[..padding + len + 1], padding), None);
            }
            for position in 0..len {
                let mut other = name.clone();
                other.replace_range(position..=position, "_");
                assert!(!key.is(&other));
                assert_eq!(key.end_in(format!("{other}\":1}}").as_bytes(), 0), None);
            }
        }
    }
}
