//! Reads the constants and the prototypes of Rove's own `omp.h`. It is no parser of C in general.

const TEXT: &str = include_str!("../../../../c/include/omp.h");

pub struct Header {
    pub constants: Vec<Constant>,
    pub routines: Vec<Routine>,
}

pub struct Constant {
    pub name: String,
    /// Its enumeration, or `int` if that has no name.
    pub ty: String,
    /// A number, another constant, or a sum of them.
    pub value: String,
}

pub struct Routine {
    /// Its name and its result.
    pub head: Declaration,
    pub parameters: Vec<Declaration>,
}

pub struct Declaration {
    pub name: String,
    /// One word, without `const`.
    pub ty: String,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Value,
    Pointer,
    Array,
}

impl Header {
    pub fn read() -> Header {
        let (mut constants, mut routines) = (Vec::new(), Vec::new());
        for statement in declarations().split(';') {
            if let Some((head, rest)) = statement.split_once('{') {
                let mut words = head.split_whitespace().skip_while(|word| *word != "enum");
                if let (Some(_), Some((list, _))) = (words.next(), rest.split_once('}')) {
                    constants.extend(enumeration(words.next().unwrap_or("int"), list));
                }
            } else if let Some((head, rest)) = statement.split_once('(')
                && let Some(list) = rest.strip_suffix(')')
            {
                let parameters = list.split(',').filter(|it| *it != "void");
                routines.push(Routine {
                    head: Declaration::parse(head),
                    parameters: parameters.map(Declaration::parse).collect(),
                });
            }
        }
        Header {
            constants,
            routines,
        }
    }
}

/// The header without its comments, its directives, and what only C++ sees.
fn declarations() -> String {
    let code: String = (TEXT.split("/*").skip(1))
        .filter_map(|piece| Some(piece.split_once("*/")?.1))
        .collect();
    let code = code.replace("\\\n", "").replace("ROVE_OMP_OPTIONAL", "");
    let lines = (code.lines()).filter(|line| !line.starts_with('#') && !line.starts_with("extern"));
    lines.collect::<Vec<_>>().join(" ")
}

fn enumeration(ty: &str, list: &str) -> Vec<Constant> {
    let mut next = "0".to_owned();
    let constants = list.split(',').map(|item| {
        let (name, value) = item.split_once('=').unwrap_or((item, &next));
        let constant = Constant {
            name: name.trim().into(),
            ty: ty.into(),
            value: value.trim().into(),
        };
        next = format!("{} + 1", constant.name);
        constant
    });
    constants.filter(|it| it.name.starts_with("omp_")).collect()
}

impl Declaration {
    fn parse(text: &str) -> Declaration {
        let words = text.split([' ', '*', '[', ']']);
        let words: Vec<_> = words.filter(|it| !["", "const"].contains(it)).collect();
        let [ty, name] = words[..] else {
            panic!("omp.h declares `{text}`, which is not a type and a name");
        };
        let shape = match (text.contains('*'), text.contains('[')) {
            (true, _) => Shape::Pointer,
            (_, true) => Shape::Array,
            _ => Shape::Value,
        };
        Declaration {
            name: name.into(),
            ty: ty.into(),
            shape,
        }
    }
}
