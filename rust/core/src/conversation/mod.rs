//! A conversation, apart from any API. Each API reads its requests into this form, and writes them from it.
//!
//! read → mend → write
//!
//! What was read remembers the JSON that it came from. Within one API, whatever needed no mending is sent on as that
//! JSON, so that signatures, cache marks and unknown blocks survive.

mod api;
mod choice;
mod contents;
mod form;
mod ids;
mod layout;
mod links;
mod media;
mod misfit;
mod node;
mod notes;
mod pairing;
mod request;
mod restate;

pub use api::Requests;
pub(crate) use api::{Ids, Layout, Place};
pub use choice::{Choice, Mode, Offered};
pub use form::{Answer, Arguments, Block, Call, Content, Message, Role};
pub(crate) use ids::is_spelled_with;
pub(crate) use links::Link;
pub(crate) use media::MEGABYTE;
pub use media::{Media, Source};
pub(crate) use misfit::{Fitting, read_content};
pub use misfit::{Refused, Step};
pub use node::Node;
pub use request::{Order, Request, request};
pub use restate::{Origin, Tool, Tools};
