//! Every bound on input, in one place. `docs/limits.md` lists them for users.

/// Containers inside each other, in a value; subschemas inside each other, in a schema.
pub const NESTING: usize = 128;
/// The same in a response, which has a few containers around the arguments of a call.
pub const RESPONSE_NESTING: usize = NESTING + 16;
pub const TEXT_BYTES: usize = 64 << 20;
pub const INTEGER_DIGITS: usize = 4300;
/// Values visited in parsed data, where shared references can stand for far more than fits in memory.
pub const DATA_VALUES: usize = 1 << 24;
/// Keys of one map, or items of one set, that share a hash in the host, whose tables take quadratic time over those.
pub const EQUAL_HASHES: usize = 1000;
/// Issues in one error.
pub const ISSUES: usize = 20;
/// JSON values in one schema.
pub const SCHEMA_VALUES: usize = 1 << 20;
/// Subschemas, with the documents that references reach.
pub const SHAPES: usize = 200_000;
/// The memory for compiling one schema, patterns included. Work that keeps no memory is charged to it as well.
pub const COMPILE_BYTES: usize = 128 << 20;
/// Comparisons spent on proving that the members of unions differ. What is not proven by then is taken to be alike.
pub const PROOF_STEPS: usize = 1 << 24;
/// References and combinators in a row that all apply to the same value.
pub const CHAIN: usize = 64;
/// Subschemas that apply to the same value, counting a shared one each time that it is reached.
pub const FAN_OUT: usize = 100_000;
/// Unions, references and rules open at once in a run.
pub const INDIRECTIONS: usize = 1024;
/// Subschemas in a provider's document, with references inlined.
pub const DOCUMENT_NODES: usize = 20_000;
/// Bytes in a provider's document beyond those of its schema, with references inlined.
pub const DOCUMENT_BYTES: usize = 4 << 20;
/// A document is made smaller, where it can be, once it has this many bytes and `DOCUMENT_GROWTH` for each of its schema.
pub const DOCUMENT_BYTES_FREE: usize = 1500;
pub const DOCUMENT_GROWTH: usize = 15;
/// The notes of one pass over a schema. Each repeats its path, so they can far outgrow the schema.
pub const NOTE_BYTES: usize = 32 << 20;
pub const PATTERN_BYTES: usize = 128 << 10;
/// Backtracking steps for one match against a short string.
pub const PATTERN_STEPS: usize = 1 << 18;
/// Backtracking steps for all matches in one value: this many, and `PATTERN_STEPS_PER_BYTE` for what is matched.
pub const PATTERN_STEPS_IN_ALL: usize = 1 << 20;
pub const PATTERN_STEPS_PER_BYTE: usize = 16;
/// How often `unevaluated*` may read a value, before it draws on `PATTERN_STEPS_IN_ALL`.
pub const REREADS: usize = 256;
