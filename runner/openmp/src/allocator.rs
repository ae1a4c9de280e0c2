//! `OMP_ALLOCATOR`: a predefined allocator, or a memory space with traits.

use rove_abi::openmp::{ALLOCATOR_WITH_TRAITS, Fallback};

/// In the order of their handles, from 1.
const PREDEFINED: [&str; 8] = [
    "default",
    "large_cap",
    "const",
    "high_bw",
    "low_lat",
    "cgroup",
    "pteam",
    "thread",
];
/// So many of those have a memory space of their name.
const SPACES: usize = 5;

const FORMS: &str = "a predefined allocator, such as omp_default_mem_alloc, or a memory space with \
                     traits, such as omp_default_mem_space:alignment=64";

/// Those that have an effect. Every memory space is the heap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Traits {
    pub alignment: u32,
    pub pool_size: usize,
    pub fallback: Fallback,
}

impl Default for Traits {
    fn default() -> Self {
        Self {
            alignment: 1,
            pool_size: usize::MAX,
            fallback: Fallback::ToDefault,
        }
    }
}

fn position(text: &str, ending: &str) -> Option<usize> {
    let kind = text.trim().strip_prefix("omp_")?.strip_suffix(ending)?;
    PREDEFINED.iter().position(|&known| known == kind)
}

/// Gives the handle and the traits, or else what would do.
pub(crate) fn parse(text: &str) -> Result<(usize, Traits), &'static str> {
    let (name, list) = text.split_once(':').unwrap_or((text, ""));
    let space = position(name, "_mem_space").filter(|&index| index < SPACES);
    if list.is_empty() {
        let index = space.or(position(name, "_mem_alloc")).ok_or(FORMS)?;
        return Ok((index + 1, Traits::default()));
    }
    space.ok_or(FORMS)?;
    let (mut traits, mut has_other_allocator) = (Traits::default(), false);
    for item in list.split(',') {
        let (key, value) = item.split_once('=').ok_or(FORMS)?;
        match (key.trim(), value.trim()) {
            ("alignment", bytes) => {
                let bytes = bytes.parse().ok().filter(|it: &u32| it.is_power_of_two());
                traits.alignment = bytes.ok_or("an alignment that is a power of two")?;
            }
            ("pool_size", bytes) => {
                let bytes = bytes.parse().ok().filter(|&it| it > 0);
                traits.pool_size = bytes.ok_or("a pool_size in bytes, from 1")?;
            }
            ("fallback", "default_mem_fb") => traits.fallback = Fallback::ToDefault,
            ("fallback", "null_fb") => traits.fallback = Fallback::ToNull,
            ("fallback", "abort_fb") => traits.fallback = Fallback::ToAbort,
            ("fallback", "allocator_fb") => traits.fallback = Fallback::ToAllocator,
            ("fallback", _) => {
                return Err("a fallback of default_mem_fb, null_fb, abort_fb or allocator_fb");
            }
            ("fb_data", name) if position(name, "_mem_alloc").is_some() => {
                has_other_allocator = true;
            }
            (
                "sync_hint",
                "contended" | "uncontended" | "serialized" | "sequential" | "private",
            )
            | ("access", "all" | "cgroup" | "pteam" | "thread")
            | ("pinned", "true" | "false")
            | ("partition", "environment" | "nearest" | "blocked" | "interleaved") => {}
            _ => return Err("traits and values that OpenMP 5.1 has, such as pinned=true"),
        }
    }
    if traits.fallback == Fallback::ToAllocator && !has_other_allocator {
        return Err("allocator_fb its allocator, as in fb_data=omp_default_mem_alloc");
    }
    Ok((ALLOCATOR_WITH_TRAITS, traits))
}
