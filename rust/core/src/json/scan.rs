//! Vector scanning of string bodies. Every load stays inside the slice it is given.
#![allow(unsafe_code)]

use super::escape::{ESCAPES, escape, utf8};

/// Whether `byte` ends a plain run inside a string: a quote, a backslash or a control character.
#[inline(always)]
pub(crate) fn is_special(byte: u8) -> bool {
    byte == b'"' || byte == b'\\' || byte < 0x20
}

const BLOCK: usize = 64;

#[cfg(any(test, not(any(target_arch = "x86_64", target_arch = "aarch64"))))]
fn specials_portable(chunk: &[u8; 16]) -> u16 {
    chunk.iter().rev().fold(0, |mask, &byte| mask << 1 | u16::from(is_special(byte)))
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
use specials_portable as specials;

/// One bit for each special byte.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn specials(chunk: &[u8; 16]) -> u16 {
    use std::arch::x86_64::*;
    // SAFETY: every x86-64 has SSE2, and the unaligned load covers exactly `chunk`.
    unsafe {
        let bytes = _mm_loadu_si128(chunk.as_ptr().cast());
        let quotes = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b'"' as i8));
        let backslashes = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b'\\' as i8));
        let controls = _mm_cmpeq_epi8(bytes, _mm_min_epu8(bytes, _mm_set1_epi8(0x1F)));
        _mm_movemask_epi8(_mm_or_si128(_mm_or_si128(quotes, backslashes), controls)) as u16
    }
}

/// One bit for each special byte.
#[cfg(target_arch = "aarch64")]
#[inline(always)]
fn specials(chunk: &[u8; 16]) -> u16 {
    use std::arch::aarch64::*;
    const BITS: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128];
    // SAFETY: every AArch64 has NEON, and the loads cover exactly `chunk` and `BITS`.
    unsafe {
        let bytes = vld1q_u8(chunk.as_ptr());
        let marks = vorrq_u8(vceqq_u8(bytes, vdupq_n_u8(b'"')), vceqq_u8(bytes, vdupq_n_u8(b'\\')));
        let bits = vandq_u8(vorrq_u8(marks, vcltq_u8(bytes, vdupq_n_u8(0x20))), vld1q_u8(BITS.as_ptr()));
        u16::from(vaddv_u8(vget_low_u8(bits))) | u16::from(vaddv_u8(vget_high_u8(bits))) << 8
    }
}

#[inline(always)]
fn block_by_chunks(block: &[u8; BLOCK], specials: impl Fn(&[u8; 16]) -> u16) -> u64 {
    block.as_chunks().0.iter().rev().fold(0, |mask, chunk| mask << 16 | u64::from(specials(chunk)))
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    pub(super) fn available() -> bool {
        is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi1")
    }

    #[target_feature(enable = "avx2,bmi1")]
    fn block(block: &[u8; super::BLOCK]) -> u64 {
        block.as_chunks::<32>().0.iter().rev().fold(0, |mask, half| {
            // SAFETY: the unaligned load covers exactly `half`.
            let bytes = unsafe { _mm256_loadu_si256(half.as_ptr().cast()) };
            let quotes = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(b'"' as i8));
            let backslashes = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(b'\\' as i8));
            let controls = _mm256_cmpeq_epi8(bytes, _mm256_min_epu8(bytes, _mm256_set1_epi8(0x1F)));
            let bits = _mm256_movemask_epi8(_mm256_or_si256(_mm256_or_si256(quotes, backslashes), controls));
            mask << 32 | u64::from(bits as u32)
        })
    }

    #[target_feature(enable = "avx2,bmi1")]
    pub(super) fn skip_plain(bytes: &[u8], pos: usize) -> usize {
        super::skip_plain_with(bytes, pos, |bytes| block(bytes))
    }

    #[target_feature(enable = "avx2,bmi1")]
    pub(super) fn unescape(bytes: &[u8], pos: usize, out: &mut Vec<u8>) -> (usize, bool) {
        super::unescape_with(bytes, pos, out, |bytes| block(bytes))
    }
}

/// The position of the first special byte from `pos` on, or the length of `bytes`.
#[inline(always)]
pub(crate) fn find_special(bytes: &[u8], mut pos: usize) -> usize {
    // Most strings end within a chunk or two, before a wider scan would pay for its call.
    for _ in 0..3 {
        let Some(chunk) = bytes.get(pos..).and_then(<[u8]>::first_chunk) else { return find_in_tail(bytes, pos) };
        match specials(chunk) {
            0 => pos += 16,
            mask => return pos + mask.trailing_zeros() as usize,
        }
    }
    find_far(bytes, pos)
}

