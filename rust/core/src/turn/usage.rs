//! The tokens that a turn took, counted in the same way for every API.

use super::{At, Body, Read};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    /// All of the prompt, cached or not.
    pub input: u64,
    /// All that the model wrote, with its reasoning.
    pub output: u64,
    /// The part of `input` that was read from a cache.
    pub cached: u64,
    /// The part of `input` that was written to a cache.
    pub cache_written: u64,
    /// The part of `output` that is reasoning.
    pub reasoning: u64,
}

impl Usage {
    /// The part of `input` that no cache has seen. Anthropic and Bedrock call this the input.
    pub(crate) fn uncached(self) -> u64 {
        self.input.saturating_sub(self.cached).saturating_sub(self.cache_written)
    }

    /// The part of `output` that is not reasoning. Gemini calls this the output.
    pub(crate) fn visible(self) -> u64 {
        self.output.saturating_sub(self.reasoning)
    }

    pub(crate) fn total(self) -> u64 {
        self.input + self.output
    }
}

impl dyn Body + '_ {
    /// A number of tokens. Each fits in 48 bits, so that sums of a few cannot overflow.
    pub(crate) fn count(&mut self, at: At) -> Read<Option<u64>> {
        let count = match self.index(at)? {
            None if at.is_set() => self.label(at)?.and_then(|float| float.strip_suffix(".0")?.parse().ok()),
            count => count,
        };
        Ok(count.filter(|&count| count < 1 << 48))
    }

    /// Like `count`, where a missing number means zero.
    pub(crate) fn count_or_zero(&mut self, at: At) -> Read<u64> {
        Ok(self.count(at)?.unwrap_or(0))
    }
}
