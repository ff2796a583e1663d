//! The core of toolwire. Data moves one way:
//!
//! [`schema`] → `shape` → ([`dialect`] document, [`plan`]) → [`run`]
//!
//! [`json`] reads text for a run, [`lenient`] finds JSON in what a model wrote, and [`stream`] follows it as it arrives.

mod contract;
pub mod dialect;
pub mod issue;
pub mod json;
pub mod lenient;
pub mod limits;
pub mod plan;
pub mod run;
pub mod schema;
mod shape;
pub mod stream;

pub use contract::{Audience, Definition, Error, compile, define};
