//! No provider: `{name, description, parameters}`, with the schema as it was declared.

use super::listing::get;
use super::{Listing, Provider};
use crate::dialect::JSON_SCHEMA;

pub(super) const PROVIDERS: &[Provider] = &[NEUTRAL];

/// The other providers start from this one.
pub(super) const NEUTRAL: Provider = Provider {
    name: "json-schema",
    dialect: &JSON_SCHEMA,
    tool_names: None,
    tools_per_request: usize::MAX,
    tool: r#"{"name":"$name","description":"$description","parameters":"$schema"}"#,
    output: None,
    listing: &Listing {
        schema: |fields| get(fields, "schema").cloned(),
        call: (&[], &["parameters"]),
        ..Listing::PLAIN
    },
    conversation: None,
};
