//! Hosts sorted into classes that any job would find alike, so that placing a job takes a look at a
//! few hosts of each class and not at all of them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::HostInfo;
use crate::score::core_score;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Class<'a> {
    free_cores: Reverse<u32>,
    cores: u32,
    memory_order: Option<u32>,
    score: u64,
    site: &'a str,
}

/// A host's free memory, and its index in the schedule.
type Entry = (Reverse<u64>, usize);

#[derive(Default)]
pub struct Index<'a> {
    classes: BTreeMap<Class<'a>, BTreeSet<Entry>>,
    filed: Vec<Option<(Class<'a>, Entry)>>,
}

impl<'a> Index<'a> {
    /// Adds the host at `index`, or takes note of its change.
    pub fn file(&mut self, index: usize, host: &HostInfo<'a>) {
        if self.filed.len() <= index {
            self.filed.resize(index + 1, None);
        }
        let class = Class {
            free_cores: Reverse(host.free_cores),
            cores: host.cores,
            memory_order: host.memory.checked_ilog2(),
            score: core_score(host),
            site: host.site,
        };
        let entry = (Reverse(host.free_memory), index);
        if let Some((class, entry)) = self.filed[index].replace((class, entry))
            && let Some(members) = self.classes.get_mut(&class)
        {
            members.remove(&entry);
            if members.is_empty() {
                self.classes.remove(&class);
            }
        }
        self.classes.entry(class).or_default().insert(entry);
    }

    /// Of each class with at least `free_cores`, the hosts with at least `free_memory`, most first.
    pub fn classes(
        &self,
        free_cores: u32,
        free_memory: u64,
    ) -> impl Iterator<Item = impl Iterator<Item = usize>> {
        let classes = self.classes.iter();
        let roomy = classes.take_while(move |(class, _)| class.free_cores.0 >= free_cores);
        roomy.map(move |(_, members)| {
            let fitting = members.iter().take_while(move |it| it.0.0 >= free_memory);
            fitting.map(|&(_, index)| index)
        })
    }
}
