//! musl, the C library of 64-bit guests.
//!
//! Its headers are those for x86-64, so that types, layouts and constants are that Linux's.
//! `guest-sdk/c/musl` replaces the few that are about the processor. The rest of the port is in Rove's
//! runtime, which is linked before this library and so overrides any file of it.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{assignment, build_archive, copy_tree, entries, entry_name, files_ending, math_errors};
use crate::cache::{self, Workshop};
use crate::sources::MUSL;
use crate::target::Target;
use crate::toolchain::Toolchain;
use crate::{flags, runtime};

pub const ARCHIVES: &[&str] = &["lib/libc.a"];

/// The sysroot's folders for code that is part of the library, in search order.
pub const INTERNAL_HEADERS: [&str; 2] = ["src/include", "src/internal"];

/// The file in the sysroot that names each system call on a line.
const SYSTEM_CALLS: &str = "system-calls.txt";

const FLAGS: &[&str] = &[
    "-O2",
    "-w",
    "-std=c99",
    "-ffreestanding",
    "-fno-strict-aliasing",
    "-nostdinc",
    "-D_XOPEN_SOURCE=700",
];

/// What needs an ELF image or a processor's registers, and the allocator. The runtime has its own.
#[rustfmt::skip]
const LEFT_OUT: &[&str] = &[
    "env/__init_tls.c", "env/__libc_start_main.c", "env/__reset_tls.c", "internal/vdso.c",
    "ldso/dl_iterate_phdr.c", "ldso/tlsdesc.c", "malloc/calloc.c", "malloc/free.c", "malloc/libc_calloc.c",
    "malloc/lite_malloc.c", "malloc/memalign.c", "malloc/posix_memalign.c", "malloc/realloc.c",
    "malloc/replaced.c", "thread/__tls_get_addr.c", "thread/__unmapself.c", "thread/pthread_cancel.c",
    "thread/pthread_create.c",
    // It compares system calls in the preprocessor, which cannot compare addresses.
    "ipc/semtimedop.c",
];

/// glibc's size. It is also that of each stream's buffer, and a host call costs more than a system call.
const BUFFER_SIZE: (&str, &str) = ("#define BUFSIZ 1024", "#define BUFSIZ 8192");

/// Returns the sysroot.
pub fn ensure(toolchain: &Toolchain) -> Result<PathBuf> {
    let triple = format!("--target={}", Target::Linux64.triple());
    let flags = [&[triple.as_str()], FLAGS, flags::CODE_GENERATION].concat();
    let port = runtime::embedded("musl");
    let name = entry_name(
        "musl",
        &MUSL,
        (&flags, &port, LEFT_OUT, BUFFER_SIZE, math_errors::CHECKS),
    );
    cache::ensure(&name, |workshop| {
        eprintln!("rove: building the C library for guests, once (about a minute)");
        let source = MUSL.unpacked()?;
        workshop.write("licenses/musl.txt", &fs::read(source.join("COPYRIGHT"))?)?;
        install_headers(workshop, &source)?;
        for (path, contents) in &port {
            let path = path.strip_prefix("musl")?;
            let is_public = path.starts_with("bits");
            let folder = if is_public { "include" } else { "src/internal" };
            workshop.write(Path::new(folder).join(path), contents)?;
        }
        write_types(workshop, &source)?;
        write_system_calls(workshop, &source)?;
        compile(workshop, toolchain, &source, &flags)
    })
}

fn install_headers(workshop: &Workshop, source: &Path) -> Result<()> {
    let is_header = |path: &Path| path.extension().is_some_and(|it| it == "h");
    let product = workshop.product();
    for folder in INTERNAL_HEADERS.into_iter().chain(["include"]) {
        copy_tree(&source.join(folder), &product.join(folder), &is_header)?;
    }
    for architecture in ["arch/generic", "arch/x86_64"].map(|folder| source.join(folder)) {
        copy_tree(
            &architecture.join("bits"),
            &product.join("include/bits"),
            &is_header,
        )?;
        let is_internal = |path: &Path| is_header(path) && path.parent() == Some(&architecture);
        copy_tree(&architecture, &product.join("src/internal"), &is_internal)?;
    }
    let (theirs, ours) = BUFFER_SIZE;
    let stdio = fs::read_to_string(source.join("include/stdio.h"))?;
    ensure!(stdio.contains(theirs), "musl's stdio.h lacks `{theirs}`");
    workshop.write("include/stdio.h", stdio.replace(theirs, ours).as_bytes())?;
    let version = fs::read_to_string(source.join("VERSION"))?;
    let version = format!("#define VERSION {:?}\n", version.trim());
    workshop.write("src/internal/version.h", version.as_bytes())
}

