//! Writes the C headers through which Rove's guest runtime calls the host, from `rove-abi`.
//!
//! One text serves both pointer widths. It asserts every layout and public number that the host
//! relies on, so a runtime that disagrees with the host does not compile.

use rove_abi::{Constant, Declaration, Import, Item, Type, Width};

const DESCRIPTIONS: &[(&str, &[Item])] = &[
    ("files", rove_abi::files::DESCRIPTION),
    ("float", rove_abi::float::DESCRIPTION),
    ("mpi", rove_abi::mpi::DESCRIPTION),
    ("openmp", rove_abi::openmp::DESCRIPTION),
    ("sdk", rove_abi::sdk::DESCRIPTION),
    ("threads", rove_abi::threads::DESCRIPTION),
    ("wasi", rove_abi::wasi::DESCRIPTION),
];

/// The file name and the text of each. They come after `mpi.h` and `omp.h`, whose names they use.
pub fn generated_headers() -> impl Iterator<Item = (String, String)> {
    DESCRIPTIONS.iter().map(|(name, items)| {
        let items: String = items.iter().map(item).collect();
        let text = format!(
            "/* Written from Rove's runner/abi/src/{name}.rs, which has the comments. */\n\
             #pragma once\n#include <stddef.h>\n#include <stdint.h>\n{items}"
        );
        (format!("__rove_abi_{name}.h"), text)
    })
}

fn item(item: &Item) -> String {
    match *item {
        Item::Constants(name, list) => constants(name, list),
        Item::Struct(ty) => structure(ty),
        Item::Imports(imports) => imports.iter().map(import).collect(),
    }
}

/// WASI's types have names that the C library uses too, such as `iovec`, so they get a prefix.
fn type_name(name: &str) -> String {
    let is_wasi = rove_abi::wasi::DESCRIPTION.iter().any(|item| {
        matches!(*item, Item::Constants(it, _) | Item::Struct(Type::Struct { name: it, .. }) if it == name)
    });
    match is_wasi {
        true => format!("wasi_{}", snake_case(name)),
        false => snake_case(name),
    }
}

fn constants(name: &str, constants: &[Constant]) -> String {
    let tag = type_name(name);
    // WASI's types also repeat one another's names.
    let prefix = match tag.starts_with("wasi_") {
        true => format!("{}_", tag.to_uppercase()),
        false => String::new(),
    };
    let (mut own, mut asserts) = (String::new(), String::new());
    for Constant {
        name,
        public,
        value,
    } in constants
    {
        match *public {
            "" => own += &format!(" {prefix}{} = {value},", snake_case(name).to_uppercase()),
            _ => asserts += &assert(format!("{public} == {value}")),
        }
    }
    match own.is_empty() {
        true => asserts,
        false => format!("enum {tag} {{{own} }};\n{asserts}"),
    }
}

fn structure(ty: Type) -> String {
    let (name, mut text) = (spell(ty), String::new());
    let Type::Struct { public, fields, .. } = ty else {
        return text;
    };
    if public.is_empty() {
        let members: String = fields
            .iter()
            .map(|it| format!(" {};", declare(it)))
            .collect();
        text += &format!("{name} {{{members} }};\n");
    }
    text += &assert_bytes(format!("sizeof({name})"), |width| ty.size(width));
    for (index, field) in fields.iter().enumerate() {
        let member = field.name_in_c();
        text += &assert_bytes(format!("offsetof({name}, {member})"), |width| {
            rove_abi::offset(fields, index, width)
        });
        text += &assert_bytes(format!("sizeof((({name} *)0)->{member})"), |width| {
            field.ty.size(width)
        });
    }
    text
}

