//! Divides a region's blocks into those before, in and after its loop.

use std::collections::{HashMap, HashSet};

use rove_llvm::{Block, Function, Opcode};

use crate::regions::calls::{self, is_among, is_call_of};

/// The names of flang's blocks that never have the program's own statements.
const SETTING_UP: &[&str] = &[
    "omp.private.init*",
    "omp.private.copy*",
    "omp.reduction.init*",
    "omp.reduction.neutral*",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// Where flang makes the private copies. That is before the loop too.
    SettingUp,
    Before,
    Loop,
    /// Where reductions are combined. That is after the loop too.
    Combining,
    After,
}

pub struct Phases<'m>(HashMap<Block<'m>, Phase>);

impl<'m> Phases<'m> {
    pub fn find(body: Function<'m>) -> Result<Self, String> {
        let blocks_that_call = |pattern: &'static str| {
            let calls = body.instructions().into_iter();
            calls
                .filter(move |it| is_call_of(*it, &[pattern]))
                .map(|it| it.block())
        };
        let start = calls::only_loop(body)?.block();
        // A loop that asks for its chunks ends when the answer is no.
        let out_of_chunks = blocks_that_call("__kmpc_dispatch_next*");
        let mut ends = blocks_that_call("__kmpc_for_static_fini")
            .chain(out_of_chunks.filter_map(|block| block.successors().get(1).copied()));
        let end = ends.next().ok_or("its loop does not end")?;

        let mut before = reachable(vec![body.blocks()[0]], Some(start));
        let within = reachable(start.successors(), Some(end));
        let after = reachable(vec![end], None);
        let returns = |block: &Block| block.instructions().iter().any(|it| it.is(Opcode::Return));
        if before.iter().chain(&within).any(returns) || after.contains(&start) {
            return Err("it may leave its loop early, or not run it exactly once".into());
        }
        before.insert(start);

        let mut phases = HashMap::new();
        let mut add =
            |blocks: HashSet<_>, phase| phases.extend(blocks.into_iter().map(|it| (it, phase)));
        add(after, Phase::After);
        for block in blocks_that_call("__kmpc_reduce*") {
            // It switches on the answer, and its cases end at the default.
            let cases = block.successors();
            add(
                reachable(cases.clone(), cases.first().copied()),
                Phase::Combining,
            );
        }
        add(within, Phase::Loop);
        let setting_up = setting_up(&before);
        add(before, Phase::Before);
        add(setting_up, Phase::SettingUp);
        Ok(Phases(phases))
    }

    /// `None` for a block of another function, or one that never runs.
    pub fn of(&self, block: Block<'m>) -> Option<Phase> {
        self.0.get(&block).copied()
    }
}

/// After a copy that takes several blocks, flang goes on with the next in a block that continues them.
fn setting_up<'m>(before: &HashSet<Block<'m>>) -> HashSet<Block<'m>> {
    let named = before
        .iter()
        .copied()
        .filter(|it| is_among(SETTING_UP, &it.name()));
    let with_sequel = |block: Block<'m>| {
        let next = block.successors().into_iter();
        next.filter(|it| it.name().starts_with("omp.region.cont"))
            .chain([block])
    };
    named.flat_map(with_sequel).collect()
}

/// The blocks that can be reached from `pending` without entering `stop`.
fn reachable<'m>(mut pending: Vec<Block<'m>>, stop: Option<Block<'m>>) -> HashSet<Block<'m>> {
    let mut reached = HashSet::new();
    while let Some(block) = pending.pop() {
        if Some(block) != stop && reached.insert(block) {
            pending.extend(block.successors());
        }
    }
    reached
}
