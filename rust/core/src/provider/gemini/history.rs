//! Reads the contents and the tool choice of a request to Gemini.

use crate::conversation::{Answer, Arguments, Block, Call, Choice, Content, Fitting, Media, Message, Node, Role};

static NO_ARGUMENTS: Node<'static> = Node::Object(Vec::new());

pub(super) fn content<'a>(given: &'a Node<'a>) -> Fitting<'a, Message<'a>> {
    // The SDK takes the user's text for a content.
    if let Some(text) = given.text() {
        return Ok(Message::read(Role::User, vec![Block::new(Content::Text(text.into()))], given));
    }
    let role = match given["role"].word() {
        "user" | "function" | "tool" | "" => Role::User,
        "model" => Role::Model,
        "system" => Role::System,
        _ => return Err(given.misfit_at("role", r#""user" or "model""#)),
    };
    given.forbid(&["content"])?;
    let parts = match &given["parts"] {
        Node::List(parts) => &parts[..],
        only @ Node::Object(_) => std::slice::from_ref(only),
        // A stopped candidate's content has a role alone.
        Node::Null if role == Role::Model => &[],
        _ => return Err(given.misfit_at("parts", "a list")),
    };
    let blocks = parts.iter().map(|own| Ok(Block::read(part(own)?, own)));
    Ok(Message::read(role, blocks.collect::<Fitting<'a, _>>()?, given))
}

fn part<'a>(given: &'a Node<'a>) -> Fitting<'a, Content<'a>> {
    if !given.is_object() {
        return Err(given.misfit("a part"));
    }
    let call = &given["functionCall"];
    let response = &given["functionResponse"];
    let inline = &given["inlineData"];
    let file = &given["fileData"];
    Ok(if call.is_set() {
        let name = call.string_at("name")?.into();
        // A call without arguments has no `args`.
        let arguments =
            if call["args"].is_set() { Arguments::read(&call["args"]) } else { Arguments::Given(&NO_ARGUMENTS) };
        Content::Call(Call { id: call["id"].id(), name, arguments, ..Call::default() })
    } else if response.is_set() {
        Content::Answer(result(response)?)
    } else if given["thought"].flag() == Some(true) {
        Content::Other("thought")
    } else if inline.is_set() {
        Content::Media(Media::inline(inline["mimeType"].word(), inline, "data")?.named(&inline["displayName"]))
    } else if file.is_set() {
        Content::Media(Media::at_url(file["mimeType"].word(), file.string_at("fileUri")?))
    } else if given["text"].is_set() {
        Content::Text(given.string_at("text")?.into())
    } else {
        let mut keys = given.members().iter().map(|(key, _)| *key);
        Content::Other(keys.find(|key| !key.starts_with("thought")).unwrap_or("an empty part"))
    })
}

/// `output` and `error` alone are the value and the failure. Any other response is the value as a whole.
fn result<'a>(given: &'a Node<'a>) -> Fitting<'a, Answer<'a>> {
    let response = &given["response"];
    let (value, failed) = match response.members() {
        [("output", value)] => (value, false),
        [("error", value)] => (value, value.is_set()),
        _ => (response, false),
    };
    let mut answer = Answer {
        id: given["id"].id(),
        name: given.string_at("name")?.into(),
        text: value.text().map_or_else(|| value.to_json().into(), Into::into),
        is_json: value.text().is_none(),
        failed,
        given: Some(response).filter(|response| response.is_set()),
        ..Answer::default()
    };
    let held = given.list_at("parts")?;
    if !held.is_empty() {
        let mut parts = vec![Content::Text(std::mem::take(&mut answer.text))];
        for own in held {
            parts.push(part(own)?);
        }
        answer.set_parts(parts);
    }
    Ok(answer)
}

pub(super) fn choice<'a>(request: &'a Node<'a>) -> Choice<'a> {
    let given = &request["toolConfig"]["functionCallingConfig"];
    Choice::by_word(given["mode"].word()).among(&given["allowedFunctionNames"])
}