fn import(import: &Import) -> String {
    let Import {
        module,
        name,
        params,
        result,
        ..
    } = import;
    let list: Vec<String> = params.iter().map(type_of).collect();
    let list = if list.is_empty() {
        "void".into()
    } else {
        list.join(", ")
    };
    let sizes: String = (params.iter())
        .map(|param| {
            assert_bytes(format!("sizeof({})", type_of(param)), |width| {
                param.ty.size(width)
            })
        })
        .collect();
    format!(
        "__attribute__((import_module({module:?}), import_name({name:?})))\n{} __rove_host_{}({list});\n{sizes}",
        spell(*result),
        name.replace('-', "_")
    )
}

fn declare(declaration: &Declaration) -> String {
    let (ty, name) = (type_of(declaration), declaration.name_in_c());
    match ty.starts_with("union") {
        // The field is a member of this anonymous union.
        true => ty,
        false => format!("{ty} {name}"),
    }
}

fn type_of(declaration: &Declaration) -> String {
    match declaration.c_type.trim_matches('"') {
        "" => spell(declaration.ty),
        "const" => format!("const {}", spell(declaration.ty)),
        given => given.into(),
    }
}

fn spell(ty: Type) -> String {
    match ty {
        Type::Void => "void".into(),
        Type::Never => "_Noreturn void".into(),
        Type::Integer {
            bytes,
            is_signed: true,
        } => format!("int{}_t", 8 * bytes),
        Type::Integer { bytes, .. } => format!("uint{}_t", 8 * bytes),
        Type::Long { is_signed: true } => "intptr_t".into(),
        Type::Long { .. } => "size_t".into(),
        Type::Pointer(target) => format!("{} *", spell(*target)),
        Type::Struct {
            name, public: "", ..
        } => format!("struct {}", type_name(name)),
        Type::Struct { public, .. } => public.into(),
    }
}

fn assert(condition: String) -> String {
    format!("_Static_assert({condition}, \"the host relies on this\");\n")
}

fn assert_bytes(expression: String, bytes: impl Fn(Width) -> usize) -> String {
    let (narrow, wide) = (bytes(Width::Bits32), bytes(Width::Bits64));
    assert(format!(
        "{expression} == (sizeof(void *) == 4 ? {narrow} : {wide})"
    ))
}

fn snake_case(name: &str) -> String {
    let (mut words, mut last) = (String::new(), '_');
    for letter in name.chars() {
        if letter.is_uppercase() && last.is_lowercase() {
            words.push('_');
        }
        words.push(letter.to_ascii_lowercase());
        last = letter;
    }
    words
}

#[cfg(test)]
mod tests {
    use crate::toolchain::Toolchain;
    use std::process::Command;

    /// Clang's complaints about the public headers, `between` and then the generated ones.
    fn complaints(target: &str, between: &str) -> String {
        let headers: String = super::generated_headers().map(|(_, text)| text).collect();
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in crate::mpi::headers() {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let source = folder.path().join("source.c");
        let text = format!("#include <mpi.h>\n#include <omp.h>\n{between}\n{headers}");
        std::fs::write(&source, text).unwrap();
        let output = Command::new(Toolchain::find().unwrap().tool("clang"))
            .args([target, "-ffreestanding", "-fsyntax-only", "-Wall"])
            .args(["-Wno-pragma-once-outside-header", "-I"])
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../c/include"))
            .arg("-I")
            .args([folder.path(), &source])
            .output()
            .unwrap();
        assert_eq!(
            output.status.success(),
            output.stderr.is_empty(),
            "{output:?}"
        );
        String::from_utf8(output.stderr).unwrap()
    }

    #[test]
    fn clang_agrees_with_every_layout_and_number_at_both_widths() {
        for target in ["--target=wasm32", "--target=wasm64"] {
            assert_eq!(complaints(target, ""), "");
        }
    }

    #[test]
    fn a_type_that_does_not_grow_with_the_pointers_is_caught() {
        let narrow = "#define size_t uint32_t";
        assert_eq!(complaints("--target=wasm32", narrow), "");
        assert!(complaints("--target=wasm64", narrow).contains("the host relies on this"));
    }
}
