//! A handler's result as the text that the model reads.

pub mod answer;
mod scalars;
pub mod whole;
pub mod writer;
