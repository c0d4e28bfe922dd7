//! Cuts PTX text into statements, without comments and with single spaces.

use std::iter::Peekable;
use std::str::Chars;

use crate::Error;

pub enum Statement {
    /// What stood before a `;`.
    Terminated(String),
    /// A directive that ends with its line.
    Line(String),
    Label(String),
    /// The start of a block, with the text before it.
    Open(String),
    Close,
}

pub struct Statements<'a> {
    characters: Peekable<Chars<'a>>,
    line: u32,
}

impl<'a> Statements<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { characters: text.chars().peekable(), line: 1 }
    }

    /// Passes over a block of data, up to its closing brace.
    pub fn skip_block(&mut self) -> Result<(), Error> {
        let mut depth = 1_usize;
        while depth > 0 {
            match self.uncommented().ok_or_else(|| self.cut_off())? {
                '{' => depth += 1,
                '}' => depth -= 1,
                _ => {}
            }
        }
        Ok(())
    }

    fn cut_off(&self) -> Error {
        Error::Damaged(format!("line {}: the PTX ends within a statement", self.line))
    }

    fn raw(&mut self) -> Option<char> {
        self.characters.next().inspect(|&character| self.line += u32::from(character == '\n'))
    }

    /// The next character, where a comment reads as white space.
    fn uncommented(&mut self) -> Option<char> {
        match (self.raw()?, self.characters.peek()) {
            ('/', Some('/')) => {
                while self.raw().is_some_and(|character| character != '\n') {}
                Some('\n')
            }
            ('/', Some('*')) => {
                self.raw();
                while let Some(character) = self.raw() {
                    if character == '*' && self.characters.next_if_eq(&'/').is_some() {
                        return Some(' ');
                    }
                }
                // A comment with no end leaves its statement unfinished.
                Some('/')
            }
            (character, _) => Some(character),
        }
    }
}

impl Iterator for Statements<'_> {
    /// A statement with the line that it starts on.
    type Item = Result<(u32, Statement), Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut text = String::new();
        let mut start = self.line;
        let mut in_word = true;
        let mut in_initialiser = false;
        let statement = loop {
            let Some(character) = self.uncommented() else {
                if ends_with_line(&text) {
                    break Statement::Line(text);
                }
                return (!text.is_empty()).then(|| Err(self.cut_off()));
            };
            if text.is_empty() {
                start = self.line;
            }
            match character {
                ';' => break Statement::Terminated(text),
                '\n' if ends_with_line(&text) => break Statement::Line(text),
                '{' if text.is_empty() || text.starts_with('.') && !in_initialiser => {
                    break Statement::Open(text);
                }
                '}' if text.is_empty() => break Statement::Close,
                ':' if in_word => break Statement::Label(text.trim_end().into()),
                '"' => {
                    text.push('"');
                    text.extend(std::iter::from_fn(|| self.raw().filter(|&next| next != '"')));
                    text.push('"');
                }
                _ if character.is_whitespace() => {
                    if !text.is_empty() && !text.ends_with(' ') {
                        text.push(' ');
                    }
                }
                _ => {
                    in_word &= !text.ends_with(' ') && character != '.';
                    in_initialiser |= character == '=';
                    text.push(character);
                }
            }
        };
        Some(Ok((start, statement)))
    }
}

fn ends_with_line(text: &str) -> bool {
    [".version ", ".target ", ".address_size ", ".file ", ".loc "]
        .iter()
        .any(|directive| text.starts_with(directive))
}
