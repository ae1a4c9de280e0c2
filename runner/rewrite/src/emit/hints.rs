//! What the loops around an instruction say about it, which Cranelift would not work out itself.

use super::Emitter;
use super::streams::Strip;
use crate::body::Label;

impl Emitter<'_> {
    /// Notes that a construct of the original is open.
    pub(super) fn push(&mut self, label: Label) {
        self.open.push(label);
        if self.body.constructs[label].is_loop() {
            let layout = &self.frames.layout;
            let site = self.frames.site_at(self.body.constructs[label].open);
            let live = site.map(|site| layout.live_locals(&layout.sites[site]));
            (self.live_at_tops).push(live.iter().flatten().map(|it| it.index).collect());
        }
    }

    pub(super) fn pop(&mut self) {
        if (self.open.pop()).is_some_and(|label| self.body.constructs[label].is_loop()) {
            self.live_at_tops.pop();
        }
    }

    /// Of the innermost open loop.
    pub(super) fn is_live_at_top(&self, local: u32) -> bool {
        (self.live_at_tops.last()).is_some_and(|live| live.binary_search(&local).is_ok())
    }

    /// Whether the next iteration may see a write to the local, and it is no counter of a strip.
    pub(super) fn is_carried(&self, local: u32) -> bool {
        let is_counter = |strip: &Strip| strip.induction.is_counter(local);
        self.is_live_at_top(local) && !self.strip.as_ref().is_some_and(is_counter)
    }

    /// Whether a `br_if` without operands leaves a strip, or skips a loop within another.
    pub(super) fn is_seldom_taken(&self, index: usize, target: Label) -> bool {
        let construct = &self.body.constructs[target];
        let leaves = self.strip.as_ref().is_some_and(|it| target < it.label);
        let next_loop = self.loops.get(self.loops.partition_point(|&it| it < index));
        let skips = !construct.is_loop() && next_loop.is_some_and(|&it| it < construct.end);
        self.body.ops[index].height as usize == self.floor()
            && (leaves || skips && !self.live_at_tops.is_empty())
    }
}
