//! What a client puts together from a relay's events is the call that was made, in its declared form, or else does not
//! parse. The relay's source is cut anywhere and may be damaged, under every dialect.
#![no_main]

use std::sync::Arc;

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use serde_json::{Value, json};
use toolwire_core::Audience;
use toolwire_core::dialect::{decode, parse};
use toolwire_core::markup::{self, Format};
use toolwire_core::plan::Plan;
use toolwire_core::provider::{Purpose, Stream, ending_of_finish_reason, providers};
use toolwire_core::relay::{Client, Form, Relay, Tool};
use toolwire_core::schema::{Document, Options};
use toolwire_core::turn::{Evidence, Growing, Progress};
use toolwire_fuzz::turns::pieces;
use toolwire_fuzz::{generate, same};

/// Arguments for a schema: its wire form of a value, any value, or any text.
fn arguments(bytes: &mut Unstructured<'_>, encode: &dyn Fn(&Value) -> Option<Value>) -> Result<String> {
    let value = generate::value(bytes, 3)?;
    Ok(match bytes.int_in_range(0..=3)? {
        0 => bytes.arbitrary::<&str>()?.to_owned(),
        1 => format!("{value:#}"),
        _ => encode(&value).unwrap_or(value).to_string(),
    })
}

/// A Chat stream with these calls, whose pieces come in any order.
fn chat_stream(bytes: &mut Unstructured<'_>, calls: &[String]) -> Result<String> {
    let chunk = |delta: Value, reason: Value| {
        format!("data: {}\n\n", json!({"choices": [{"delta": delta, "finish_reason": reason}]}))
    };
    let mut stream = String::new();
    let mut unsent: Vec<_> = calls.iter().map(String::as_str).enumerate().collect();
    while !unsent.is_empty() {
        let which = if bytes.ratio(1, 8)? { bytes.choose_index(unsent.len())? } else { 0 };
        let (index, rest) = unsent[which];
        let (piece, after) = rest.split_at(rest.ceil_char_boundary(bytes.int_in_range(1..=9)?));
        let mut call = json!({"index": index, "function": {"arguments": piece}});
        if rest.len() == calls[index].len() {
            call["id"] = format!("c{index}").into();
            call["function"]["name"] = "f".into();
        }
        stream += &chunk(json!({"tool_calls": [call]}), Value::Null);
        unsent[which].1 = after;
        if after.is_empty() {
            unsent.remove(which);
        }
    }
    Ok(stream
        + &chunk(json!({"content": "é\""}), (*bytes.choose(&["tool_calls", "length", "content_filter", "?"])?).into()))
}

/// The id and the arguments of each call in the events, and whether the stop reason lets them run.
fn assembled(events: &str) -> (Vec<(String, String)>, bool) {
    let mut calls: Vec<(String, String)> = Vec::new();
    let mut may_run = false;
    for data in events.lines().filter_map(|line| line.strip_prefix("data: ")).filter(|data| *data != "[DONE]") {
        let event: Value = serde_json::from_str(data).unwrap();
        let choice = &event["choices"][0];
        let chat = &choice["delta"]["tool_calls"][0];
        let kind = event["type"].as_str().unwrap_or_default();
        let added = if kind == "response.output_item.added" { &event["item"]["call_id"] } else { &Value::Null };
        if let Some(id) = [&chat["id"], added, &event["content_block"]["id"]].into_iter().find_map(Value::as_str) {
            calls.push((id.to_owned(), String::new()));
        }
        let delta = if kind == "response.function_call_arguments.delta" {
            &event["delta"]
        } else {
            &event["delta"]["partial_json"]
        };
        if let Some(piece) = chat["function"]["arguments"].as_str().or(delta.as_str()) {
            calls.last_mut().unwrap().1 += piece;
        }
        may_run |= choice["finish_reason"] == "tool_calls"
            || event["delta"]["stop_reason"] == "tool_use"
            || kind == "response.completed";
    }
    (calls, may_run)
}

