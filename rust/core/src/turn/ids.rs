//! Ids for calls that came without a usable one.

const ALPHABET: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
/// The one length that Mistral takes.
pub const MADE_ID_LENGTH: usize = 9;

/// Nine letters and digits, which every API takes. The same arguments give the same id in every process and release.
///
/// `traits` are what tells the call from those of other turns, such as its response's id, its name and its arguments.
pub fn made_id(position: usize, traits: &[&str]) -> String {
    // FNV-1a, because the hashers of libraries do not promise to stay the same.
    let mut hash: u64 = 0xcbf2_9ce4_8422_2325;
    // No text holds the byte 0xff, so it keeps the traits apart.
    let bytes = traits.iter().flat_map(|text| text.bytes().chain([0xff]));
    for byte in bytes.chain((position as u64).to_le_bytes()) {
        hash = (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    }
    let mut id = String::with_capacity(MADE_ID_LENGTH);
    for _ in 0..MADE_ID_LENGTH {
        id.push(ALPHABET[(hash % 62) as usize].into());
        hash /= 62;
    }
    id
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_position_and_each_trait_count() {
        let ids = [made_id(0, &["a", "b"]), made_id(1, &["a", "b"]), made_id(0, &["ab", ""]), made_id(0, &["a", "c"])];
        for (position, id) in ids.iter().enumerate() {
            assert_eq!(id.len(), 9);
            assert!(!ids[..position].contains(id));
        }
    }
}
