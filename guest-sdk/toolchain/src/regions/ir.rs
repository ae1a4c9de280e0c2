//! As much of LLVM's textual IR as the analysis needs: which names each instruction mentions.

use std::collections::{HashMap, HashSet};

/// Names keep their `@` or `%`, and their quotes if they have any.
#[derive(Default)]
pub struct Module<'a> {
    /// Declared functions have no instructions.
    pub functions: HashMap<&'a str, Function<'a>>,
    pub thread_locals: HashSet<&'a str>,
    /// What follows `=` in each global's line.
    globals: HashMap<&'a str, &'a str>,
}

pub struct Function<'a> {
    pub name: &'a str,
    pub instructions: Vec<Instruction<'a>>,
    /// Defined here, and the linker cannot put different code in its place.
    pub is_known: bool,
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub result: Option<&'a str>,
    pub opcode: &'a str,
    /// All that follows the opcode.
    pub operands: &'a str,
}

/// A call of `__kmpc_fork_call`.
pub struct Fork<'m, 'a> {
    pub location: String,
    pub body: Option<&'m Function<'a>>,
}

impl<'a> Module<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut module = Module::default();
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            let Some(name) = names(line).find(|name| name.starts_with('@')) else {
                continue;
            };
            let (before, after) = line.split_once(name).unwrap_or_default();
            if let ("", Some(definition)) = (before, after.strip_prefix(" = ")) {
                if definition
                    .split(' ')
                    .take(6)
                    .any(|word| word.starts_with("thread_local"))
                {
                    module.thread_locals.insert(name);
                }
                module.globals.insert(name, definition);
            } else if line.starts_with("declare ") {
                module.functions.insert(
                    name,
                    Function {
                        name,
                        instructions: Vec::new(),
                        is_known: false,
                    },
                );
            } else if line.starts_with("define ") {
                let body = lines.by_ref().take_while(|line| *line != "}");
                let instructions = body.filter_map(Instruction::parse).collect();
                let is_known = !before
                    .split(' ')
                    .any(|word| word == "weak" || word == "linkonce");
                module.functions.insert(
                    name,
                    Function {
                        name,
                        instructions,
                        is_known,
                    },
                );
            }
        }
        module
    }

    pub fn forks(&self) -> impl Iterator<Item = Fork<'_, 'a>> {
        let instructions = self
            .functions
            .values()
            .flat_map(|function| &function.instructions);
        instructions
            .filter(|call| call.callee() == Some("@__kmpc_fork_call"))
            .filter_map(|call| {
                let mut arguments = names(call.operands)
                    .filter(|name| name.starts_with('@'))
                    .skip(1);
                let location = self.string(self.referent(arguments.next()?)?)?;
                Some(Fork {
                    location,
                    body: arguments.next().and_then(|name| self.functions.get(name)),
                })
            })
    }

    /// The function of this name, or behind this alias.
    pub fn function(&self, name: &str) -> Option<&Function<'a>> {
        self.functions.get(name).or_else(|| {
            let (linkage, _) = self.globals.get(name)?.split_once("alias ")?;
            let replaceable = linkage.split(' ').any(|word| word == "weak");
            self.functions
                .get(self.referent(name).filter(|_| !replaceable)?)
        })
    }

    /// The global that another's definition names.
    fn referent(&self, global: &str) -> Option<&'a str> {
        names(self.globals.get(global)?).find(|name| name.starts_with('@'))
    }

    fn string(&self, global: &str) -> Option<String> {
        let (text, _) = self
            .globals
            .get(global)?
            .split_once(" c\"")?
            .1
            .split_once("\\00\"")?;
        let mut bytes = Vec::new();
        let mut rest = text;
        while let Some((plain, escaped)) = rest.split_once('\\') {
            bytes.extend(plain.bytes());
            let (byte, length) = match escaped
                .get(..2)
                .map(|digits| u8::from_str_radix(digits, 16))
            {
                Some(Ok(byte)) => (byte, 2),
                _ => (b'\\', 1),
            };
            bytes.push(byte);
            rest = escaped.get(length..)?;
        }
        bytes.extend(rest.bytes());
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

impl<'a> Instruction<'a> {
    /// Labels, comments and debug records are no instructions.
    fn parse(line: &'a str) -> Option<Self> {
        let line = line.strip_prefix("  ")?.trim_start();
        let (result, rest) = match line.split_once(" = ") {
            Some((result, rest)) if line.starts_with('%') => (Some(result), rest),
            _ => (None, line),
        };
        let rest = ["tail ", "musttail ", "notail "]
            .iter()
            .fold(rest, |rest, mark| rest.trim_start_matches(mark));
        let (opcode, operands) = rest.split_once(' ').unwrap_or((rest, ""));
        (!opcode.starts_with(['#', ';'])).then_some(Instruction {
            result,
            opcode,
            operands,
        })
    }

    pub fn is_call(&self) -> bool {
        matches!(self.opcode, "call" | "invoke" | "callbr")
    }

    /// The name right before the arguments. Inline assembly has none.
    pub fn callee(&self) -> Option<&'a str> {
        let mut candidates = positioned_names(self.operands).filter(|_| self.is_call());
        candidates
            .find(|(_, after)| after.starts_with('('))
            .map(|(name, _)| name)
    }

    pub fn calls(&self, prefix: &str) -> bool {
        self.callee()
            .is_some_and(|callee| callee[1..].starts_with(prefix))
    }
}

/// The global and local names in `text`, those of types included.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    positioned_names(text).map(|(name, _)| name)
}

/// Each name, with the text after it.
fn positioned_names(mut text: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        text = &text[text.find(['@', '%'])?..];
        let length = match text[1..].strip_prefix('"') {
            Some(quoted) => quoted.find('"')? + 3,
            None => {
                let ends = |c: char| !c.is_ascii_alphanumeric() && !"-$._".contains(c);
                text[1..].find(ends).map_or(text.len(), |end| end + 1)
            }
        };
        let (name, after) = text.split_at(length);
        text = after;
        Some((name, after))
    })
}

/// A name without its sigil and quotes.
pub fn bare(name: &str) -> &str {
    name[1..].trim_matches('"')
}