fn check_calls(events: &str, progress: &Progress, plan: &Plan) {
    let (assembled, may_run) = assembled(events);
    for (id, text) in assembled {
        assert!(!text.trim_ascii().is_empty(), "blank: {events}");
        let has_id = |parts: &Growing| parts.made_id.as_ref().or(parts.id.as_ref()) == Some(&id);
        let call = progress.turn.calls.iter().find(|call| has_id(&call.parts)).unwrap();
        let objection = progress.turn.ending.objection(call.state, || Evidence::of_text(&call.parts.arguments));
        let is_barred = objection.is_some() || call.parts.flaw.is_some();
        assert!(!(may_run && is_barred), "runs: {events}");
        let Some(received) = parse(&text).filter(|_| !is_barred) else { continue };
        let wire = if matches!(call.parts.arguments.trim_ascii(), "" | "null") { "{}" } else { &call.parts.arguments };
        // What follows the end of a call that was already sent makes the response fail.
        let Some(wire) = parse(wire) else {
            assert!(!may_run, "made valid: {events}");
            continue;
        };
        let made = if call.parts.name == "f" { decode(plan, wire) } else { wire };
        assert!(same(&received, &made), "{received} for {made}: {events}");
    }
}

fn check(mut bytes: Unstructured<'_>) -> Result<()> {
    let provider = *bytes.choose(&providers().collect::<Vec<_>>())?;
    let client = *bytes.choose(&Client::ALL)?;
    let (is_text, repair, cuts, damage, position, byte): (bool, bool, u8, u8, u16, u8) = bytes.arbitrary()?;
    let Ok(document) = Document::new(generate::document(&mut bytes)?, Options::default()) else { return Ok(()) };
    let options = &Default::default();
    let audience =
        Audience { provider, purpose: Purpose::Tool, name: "f", description: None, json_strings: true, options };
    let Ok((plan, definition)) = toolwire_core::define(&Arc::new(document), &audience) else { return Ok(()) };
    let encode = |value: &Value| definition.encode(value, false).ok();
    let calls = (0..bytes.int_in_range(1..=3)?).map(|_| arguments(&mut bytes, &encode)).collect::<Result<Vec<_>>>()?;

    let in_tags = |call: &String| format!("<tool_call>{{\"name\": \"f\", \"arguments\": {call}}}</tool_call>");
    let mut sent =
        if is_text { calls.iter().map(in_tags).collect() } else { chat_stream(&mut bytes, &calls)? }.into_bytes();
    let position = usize::from(position) % sent.len();
    match damage % 4 {
        0 => sent.truncate(position),
        1 => sent[position] = byte,
        _ => {}
    }

    let tool = Tool { name: "f", namespace: None, plan: &plan, form: Form::Json, lax: false };
    let tools = |call: &Growing| (call.name == "f").then_some(tool);
    if is_text {
        let plans = |name: &str| (name == "f").then_some(&plan);
        let mut reader =
            markup::Reader::new(Format::named("hermes").unwrap(), markup::Options { in_reasoning: false, repair });
        let mut relay = Relay::new(client, "m", None);
        let fed = pieces(&sent, cuts).try_for_each(|piece| {
            reader.feed_bytes(piece, &plans).map(|()| relay.follow(&mut reader.progress, &tools))
        });
        reader.finish_reason = Some(ending_of_finish_reason(if damage % 4 == 0 { b"length" } else { b"stop" }));
        let outcome = fed.and(reader.finish("", &plans));
        relay.close(&mut reader.progress, &tools, outcome.err().as_ref());
        check_calls(relay.events(), &reader.progress, &plan);
    } else {
        let chat = providers().find(|provider| provider.name == "openai").unwrap().conversation.unwrap();
        let is_tool = |name: &str| name == "f";
        let mut stream = Stream::new(chat);
        let mut relay = Relay::new(client, "m", Some(chat));
        let fed = pieces(&sent, cuts)
            .try_for_each(|piece| stream.bytes(piece, &is_tool, &mut |progress| relay.follow(progress, &tools)));
        let outcome = fed.and(stream.finish(&is_tool));
        relay.close(&mut stream.progress, &tools, outcome.err().as_ref());
        check_calls(relay.events(), &stream.progress, &plan);
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(Unstructured::new(bytes)).unwrap_or_default());
