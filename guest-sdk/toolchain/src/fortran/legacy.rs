//! Old idioms that gfortran takes with a warning, and that flang refuses.
//!
//! Only a source that flang has refused for one of them comes here. Each is rewritten in the preprocessed text, at
//! the place that flang names, into something that means the same.

use std::ops::Range;

/// The column of a continuation line's mark, in what `flang -E` prints.
const MARK: usize = 5;

/// The size of the largest type that a Hollerith constant can be assigned to.
const LONGEST_WORD: usize = 32;

enum Idiom {
    /// A constant subscript beyond its bounds, as with `COMMON A(1)`, or in a statement that never runs.
    Subscript { array: String, dimension: usize },
    /// `WORD = 4HTEXT`.
    Hollerith,
    /// A format in an array of numbers.
    Format,
}

/// Lines and columns count from 0.
struct Fault {
    file: String,
    line: usize,
    column: usize,
    idiom: Idiom,
}

/// A warning for each such idiom that flang's `messages` name.
pub fn complaints(messages: &str) -> Vec<String> {
    let warning = |Fault {
                       file, line, idiom, ..
                   }: Fault| {
        let what = match idiom {
            Idiom::Subscript { array, .. } => {
                format!("a subscript of '{array}' is beyond its bounds")
            }
            Idiom::Hollerith => "a Hollerith constant is assigned to a number".into(),
            Idiom::Format => "a format is in an array of numbers".into(),
        };
        format!("{file}:{}: warning: {what}", line + 1)
    };
    faults(messages).into_iter().map(warning).collect()
}

/// In the order of their places.
fn faults(messages: &str) -> Vec<Fault> {
    let lines = Vec::from_iter(messages.lines());
    let fault = |(index, line): (usize, &&str)| {
        let (place, idiom) = if let Some((place, rest)) = line.split_once(": error: subscript ") {
            let dimension = rest
                .split_once("dimension ")?
                .1
                .split(' ')
                .next()?
                .parse()
                .ok()?;
            let array = lines[index..]
                .iter()
                .find_map(|it| it.split_once("Declaration of '"))?
                .1;
            (
                place,
                Idiom::Subscript {
                    array: array.trim_end_matches('\'').into(),
                    dimension,
                },
            )
        } else if line.contains("ASSIGNMENT(=) matches operand types")
            && line.ends_with("and CHARACTER(KIND=1)")
        {
            (line.split_once(": error: ")?.0, Idiom::Hollerith)
        } else if line.contains("io-control-spec contains a reference to a non-integer") {
            (line.split_once("): ")?.0, Idiom::Format)
        } else {
            return None;
        };
        let index = |number: &str| number.parse::<usize>().ok()?.checked_sub(1);
        let (rest, column) = place.rsplit_once(':')?;
        let (file, line) = rest.rsplit_once(':')?;
        let file = file
            .trim_start_matches("error: loc(")
            .trim_matches('"')
            .into();
        Some(Fault {
            file,
            line: index(line)?,
            column: index(column)?,
            idiom,
        })
    };
    let mut faults = Vec::from_iter(lines.iter().enumerate().filter_map(fault));
    faults.sort_by_key(|it| (it.line, it.column));
    faults
}

/// A preprocessed source with each statement on one line.
pub struct Text {
    lines: Vec<Vec<u8>>,
}

impl Text {
    /// Takes what `flang -E` prints. Lines keep their numbers.
    pub fn new(preprocessed: &[u8]) -> Text {
        let (mut lines, mut first) = (Vec::<Vec<u8>>::new(), 0);
        for line in preprocessed.split(|&it| it == b'\n') {
            let is_continuation = line.get(MARK) == Some(&b'&');
            if let Some(statement) = lines
                .get_mut(first)
                .filter(|it| is_continuation && it.ends_with(b"&"))
            {
                statement.pop();
                statement.extend(&line[MARK + 1..]);
                lines.push(Vec::new());
            } else {
                first = lines.len();
                lines.push(line.into());
            }
        }
        Text { lines }
    }

    /// With the markers that tell flang the lines of the user's files.
    pub fn marked(&self) -> Vec<u8> {
        self.lines.join(&b'\n')
    }

    /// Without them, so that flang's messages have the places that [`Self::mend`] needs.
    pub fn unmarked(&self) -> Vec<u8> {
        let lines = self.lines.iter().map(|it| {
            if it.starts_with(b"#line ") {
                &[]
            } else {
                &it[..]
            }
        });
        Vec::from_iter(lines).join(&b'\n')
    }

