//! Links objects into a module, and refuses one that would trap for a reason known now.
//!
//! Most programs take one run of wasm-ld. If the module shows that something must be mended, the inputs
//! are changed, and linked again.

mod adapters;
mod common;
pub mod inputs;
mod linker;
pub mod shared;
mod zeros;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::inputs::{Argument, Objects};
use self::linker::Linked;
use crate::driver::Build;
use crate::module::{self, Module};
use crate::process::{self, reject};
use crate::{blas, diagnosis, dispatcher, flags, launcher, object, prototypes};

/// `objects` are those of the command line's sources, in order.
pub fn link(build: &Build, objects: &[PathBuf], output: &Path) -> Result<()> {
    let inputs = inputs::resolve(&build.line, objects).and_then(|it| blas::supply(build, it));
    let linked = inputs.and_then(|inputs| match build.line.is_shared {
        true => shared::write(build, &inputs, output),
        false => link_program(build, inputs, output),
    });
    linked.inspect_err(|_| {
        if output.is_file() {
            fs::remove_file(output).ok();
        }
    })
}

fn link_program(build: &Build, mut inputs: Vec<Argument>, output: &Path) -> Result<()> {
    let (scratch, libraries) = (build.scratch.path(), linker::libraries(build, &inputs)?);
    if (inputs.iter().filter_map(Argument::file)).any(shared::is_library) {
        let mut objects = Objects::read(&inputs)?;
        shared::take_constructors(&mut objects);
        inputs = objects.write(scratch)?;
    }
    inputs.extend_from_slice(&libraries);
    let mut linked = link_once(build, &inputs)?;
    if linked.module.is_empty() {
        // The linker was only asked a question.
        return linked.show_messages(false);
    }

    let own = |inputs: &[Argument]| inputs[..inputs.len() - libraries.len()].to_vec();
    while let Some(more) = common::with_values(&own(&inputs), &linked.module, scratch)? {
        inputs = [&more[..], &libraries].concat();
        linked = link_once(build, &inputs)?;
    }
    let largest = common::largest(&linked.module)?;
    let mut adapters = String::new();
    if wrongly_called_function(&linked)?.is_some() || prototypes::disagree(&linked.module)? {
        let mut objects = Objects::read(&inputs)?;
        adapters = adapters::adapt(&mut objects, &linked.module)?;
        inputs = objects.write(scratch)?;
    }
    let dispatcher = dispatcher::wider_source(&linked.module)?.unwrap_or_default();
    let mut first = compile_all(build, [&adapters, &largest.sizes, &dispatcher])?;
    for (number, variable) in largest.variables.iter().enumerate() {
        let path = scratch.join(format!("common-{number}.o"));
        zeros::write(&path, build.line.target, variable)?;
        first.push(Argument::File(path));
    }
    let last = compile_all(build, [&largest.padding])?;
    if !first.is_empty() || !last.is_empty() {
        linked = link_once(build, &[first, inputs, last].concat())?;
    }

    check_calls(&linked)?;
    let spent = [prototypes::SECTION, prototypes::RESULTS_SECTION];
    let mut module = object::without_sections(&linked.module, &spent)?;
    module::skip_zeroing(&mut module)?;
    launcher::write_program(output, &module)
}

fn link_once(build: &Build, inputs: &[Argument]) -> Result<Linked> {
    linker::run(build, inputs)?.check()
}

/// The objects of those of our generated sources that are not empty.
fn compile_all<const N: usize>(build: &Build, sources: [&str; N]) -> Result<Vec<Argument>> {
    let compile = |source| {
        let path = (tempfile::tempdir_in(&build.scratch)?.keep()).join("generated.c");
        let object = path.with_extension("o");
        fs::write(&path, source)?;
        let mut command = build.clang();
        command.args(flags::CODE_GENERATION);
        command.args(["-std=gnu23", "-ffreestanding", "-O1", "-c", "-o"]);
        process::run(command.arg(&object).arg(path))?;
        Ok(Argument::File(object))
    };
    let wanted = sources.into_iter().filter(|source| !source.is_empty());
    wanted.map(compile).collect()
}

fn wrongly_called_function(linked: &Linked) -> Result<Option<&str>> {
    let mut names = Module::parse(&linked.module)?.function_names.into_iter();
    Ok(names.find_map(adapters::target_of_stub))
}

fn check_calls(linked: &Linked) -> Result<()> {
    let wrongly_called = wrongly_called_function(linked)?;
    linked.show_messages(wrongly_called.is_some())?;
    if let Some(function) = wrongly_called {
        return Err(reject(diagnosis::mismatch(function)));
    }
    let names = Module::parse(&linked.module)?.function_names;
    for function in names.into_iter().filter_map(adapters::target_of_trap) {
        eprintln!("rove: warning: {}", diagnosis::mismatch(function));
    }
    Ok(())
}
