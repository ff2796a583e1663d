//! The core of toolwire. Data moves one way:
//!
//! [`schema`] → `shape` → ([`dialect`] document, [`plan`]) → [`run`]
//!
//! [`json`] reads text for a run, [`lenient`] finds JSON in what a model wrote, and [`stream`] follows it as it arrives.
//! Each [`provider`] reads its responses into a [`turn`], and writes the messages that answer it. [`markup`] reads
//! a turn from a model's own text, and a [`relay`] sends a turn on to a client while it arrives. A [`conversation`] moves from one provider's requests to another's.

mod contract;
pub mod conversation;
pub mod dialect;
pub mod issue;
pub mod json;
pub mod lenient;
pub mod limits;
pub mod markup;
pub mod plan;
pub mod provider;
pub mod relay;
pub mod run;
pub mod schema;
mod shape;
pub mod stack;
pub mod stream;
pub mod turn;

pub use contract::{Audience, Definition, Error, compile, define};
