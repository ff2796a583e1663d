//! The Model Context Protocol: an entry of a `tools/list` result.

use super::listing::get;
use super::neutral::NEUTRAL;
use super::{Listing, Provider};
use crate::dialect::{DOTTED, Dialect, JSON_SCHEMA, NameRule, Root};

/// Source: the MCP specification 2026-07-28, "Tools".
const MCP: Dialect = Dialect { root: Root::Object, boolean_properties: false, ..JSON_SCHEMA };

pub(super) const PROVIDERS: &[Provider] = &[Provider {
    name: "mcp",
    dialect: &MCP,
    tool_names: Some(NameRule { first: DOTTED, rest: DOTTED, longest: 128 }),
    tool: r#"{"name":"$name","description":"$description","inputSchema":"$schema"}"#,
    listing: &Listing {
        holders: &["tools", "result"],
        // With `json` inside, the key is Bedrock's.
        schema: |fields| get(fields, "inputSchema").filter(|schema| schema.get("json").is_none()).cloned(),
        options: &["title", "annotations", "icons", "outputSchema", "_meta"],
        call: (&["params"], &["arguments"]),
        ..Listing::PLAIN
    },
    ..NEUTRAL
}];
