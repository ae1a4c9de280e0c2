//! `OMP_ALLOCATOR`: a predefined allocator, or a memory space with traits.

/// The handle of the allocator with [`Traits`], after the predefined ones. The guest builds it.
const WITH_TRAITS: u32 = 9;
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
/// In the order of their values in `omp.h`.
const FALLBACKS: [&str; 4] = ["default_mem_fb", "null_fb", "abort_fb", "allocator_fb"];

const FORMS: &str = "a predefined allocator, such as omp_default_mem_alloc, or a memory space with \
                     traits, such as omp_default_mem_space:alignment=64";

/// Those that have an effect. Every memory space is the heap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Traits {
    pub alignment: u32,
    pub pool_size: u32,
    /// An index into [`FALLBACKS`].
    pub fallback: u32,
}

impl Default for Traits {
    fn default() -> Self {
        Self {
            alignment: 1,
            pool_size: u32::MAX,
            fallback: 0,
        }
    }
}

fn position(text: &str, ending: &str) -> Option<usize> {
    let kind = text.trim().strip_prefix("omp_")?.strip_suffix(ending)?;
    PREDEFINED.iter().position(|&known| known == kind)
}

/// Gives the handle and the traits, or else what would do.
pub(crate) fn parse(text: &str) -> Result<(u32, Traits), &'static str> {
    let (name, list) = text.split_once(':').unwrap_or((text, ""));
    let space = position(name, "_mem_space").filter(|&index| index < SPACES);
    if list.is_empty() {
        let index = space.or(position(name, "_mem_alloc")).ok_or(FORMS)?;
        return Ok((index as u32 + 1, Traits::default()));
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
                let bytes = bytes.parse().ok().filter(|&it: &u64| it > 0);
                let bytes = bytes.ok_or("a pool_size in bytes, from 1")?;
                traits.pool_size = bytes.try_into().unwrap_or(u32::MAX);
            }
            ("fallback", name) => {
                let index = FALLBACKS.iter().position(|&known| known == name);
                let expected = "a fallback of default_mem_fb, null_fb, abort_fb or allocator_fb";
                traits.fallback = index.ok_or(expected)? as u32;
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
    if FALLBACKS[traits.fallback as usize] == "allocator_fb" && !has_other_allocator {
        return Err("allocator_fb its allocator, as in fb_data=omp_default_mem_alloc");
    }
    Ok((WITH_TRAITS, traits))
}