    /// Rewrites the last idiom that `messages` name in each line, which moves no other. Returns whether there was any.
    pub fn mend(&mut self, messages: &str) -> bool {
        let mut has_changed = false;
        for faults in faults(messages).chunk_by(|a, b| a.line == b.line) {
            let Some((fault, line)) = faults
                .last()
                .and_then(|it| Some((it, self.lines.get_mut(it.line)?)))
            else {
                continue;
            };
            let mended = line
                .get(fault.column..)
                .and_then(|rest| match &fault.idiom {
                    Idiom::Subscript { array, dimension } => {
                        hide_subscript(rest, array, *dimension)
                    }
                    Idiom::Hollerith => transfer_hollerith(rest),
                    Idiom::Format => transfer_format(rest),
                });
            if let Some(mended) = mended {
                line.splice(fault.column.., mended);
                has_changed = true;
            }
        }
        has_changed
    }
}

/// Adds a zero that flang does not see as a constant, and that LLVM removes.
fn hide_subscript(text: &[u8], array: &str, dimension: usize) -> Option<Vec<u8>> {
    let follows_name = |at: &usize| {
        let name = text[..*at].trim_ascii().rsplit(|&it| it == b'%').next();
        text[*at] == b'('
            && name.is_some_and(|it| it.trim_ascii().eq_ignore_ascii_case(array.as_bytes()))
    };
    let open = (0..text.len()).find(follows_name)?;
    let subscript = items(text, open)
        .into_iter()
        .nth(dimension.checked_sub(1)?)?;
    let zero = [b"+(%loc(", &text[..open], b")-%loc(", &text[..open], b"))"].concat();
    if text[subscript.clone()].ends_with(&zero) {
        return None;
    }
    let bounds = text[subscript.clone()]
        .split(|&it| it == b':')
        .map(<[u8]>::trim_ascii);
    let hidden = bounds.map(|it| {
        if it.is_empty() {
            Vec::new()
        } else {
            [it, &zero].concat()
        }
    });
    Some(replaced(
        text,
        subscript,
        &Vec::from_iter(hidden).join(&b':'),
    ))
}

fn transfer_hollerith(text: &[u8]) -> Option<Vec<u8>> {
    let equals = text.iter().position(|&it| it == b'=')?;
    let constant = text[equals + 1..].trim_ascii_start();
    let (count, rest) = constant.split_at(
        constant
            .iter()
            .position(|it| it.eq_ignore_ascii_case(&b'h'))?,
    );
    let count: usize = str::from_utf8(count).ok()?.trim().parse().ok()?;
    let (word, after) = rest[1..].split_at(count.min(rest.len() - 1));
    let quoted = Vec::from_iter(word.split(|&it| it == b'\'')).join(&b"''"[..]);
    let (variable, blanks) = (&text[..equals], [b' '; LONGEST_WORD]);
    Some(
        [
            variable,
            b"= transfer('",
            &quoted,
            &blanks,
            b"', ",
            variable,
            b")",
            after,
        ]
        .concat(),
    )
}

/// An array of characters may hold a format.
fn transfer_format(text: &[u8]) -> Option<Vec<u8>> {
    let upper = text.to_ascii_uppercase();
    let find = |word: &[u8], within: Range<usize>| {
        let at = upper[within.clone()]
            .windows(word.len())
            .position(|it| it == word)?;
        Some(within.start + at + word.len())
    };
    let keyword = find(b"WRITE", 0..text.len()).or_else(|| find(b"READ", 0..text.len()))?;
    let controls = items(text, find(b"(", keyword..text.len())? - 1);
    let named = controls
        .iter()
        .filter(|it| upper[it.start..].trim_ascii_start().starts_with(b"FMT"));
    let named = named
        .filter_map(|it| Some(find(b"=", it.clone())?..it.end))
        .next();
    let format = named.or(controls.get(1).cloned())?;
    let characters = [b"transfer(", &text[format.clone()], b", [' '])"].concat();
    (!text[format.clone()].starts_with(b"transfer(")).then(|| replaced(text, format, &characters))
}

/// What the commas divide within the brackets that open at `open`.
fn items(text: &[u8], open: usize) -> Vec<Range<usize>> {
    let (mut items, mut start, mut depth) = (Vec::new(), open + 1, 0);
    for (at, byte) in text.iter().enumerate().skip(start) {
        match byte {
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            b',' if depth == 0 => items.push(std::mem::replace(&mut start, at + 1)..at),
            b')' => {
                items.push(start..at);
                break;
            }
            _ => {}
        }
    }
    items
}

fn replaced(text: &[u8], range: Range<usize>, new: &[u8]) -> Vec<u8> {
    [&text[..range.start], new, &text[range.end..]].concat()
}
