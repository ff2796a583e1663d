//! A hint to the processor. A gateway's tools are mostly out of the cache, and a call would otherwise wait for each
//! link from the spec to its fields in turn.

/// Addresses that are about to be read. They are never read through here, so any value is safe.
pub struct Prefetch<const N: usize>(pub [usize; N]);

impl<const N: usize> Prefetch<N> {
    /// Asks for `lines[n]` cache lines from the `n`th address on.
    #[inline]
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables, reason = "stable Rust has no such hint here"))]
    pub fn start(&self, lines: [usize; N]) {
        #[cfg(target_arch = "x86_64")]
        for (address, lines) in self.0.into_iter().zip(lines) {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            for line in 0..lines {
                // SAFETY: every x86-64 has the instruction, and it does not fault on any address.
                unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(address + 64 * line)) };
            }
        }
    }
}
