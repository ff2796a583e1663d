//! Reads the input and the tool choice of a request to Interactions.

use crate::conversation::{
    Answer, Arguments, Block, Call, Choice, Content, Fitting, Media, Message, Node, Role, read_content,
};

pub(super) fn step<'a>(given: &'a Node<'a>) -> Fitting<'a, Message<'a>> {
    if let Some(text) = given.text() {
        return Ok(Message::read(Role::User, vec![Block::new(Content::Text(text.into()))], given));
    }
    let said = |role| Ok(Message::read(role, read_content(given, "content", part)?, given));
    match given.string_at("type")? {
        "user_input" => said(Role::User),
        "model_output" => said(Role::Model),
        "system_input" => said(Role::System),
        // The input may be the user's content itself.
        "text" | "image" | "document" | "audio" | "video" => Ok(Message::item(Role::User, part(given)?, given)),
        "function_call" => {
            given.forbid(&["call_id"])?;
            let name = given.string_at("name")?.into();
            let call =
                Call { id: given["id"].id(), name, arguments: Arguments::read(&given["arguments"]), ..Call::default() };
            Ok(Message::item(Role::Model, Content::Call(call), given))
        }
        "function_result" => {
            let answer = Answer {
                id: given["call_id"].id(),
                name: given["name"].word().into(),
                failed: given["is_error"].flag() == Some(true),
                ..Answer::read(given, "result", part)?
            };
            Ok(Message::item(Role::User, Content::Answer(answer), given))
        }
        "message" | "function_call_output" => Err(given.misfit_at("type", "the type of a step")),
        kind => Ok(Message::item(Role::Model, Content::Other(kind), given)),
    }
}

fn part<'a>(given: &'a Node<'a>) -> Fitting<'a, Content<'a>> {
    let vague = match given.string_at("type")? {
        "text" => return Ok(Content::Text(given.string_at("text")?.into())),
        "image" => "image/*",
        "audio" => "audio/*",
        "video" => "video/*",
        "document" => "application/pdf",
        kind => return Ok(Content::Other(kind)),
    };
    let label = given["mime_type"].text().unwrap_or(vague);
    Ok(Content::Media(match given["uri"].text() {
        Some(url) => Media::at_url(label, url),
        None => Media::inline(label, given, "data")?,
    }))
}

pub(super) fn choice<'a>(request: &'a Node<'a>) -> Choice<'a> {
    let given = &request["generation_config"]["tool_choice"];
    let allowed = &given["allowed_tools"];
    Choice::by_word(given.text().unwrap_or(allowed["mode"].word())).among(&allowed["tools"])
}