/// The position of the quote that ends a string, from `pos` on, which is not inside an escape. Nothing is checked.
///
/// Without such a quote it is the length of `bytes`, or one more if their last byte is the backslash of an escape.
#[inline(always)]
pub(crate) fn find_quote(bytes: &[u8], pos: usize) -> usize {
    let special = find_special(bytes, pos);
    match bytes.get(special) {
        Some(b'"') | None => special,
        Some(_) => find_quote_among_escapes(bytes, special),
    }
}

/// Escapes mostly come in numbers, as in source code, so all those of a block are found at once.
#[inline(never)]
fn find_quote_among_escapes(bytes: &[u8], mut pos: usize) -> usize {
    while let Some(block) = bytes.get(pos..).and_then(<[u8]>::first_chunk) {
        let mut mask = block_by_chunks(block, specials);
        let mut len = BLOCK;
        while mask != 0 {
            let offset = mask.trailing_zeros() as usize;
            let lowest = mask & mask.wrapping_neg();
            mask ^= lowest;
            match block[offset] {
                b'"' => return pos + offset,
                b'\\' => {
                    mask &= !(lowest << 1);
                    len = BLOCK.max(offset + 2);
                }
                _ => {}
            }
        }
        pos += len;
    }
    loop {
        pos = find_special(bytes, pos);
        match bytes.get(pos) {
            Some(b'"') | None => return pos,
            Some(b'\\') => pos += 2,
            Some(_) => pos += 1,
        }
    }
}

/// Fewer than sixteen bytes remain, so this reads the last sixteen and ignores those before `pos`.
#[inline(always)]
fn find_in_tail(bytes: &[u8], pos: usize) -> usize {
    let rest = bytes.get(pos..).unwrap_or_default();
    let plain = match bytes.last_chunk() {
        Some(chunk) => ((u32::from(specials(chunk)) | 1 << 16) >> (16 - rest.len())).trailing_zeros() as usize,
        None => rest.iter().take_while(|&&byte| !is_special(byte)).count(),
    };
    pos + plain
}

#[inline(never)]
fn find_far(bytes: &[u8], pos: usize) -> usize {
    let mut pos = skip_plain(bytes, pos);
    while let Some(chunk) = bytes[pos..].first_chunk() {
        match specials(chunk) {
            0 => pos += 16,
            mask => return pos + mask.trailing_zeros() as usize,
        }
    }
    find_in_tail(bytes, pos)
}

fn skip_plain(bytes: &[u8], pos: usize) -> usize {
    #[cfg(target_arch = "x86_64")]
    if avx2::available() {
        // SAFETY: the processor has the features, as just checked.
        return unsafe { avx2::skip_plain(bytes, pos) };
    }
    skip_plain_with(bytes, pos, |block| block_by_chunks(block, specials))
}

/// Advances to the first special byte, or until less than a block remains.
#[inline(always)]
fn skip_plain_with(bytes: &[u8], mut pos: usize, specials: impl Fn(&[u8; BLOCK]) -> u64) -> usize {
    while let Some(block) = bytes[pos..].first_chunk() {
        match specials(block) {
            0 => pos += BLOCK,
            mask => return pos + mask.trailing_zeros() as usize,
        }
    }
    pos
}

/// Copies a string body from `pos` to `out`, decoding escapes. It returns how far it got, and whether all
/// those were ASCII. It stops at any other special byte, near the end of `bytes`, and where the
/// spare capacity of `out` runs low.
pub(crate) fn unescape(bytes: &[u8], pos: usize, out: &mut Vec<u8>) -> (usize, bool) {
    #[cfg(target_arch = "x86_64")]
    if avx2::available() {
        // SAFETY: the processor has the features, as just checked.
        return unsafe { avx2::unescape(bytes, pos, out) };
    }
    unescape_with(bytes, pos, out, |block| block_by_chunks(block, specials))
}

