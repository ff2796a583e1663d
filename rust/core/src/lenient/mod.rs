//! The JSON in what a model wrote. Nothing here closes, completes or chooses: it finds one value, or says why not.

mod brackets;
mod extract;
mod fence;
mod prose;
mod repeats;
mod retry;

pub use fence::unfence;
pub use retry::{Failure, Options, Reading, Target, plan_for_any_json, second_chance};
