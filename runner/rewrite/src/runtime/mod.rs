//! The functions that rewriting adds to every module.

mod adapt;
mod bulk;
mod resume;

use wasm_encoder::ValType::{self, I32, V128};

use crate::code::{Code, Finished, control_at};
use crate::frames::place;
use crate::layout::Slot;
use crate::memory::Bulk;
use crate::module::Module;
use crate::symbols::{FunctionType, Helper, Symbols, lower};
use crate::{ValueType, control};

pub use resume::EXCEPTION;

pub struct Added {
    pub name: String,
    pub ty: FunctionType,
    pub code: Finished,
}

struct Runtime<'m> {
    module: &'m Module<'m>,
    symbols: &'m Symbols,
    /// The functions that have sites, by rising original index.
    resumable: &'m [u32],
}

/// In the order of their indices.
pub fn functions(module: &Module, symbols: &Symbols, resumable: &[u32]) -> Vec<Added> {
    let runtime = Runtime {
        module,
        symbols,
        resumable,
    };
    let helpers = Helper::ALL.map(|helper| runtime.helper(helper));
    let parts = runtime.reenter_parts().map(|functions| {
        added(Helper::Reenter, (vec![I32], vec![]), |code| {
            runtime.reenter_among(code, functions);
        })
    });
    let adapters = module
        .mismatches
        .calls
        .iter()
        .map(|&ty| runtime.adapter(ty));
    helpers.into_iter().chain(adapters).chain(parts).collect()
}

/// Where [`Helper::SaveGlobals`] puts the mutable globals.
pub fn global_slots(module: &Module) -> Vec<Slot> {
    place(module.mutable_globals(), &mut { control::GLOBALS })
}

/// Where the payload lies while an exception is put together or taken apart.
pub fn payload_slots(module: &Module, tag: u32) -> Vec<Slot> {
    let payload = (0..).zip(module.payload(tag).iter().copied());
    place(payload, &mut (control::EXCEPTION + ValueType::I32.bytes()))
}

fn added(helper: Helper, ty: FunctionType, write: impl FnOnce(&mut Code)) -> Added {
    let mut code = Code::new(ty.0.len(), ty.0.clone());
    write(&mut code);
    Added {
        name: format!("rove::{helper:?}"),
        ty,
        code: code.finish(),
    }
}

impl Runtime<'_> {
    fn helper(&self, helper: Helper) -> Added {
        let pointer = self.module.pointer();
        let [copy, fill] = [Bulk::Copy, Bulk::Fill].map(|it| lower(&it.operands(pointer)));
        let (params, results, write): (&[_], &[_], fn(&Self, &mut Code)) = match helper {
            Helper::RunMain => (&[], &[I32], Self::run_main),
            Helper::RunThread => (&[I32, pointer.lowered()], &[I32], Self::run_thread),
            Helper::Resume => (&[], &[I32], Self::resume),
            Helper::SaveGlobals => (&[], &[], Self::save_globals),
            Helper::LoadGlobals => (&[], &[], Self::load_globals),
            Helper::Copy => (&copy, &copy, |it, code| bulk::copy(code, it.symbols.memory)),
            Helper::Fill => (&fill, &fill, |it, code| bulk::fill(code, it.symbols.memory)),
            Helper::Throw => (&[V128], &[], Self::throw),
            Helper::Deliver => (&[], &[], Self::deliver),
            Helper::Reenter => (&[I32], &[], Self::reenter),
            Helper::KindOf => (&[ValType::FUNCREF], &[I32], Self::kind_of),
            Helper::CallAdapted => (&[], &[], Self::call_adapted),
        };
        added(helper, (params.into(), results.into()), |it| {
            write(self, it)
        })
    }

    fn save_globals(&self, code: &mut Code) {
        for slot in global_slots(self.module) {
            code.ops().i32_const(0).global_get(slot.index);
            code.store(slot.ty, slot.at);
        }
    }

    fn load_globals(&self, code: &mut Code) {
        for slot in global_slots(self.module) {
            code.load_at(slot.ty, slot.at);
            code.ops().global_set(slot.index);
        }
        for segment in self.module.passive_data() {
            let flag = control_at(control::DROPPED + segment, 1);
            code.ops().i32_const(0).i32_load8_u(flag);
            code.when();
            code.ops().data_drop(segment);
            code.end();
        }
    }

    /// `throw_ref` for an exception that is held as plain data. Null traps.
    fn throw(&self, code: &mut Code) {
        code.store_local_at(ValueType::Exception, 0, control::EXCEPTION);
        for tag in self.module.held_tags() {
            code.word(control::EXCEPTION);
            code.ops().i32_const(tag as i32 + 1).i32_eq();
            code.when();
            for slot in payload_slots(self.module, tag) {
                code.load_at(slot.ty, slot.at);
            }
            code.ops().throw(tag);
            code.end();
        }
        code.ops().unreachable();
    }
}
