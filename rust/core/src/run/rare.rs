//! State that few runs need.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

/// An `Option<Box<T>>` that is dropped without a call while it is `None`.
pub(super) struct Rare<T>(ManuallyDrop<Option<Box<T>>>);

impl<T> Default for Rare<T> {
    fn default() -> Self {
        Self(ManuallyDrop::new(None))
    }
}

impl<T> Deref for Rare<T> {
    type Target = Option<Box<T>>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> DerefMut for Rare<T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<T> Drop for Rare<T> {
    #[inline]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        fn free<T>(content: &mut Option<Box<T>>) {
            *content = None;
        }
        if self.0.is_some() {
            free(&mut self.0);
        }
    }
}
