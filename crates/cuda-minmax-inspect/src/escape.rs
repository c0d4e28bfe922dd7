//! Keeps text from an input from changing how a terminal or an editor shows the output.

/// Whether a character is a control character, a line separator, or has Unicode's `Bidi_Control`
/// property.
pub fn needs_escape(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
        )
}

/// The text with each character that [`needs_escape`] written as in a Rust literal. A tab becomes a
/// space.
pub fn printable(text: impl ToString) -> String {
    let mut escaped = String::new();
    for character in text.to_string().chars() {
        match character {
            '\t' => escaped.push(' '),
            _ if needs_escape(character) => escaped.extend(character.escape_default()),
            _ => escaped.push(character),
        }
    }
    escaped
}
