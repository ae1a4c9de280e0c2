//! `std::process::id` panics on WASI, so the linker sends its callers to the runtime's `getpid`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::process;
use crate::toolchain::Toolchain;

/// What to add to a link's `arguments`. It names a source file that this writes into `folder`.
pub fn replacement(arguments: &[&str], folder: &Path) -> Result<Vec<String>> {
    let Some(symbol) = symbol(arguments)? else {
        return Ok(Vec::new());
    };
    let source = folder.join("process_id.c");
    let code = format!(
        "int getpid(void);\nint id(void) __asm__(\"__wrap_{symbol}\");\nint id(void) {{ return getpid(); }}\n"
    );
    fs::write(&source, code)?;
    Ok(vec![
        super::text(&source)?.to_owned(),
        format!("-Wl,--wrap={symbol}"),
    ])
}

/// It holds a hash of the library's build. With LTO the library is not among the arguments.
fn symbol(arguments: &[&str]) -> Result<Option<String>> {
    let is_std = |path: &&&str| {
        let name = path.rsplit('/').next().unwrap_or_default();
        name.starts_with("libstd-") && name.ends_with(".rlib")
    };
    let Some(library) = arguments.iter().find(is_std) else {
        return Ok(None);
    };
    let mut command = Command::new(Toolchain::find()?.tool("llvm-nm"));
    let listed = process::capture(command.args(["--defined-only", "-j", library]))?;
    let names = String::from_utf8_lossy(&listed.stdout);
    Ok(names.lines().find(|name| is_id(name)).map(String::from))
}

/// In the legacy mangling, or in v0.
fn is_id(symbol: &str) -> bool {
    symbol.starts_with("_ZN3std7process2id17h")
        || symbol.starts_with("_RNvNtC") && symbol.ends_with("_3std7process2id")
}
