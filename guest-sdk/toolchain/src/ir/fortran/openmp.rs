//! Where flang's code for OpenMP differs from clang's.

use std::collections::HashMap;

use anyhow::{Context, Result};
use rove_llvm::{Builder, Linkage, Module, Place, Signature};

use super::add_entry;
use crate::common;

/// The functions that make a task, and which of their arguments is its body.
const TASK_MAKERS: [&str; 2] = ["__kmpc_omp_task_alloc", "__kmpc_omp_target_task_alloc"];
const BODY: usize = 5;

pub fn lower(module: &Module) -> Result<()> {
    give_tasks_their_type(module);
    lower_threadprivate(module)
}

/// Flang's task bodies return nothing, and lack the second parameter if they share no variable. A call
/// through a pointer of another type would work, but slowly.
fn give_tasks_their_type(module: &Module) {
    let int = module.integer_type(32);
    let signature = Signature::fixed(int, [int, module.pointer_type()]);
    let makers = TASK_MAKERS.iter().filter_map(|name| module.function(name));
    for call in makers.flat_map(|it| it.calls()) {
        let body = call.arguments()[BODY].as_function();
        let Some(body) = body.filter(|it| it.signature() != signature) else {
            continue;
        };
        let entry = add_entry(module, body, "task", &signature);
        let builder = Builder::body_of(entry);
        builder.call(body, &entry.parameters()[..body.parameters().len()]);
        builder.leave(Some(int.zero()));
        call.set_operand(BODY, entry.value());
    }
}

/// Flang asks the runtime for the thread's copy at the start of each procedure that could use it. With a
/// thread-local cache that takes one load, and the optimizer can drop the calls that are not needed.
fn lower_threadprivate(module: &Module) -> Result<()> {
    let Some(cached) = module.function("__kmpc_threadprivate_cached") else {
        return Ok(());
    };
    let pointer = module.pointer_type();
    let own_copy = module.declare(
        "__rove_threadprivate",
        &Signature::fixed(pointer, [pointer; 3]),
    );
    for attribute in ["memory", "nounwind", "willreturn"] {
        own_copy.attributes(Place::Whole).add(attribute, 0);
    }
    let mut sizes = HashMap::new();
    for call in cached.calls() {
        let [_, _, variable, size, cache] = call.arguments()[..] else {
            continue;
        };
        let (variable, cache) = (variable.as_variable().zip(cache.as_variable()))
            .context("a threadprivate variable must be a whole variable or COMMON block")?;
        // Two files may each have a variable of that name.
        let linkage = if variable.is_local() {
            Linkage::Internal
        } else {
            Linkage::Weak
        };
        cache.set_linkage(linkage);
        cache.make_thread_local();
        let size = sizes.entry(variable).or_insert_with(|| {
            module.add_variable(&common::size_symbol(&variable.name()), linkage, size)
        });
        let arguments = [variable, *size, cache].map(|it| it.value());
        call.pass_uses_to(Builder::before(*call).call(own_copy, &arguments).value());
        call.erase();
    }
    Ok(())
}
