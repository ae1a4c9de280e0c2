//! Turns each `exnref` into plain data: a `v128` that holds the tag and the payload.
//!
//! ```wat
//! block $h (result exnref)            block $h (result v128)
//!   try_table (catch_all_ref $h)        block $done
//!     A                                   block $hold (result i32)
//!   end                                     try_table (catch $tag $hold) A end
//!   ...                                     br $done
//! end                                     end
//! throw_ref                               ;; pack $tag and the i32, br $h
//!                                       end
//!                                       ...
//!                                     end
//!                                     call $throw  ;; unpacks, and throws anew
//! ```

use super::Emitter;
use crate::body::{Catch, Label};
use crate::code::Target;
use crate::runtime::payload_slots;
use crate::{ValueType, control};

/// A block that receives the payload for a `catch_ref`.
pub struct Holder {
    block: Target,
    tag: u32,
    catch: Catch,
}

impl Emitter<'_> {
    /// Opens a `try_table` whose parameters have been spilled.
    pub(super) fn open_try(&mut self, label: Label) {
        let ty = self.results_type(label);
        self.code.block(Target::Original(label), ty);
        let mut holders = Vec::new();
        let mut clauses = Vec::new();
        for &catch in self.body.constructs[label].catches() {
            let mut target = Target::Original(catch.label);
            if let Some(tag) = catch.tag.filter(|_| catch.passes_exception) {
                let payload = self.symbols.yielding(self.module.payload(tag));
                let block = self.code.fresh_block(payload);
                holders.push(Holder { block, tag, catch });
                target = block;
            }
            clauses.push((catch.tag, target));
        }
        let clause = |(tag, target)| match (tag, self.code.depth(target)) {
            (Some(tag), label) => wasm_encoder::Catch::One { tag, label },
            (None, label) => wasm_encoder::Catch::All { label },
        };
        let clauses: Vec<_> = clauses.into_iter().map(clause).collect();
        self.code.ops().try_table(ty, clauses);
        let inside = self.code.fresh();
        self.code.opened(inside);
        self.holders.push(holders);
    }

    pub(super) fn close_try(&mut self, label: Label) {
        self.code.end();
        self.code.br(Target::Original(label));
        for holder in self.holders.pop().into_iter().flatten().rev() {
            self.code.close(holder.block);
            self.hold(&holder);
            self.code.br(Target::Original(holder.catch.label));
        }
        self.code.close(Target::Original(label));
    }

    fn hold(&mut self, holder: &Holder) {
        let payload = self.code.set_aside(self.module.payload(holder.tag));
        (self.code.ops().i32_const(0)).v128_const(i128::from(holder.tag) + 1);
        self.code.store(ValueType::Exception, control::EXCEPTION);
        for (slot, local) in payload_slots(self.module, holder.tag).iter().zip(payload) {
            self.code.store_local_at(slot.ty, local, slot.at);
            if holder.catch.passes_payload {
                self.code.ops().local_get(local);
            }
        }
        self.code.load_at(ValueType::Exception, control::EXCEPTION);
    }
}
