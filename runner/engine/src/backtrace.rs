//! Says where a thread was when it trapped. Nothing here is prepared before then.

use crate::ending::Crash;
use crate::limits;
use crate::programs::Programs;
use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian, SectionId};
use rove_rewrite::Site;
use std::collections::HashMap;
use std::convert::Infallible;
use wasmparser::{KnownCustom, Name, Parser, Payload};

type Lines<'a> = addr2line::Context<EndianSlice<'a, LittleEndian>>;

/// A line for each call, from the innermost. A recursion is named once.
pub fn describe(programs: &Programs, crash: &Crash) -> String {
    let symbols = Symbols::read(programs);
    let mut offsets = Vec::new();
    if symbols.lines.is_some() {
        let rewritten = Vec::from_iter(crash.running.iter().map(|it| it.offset.unwrap_or(0)));
        let options = programs.options(crash.addressing);
        offsets = rove_rewrite::locate(&programs.wasm, &options, &rewritten).unwrap_or_default();
    }
    offsets.resize(crash.running.len(), None);
    let names = crash.running.iter().map(|it| it.function.clone());
    let running = names.map(Option::unwrap_or_default).zip(offsets);
    let held = crash.held.iter().map(|&site| symbols.of_site(site));
    let calls = running.chain(held);
    let mut lines = Vec::from_iter(calls.flat_map(|(name, offset)| symbols.describe(name, offset)));
    lines.dedup();
    let shown = lines.iter().take(limits::BACKTRACE_LINES);
    shown.map(|line| format!("\n    in {line}")).collect()
}

/// What a module says of its own functions. None of it has been validated, so any may be missing.
#[derive(Default)]
struct Symbols<'a> {
    names: HashMap<u32, &'a str>,
    /// By function, where its body begins in the file. An import has none.
    bodies: Vec<Option<usize>>,
    /// DWARF's addresses count from here.
    code_start: usize,
    lines: Option<Lines<'a>>,
}

impl<'a> Symbols<'a> {
    fn read(programs: &'a Programs) -> Self {
        let mut symbols = Self {
            bodies: vec![None; programs.info.imports.len()],
            ..Self::default()
        };
        let mut sections = HashMap::new();
        for payload in Parser::new(0)
            .parse_all(&programs.wasm)
            .map_while(Result::ok)
        {
            match payload {
                Payload::CodeSectionStart { range, .. } => symbols.code_start = range.start,
                Payload::CodeSectionEntry(body) => symbols.bodies.push(Some(body.range().start)),
                Payload::CustomSection(section) => {
                    symbols.names.extend(function_names(section.as_known()));
                    sections.insert(section.name(), section.data());
                }
                _ => {}
            }
        }
        if sections.contains_key(SectionId::DebugLine.name()) {
            let section = |id: SectionId| {
                let bytes = sections.get(id.name()).copied().unwrap_or_default();
                Ok::<_, Infallible>(EndianSlice::new(bytes, LittleEndian))
            };
            let Ok(dwarf) = Dwarf::load(section);
            symbols.lines = Lines::from_dwarf(dwarf).ok();
        }
        symbols
    }

    /// The function's name, and the site's offset in the file.
    fn of_site(&self, Site { function, offset }: Site) -> (String, Option<usize>) {
        let name = self.names.get(&function).map(|&name| name.into());
        let body = self.bodies.get(function as usize).copied().flatten();
        (
            name.unwrap_or_else(|| format!("function {function}")),
            body.map(|start| start + offset as usize),
        )
    }

    /// The functions that were inlined at this offset of the file, and then the one that has it.
    fn describe(&self, name: String, offset: Option<usize>) -> Vec<String> {
        let mut calls = offset.and_then(|it| self.look_up(it)).unwrap_or_default();
        // DWARF may know the place and not the function, or only its name without a namespace.
        let place = calls.pop().map(|(_, place)| place).unwrap_or_default();
        let inlined = calls.into_iter();
        let inlined = inlined.map(|(name, place)| format!("{}{place} (inlined)", printable(&name)));
        inlined.chain([printable(&name) + &place]).collect()
    }

    /// From the innermost: each function's name, and its place in words.
    fn look_up(&self, offset: usize) -> Option<Vec<(String, String)>> {
        let address = offset.checked_sub(self.code_start)? as u64;
        let frames = self.lines.as_ref()?.find_frames(address);
        let mut frames = frames.skip_all_loads().ok()?;
        let frames = std::iter::from_fn(|| frames.next().ok().flatten());
        let calls = frames.take(limits::BACKTRACE_LINES).map(|frame| {
            let name = (frame.function).and_then(|it| Some(it.demangle().ok()?.into_owned()));
            let place = frame.location.and_then(|location| {
                let line = location.line.map(|line| format!(":{line}"));
                Some(format!(
                    " at {}{}",
                    printable(location.file?),
                    line.unwrap_or_default()
                ))
            });
            (name.unwrap_or_default(), place.unwrap_or_default())
        });
        Some(calls.collect())
    }
}

fn function_names(section: KnownCustom<'_>) -> Vec<(u32, &str)> {
    let KnownCustom::Name(subsections) = section else {
        return Vec::new();
    };
    let maps = (subsections.into_iter().map_while(Result::ok)).filter_map(|names| match names {
        Name::Function(map) => Some(map),
        _ => None,
    });
    let namings = maps.flat_map(|map| map.into_iter().map_while(Result::ok));
    namings.map(|it| (it.index, it.name)).collect()
}

fn printable(text: &str) -> String {
    text.escape_debug().take(limits::SYMBOL_CHARS).collect()
}
