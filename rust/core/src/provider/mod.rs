//! The providers. One folder holds all that is known of each API: its dialects, its tool definitions, its responses and
//! stream events, and the conversations in its requests.
//!
//! The dialects were last compared with their sources on 2026-12-25. Where sources disagree, a dialect holds what is
//! safe under both readings.

mod anthropic;
mod bedrock;
mod gemini;
mod gemini_interactions;
mod mcp;
mod neutral;
mod openai_chat;
mod openai_realtime;
mod openai_responses;

mod envelope;
mod listing;
mod reading;
mod sent;
mod streaming;
mod trees;
mod turns;

pub(crate) use envelope::Envelope;
pub use envelope::Purpose;
pub(crate) use listing::is_key;
pub use listing::{BuiltIn, Function, Listed, call_keys, is_definition, listed, qualified_name};
pub use openai_chat::ending as ending_of_finish_reason;
pub use openai_responses::{BuiltInCall, built_in_calls, built_in_result, hold_back_built_in};
pub use reading::{Conversation, UsualResult};
pub use sent::Sent;
pub(crate) use sent::object;
pub use streaming::{Stream, Watcher};
pub use turns::{Outline, Turns};
pub(crate) use turns::{new_id, now};

use ahash::{AHashMap, AHashSet};

use crate::dialect::{self, Dialect, NameRule, Refusal, Usage};
use listing::Listing;

const APIS: [&[Provider]; 9] = [
    openai_chat::PROVIDERS,
    openai_responses::PROVIDERS,
    openai_realtime::PROVIDERS,
    anthropic::PROVIDERS,
    gemini::PROVIDERS,
    gemini_interactions::PROVIDERS,
    bedrock::PROVIDERS,
    mcp::PROVIDERS,
    neutral::PROVIDERS,
];

pub fn providers() -> impl Iterator<Item = &'static Provider> {
    APIS.into_iter().flatten()
}

/// Chat Completions, whose form the messages of a turn have where no API is known.
pub fn chat() -> &'static Conversation {
    openai_chat::PROVIDERS[0].conversation.expect("Chat has responses")
}

/// The first provider of each API. The others differ from it in their dialect alone.
fn apis() -> impl Iterator<Item = &'static Provider> {
    APIS.into_iter().filter_map(<[Provider]>::first)
}

/// An API in one of its dialects.
///
/// An envelope is JSON with placeholders: `$name`, `$description`, and `$schema`, which as `$schema?` is left out when
/// it declares nothing and as `$schema-text` is a string.
#[derive(Debug)]
pub struct Provider {
    pub name: &'static str,
    pub(crate) dialect: &'static Dialect,
    tool_names: Option<NameRule>,
    tools_per_request: usize,
    /// The envelope of a tool.
    tool: &'static str,
    /// Structured output, which may be stricter than the provider's tools.
    output: Option<(&'static Dialect, &'static str)>,
    pub listing: &'static Listing,
    /// `None` where no model answers.
    pub conversation: Option<&'static Conversation>,
}

impl Provider {
    /// Each of the distinct `names` if a tool may have it, or else an unused name that is close to it.
    pub fn tool_names(&self, names: &[String]) -> Vec<String> {
        let Some(rule) = &self.tool_names else { return names.to_vec() };
        let is_kept = |name: &String| name.is_empty() || rule.accepts(name);
        let mut taken: AHashSet<_> = names.iter().filter(|name| is_kept(name)).cloned().collect();
        let mut tried = AHashMap::new();
        let spell = |name: &String| {
            if is_kept(name) {
                return name.clone();
            }
            let respelled = rule.respell(name, |name| taken.contains(name), &mut tried);
            taken.insert(respelled.clone());
            respelled
        };
        names.iter().map(spell).collect()
    }

    /// Refuses the tools of one request if they break a limit on their sum.
    pub fn check_request(&self, tools: &[Usage]) -> Result<(), Refusal> {
        dialect::check_request(self.dialect, self.tools_per_request, tools)
    }
}
