//! JSON for a terminal, a pipe or a log.

use std::fmt::Write;

use serde_json::Value;
use tacita_core::text::is_printable;

/// JSON itself escapes only some of the characters that a terminal acts on.
pub(crate) fn to_text(json: &Value) -> String {
    let mut text = String::new();
    for character in json.to_string().chars() {
        if is_printable(character) {
            text.push(character);
        } else {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(text, "\\u{unit:04x}");
            }
        }
    }
    text
}

/// An object with the fields of both, but for those of the second that are null.
pub(crate) fn join(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more.into_iter().filter(|(_, value)| !value.is_null()));
    }
    object
}
