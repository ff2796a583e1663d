//! The JSON in what a model wrote. Nothing here closes, completes or chooses: it finds one value, or says why not.

mod extract;
mod fence;
mod lenient;
mod prose;
mod repair;

pub use fence::unfence;
pub use lenient::{Failure, Options, Reading, Target, second_chance};
pub use repair::Repair;