#[inline(always)]
fn unescape_with(
    bytes: &[u8],
    start: usize,
    out: &mut Vec<u8>,
    specials: impl Fn(&[u8; BLOCK]) -> u64,
) -> (usize, bool) {
    let room = out.capacity() - out.len();
    let source = &bytes[start..bytes.len().min(start + room)];
    let target = out.spare_capacity_mut().as_mut_ptr().cast::<u8>();
    // Throughout, written <= read <= base + BLOCK + 11, and everything before `written` is initialised.
    let (mut base, mut read, mut written, mut ascii) = (0, 0, 0, true);
    // Runs are copied a whole block at a time, whatever their length: the excess is overwritten by the next run.
    let copy_block = |read: usize, written: usize| {
        // SAFETY: the loop leaves two blocks of `source` from `base` on, and read <= base + BLOCK at every call.
        // `target` has at least the length of `source`, and written <= read.
        unsafe { std::ptr::copy_nonoverlapping(source.as_ptr().add(read), target.add(written), BLOCK) };
    };
    'blocks: while let Some(window) = source[base..].first_chunk::<{ 2 * BLOCK }>() {
        // An escape that began in the last block has used up the first bytes of this one.
        let mut mask = specials(&window.as_chunks().0[0]) & (u64::MAX << (read - base));
        while mask != 0 {
            let offset = mask.trailing_zeros() as usize;
            copy_block(read, written);
            written += base + offset - read;
            read = base + offset;
            let meant = ESCAPES[usize::from(window[offset + 1])];
            if window[offset] != b'\\' {
                break 'blocks;
            }
            if meant == 0 {
                let Ok((character, end)) = escape(window, offset) else { break 'blocks };
                let (encoded, len) = utf8(character);
                // SAFETY: written <= read, and the escape at `read` is longer than these four bytes.
                unsafe { target.add(written).cast::<[u8; 4]>().write(encoded) };
                (read, written, ascii) = (base + end, written + len, ascii && len == 1);
                // Only the second half of a surrogate pair is another special byte.
                mask &= if len == 4 { u64::MAX.unbounded_shl(end as u32) } else { mask - 1 };
                continue;
            }
            // SAFETY: written <= read, which is inside `source`.
            unsafe { target.add(written).write(meant) };
            written += 1;
            read += 2;
            let lowest = mask & mask.wrapping_neg();
            mask &= !(lowest | lowest << 1);
        }
        base += BLOCK;
        if read < base {
            copy_block(read, written);
            written += base - read;
            read = base;
        }
    }
    // SAFETY: the first `written` spare bytes were initialised above.
    unsafe { out.set_len(out.len() + written) };
    (start + read, ascii)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bodies() -> impl Iterator<Item = Vec<u8>> {
        let mut rng = fastrand::Rng::with_seed(2);
        (0..3000).map(move |_| {
            let rarity = 1 << rng.u32(1..9);
            let pieces = (0..rng.usize(..500)).map(|_| match rng.u32(..rarity * 40) {
                0 => &b"\""[..],
                1 => b"\x1f",
                2 => b"\\u",
                3..15 => b"\\\\",
                15..30 => b"\\\"",
                30..40 => b"\\n",
                40..44 => "é".as_bytes(),
                44..48 => br"\u0041\u00e9\u3042\ud83d\ude00",
                _ => b"a",
            });
            pieces.flatten().copied().collect()
        })
    }

    #[test]
    fn every_path_finds_the_same_special_byte() {
        for body in bodies() {
            for pos in (0..=body.len()).step_by(7) {
                let expected = pos + body[pos..].iter().take_while(|&&byte| !is_special(byte)).count();
                assert_eq!(find_special(&body, pos), expected);
            }
            for chunk in body.as_chunks().0 {
                assert_eq!(specials(chunk), specials_portable(chunk));
            }
        }
    }

    #[test]
    fn the_closing_quote_is_found_wherever_the_text_ends() {
        for body in bodies() {
            for bytes in [&body[..], &body[..body.len() / 2]] {
                let mut expected = 0;
                while let Some(&byte) = bytes.get(expected).filter(|&&byte| byte != b'"') {
                    expected += 1 + usize::from(byte == b'\\');
                }
                assert_eq!(find_quote(bytes, 0), expected);
            }
        }
    }

    #[test]
    fn every_path_unescapes_alike() {
        for body in bodies() {
            let mut outs = [(); 3].map(|()| Vec::with_capacity(400));
            let ends = [
                unescape(&body, 0, &mut outs[0]),
                unescape_with(&body, 0, &mut outs[1], |block| block_by_chunks(block, specials)),
                unescape_with(&body, 0, &mut outs[2], |block| block_by_chunks(block, specials_portable)),
            ];
            // A block may end inside a character.
            let read = String::from_utf8_lossy(&body[..ends[0].0]);
            let expected: String = serde_json::from_str(&format!("\"{read}\"")).unwrap();
            assert_eq!(ends, [ends[0]; 3]);
            assert!(outs.iter().all(|out| String::from_utf8_lossy(out) == expected));
        }
    }
}
