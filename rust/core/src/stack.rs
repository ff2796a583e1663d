//! Recursion that respects the thread's real stack, which can be as small as 128 KiB.
//!
//! Code that may call the host asks [`is_low`] and gives up, because an interpreter must stay on the stack that it
//! knows. Code that is all Rust runs in [`with_room`].

/// Left for what a recursion calls at its deepest point: a pattern, or a validator of the host's.
const RESERVE: usize = 24 << 10;
/// More than any recursion needs within the limits on nesting.
const ROOM: usize = 4 << 20;

/// Whether one more level of recursion could overflow the stack.
pub fn is_low() -> bool {
    stacker::remaining_stack().is_some_and(|remaining| remaining < RESERVE)
}

/// Runs `work` here if the stack has room, and otherwise on a temporary one. `work` must not call the host.
pub fn with_room<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(ROOM, 4 * ROOM, work)
}