/// `bits/alltypes.h` defines each type at most once, and only for a header that asks for it.
fn write_types(workshop: &Workshop, source: &Path) -> Result<()> {
    let mut header = String::new();
    for template in ["arch/x86_64/bits/alltypes.h.in", "include/alltypes.h.in"] {
        for line in fs::read_to_string(source.join(template))?.lines() {
            let (definition, name) = match line.split_once(' ') {
                Some(("TYPEDEF", rest)) => {
                    let name = rest.trim_end_matches(';').rsplit(' ').next();
                    (
                        format!("typedef {rest}"),
                        name.unwrap_or_default().to_owned(),
                    )
                }
                Some(("STRUCT", rest)) => {
                    let name = rest.split(' ').next().unwrap_or_default();
                    (format!("struct {rest}"), format!("struct_{name}"))
                }
                _ => {
                    header += &format!("{line}\n");
                    continue;
                }
            };
            header += &format!(
                "#if defined(__NEED_{name}) && !defined(__DEFINED_{name})\n\
                 {definition}\n#define __DEFINED_{name}\n#endif\n"
            );
        }
    }
    workshop.write("include/bits/alltypes.h", header.as_bytes())
}

/// The calls have x86-64's numbers, but are only those that aarch64 has too. musl then expresses the
/// old forms, such as `open`, by the new ones. See `syscall_arch.h` for the internal header.
fn write_system_calls(workshop: &Workshop, source: &Path) -> Result<()> {
    let table = |architecture: &str| {
        let text = fs::read_to_string(source.join(architecture).join("bits/syscall.h.in"))?;
        let calls = text.lines().filter_map(|line| {
            let (name, number) = line
                .strip_prefix("#define __NR_")?
                .split_once(char::is_whitespace)?;
            Some((name.to_owned(), number.trim().to_owned()))
        });
        anyhow::Ok(calls.collect::<Vec<_>>())
    };
    let (mut calls, newer) = (table("arch/x86_64")?, table("arch/aarch64")?);
    // Without its own call, `poll` compares system calls in the preprocessor.
    calls.retain(|(name, _)| name == "poll" || newer.iter().any(|(other, _)| other == name));

    let (mut public, mut names, mut each) = (String::new(), String::new(), String::new());
    let mut internal =
        "typedef long __rove_system_call(long, long, long, long, long, long);\n".to_owned();
    for (name, number) in calls {
        let numbered = format!("#define __NR_{name} {number}\n");
        public += &format!("{numbered}#define SYS_{name} {number}\n");
        internal += &format!(
            "{numbered}__rove_system_call __sys_{name};\n#define SYS_{name} ((long)__sys_{name})\n"
        );
        each += &format!(" each({name})");
        names += &format!("{name}\n");
    }
    internal += &format!("#define __ROVE_SYSTEM_CALLS(each){each}\n");
    workshop.write("include/bits/syscall.h", public.as_bytes())?;
    workshop.write("src/internal/bits/syscall.h", internal.as_bytes())?;
    workshop.write(SYSTEM_CALLS, names.as_bytes())
}

/// The functions that the library calls in place of a kernel.
pub fn system_calls(sysroot: &Path) -> Result<Vec<String>> {
    let names = fs::read_to_string(sysroot.join(SYSTEM_CALLS))?;
    Ok(names.lines().map(|name| format!("__sys_{name}")).collect())
}

fn compile(
    workshop: &Workshop,
    toolchain: &Toolchain,
    source: &Path,
    flags: &[&str],
) -> Result<()> {
    let mut flags: Vec<OsString> = flags.iter().map(Into::into).collect();
    for folder in INTERNAL_HEADERS.into_iter().chain(["include"]) {
        flags.push(assignment(
            "--include-directory",
            &workshop.product().join(folder),
        ));
    }
    let mut groups = Vec::new();
    for folder in entries(&source.join("src"))? {
        let mut files = files_ending(&folder, "c")?;
        files.retain(|path| !LEFT_OUT.iter().any(|name| path.ends_with(name)));
        for file in files.iter_mut().filter(|_| folder.ends_with("math")) {
            if let Some(text) = math_errors::checked(file) {
                *file = workshop
                    .directory()
                    .join(file.file_name().unwrap_or_default());
                fs::write(file, text)?;
            }
        }
        if !files.is_empty() {
            groups.push((flags.clone(), files));
        }
    }
    build_archive(workshop, toolchain, ARCHIVES[0], groups)
}
