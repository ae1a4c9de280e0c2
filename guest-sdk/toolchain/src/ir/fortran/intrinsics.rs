//! LLVM's intrinsics that WebAssembly's back end lacks, or compiles otherwise than Fortran needs.

use anyhow::Result;
use rove_llvm::{Builder, Function, Module, Place};

/// An intrinsic, and the function of the C library or the runtime that stands for it.
#[rustfmt::skip]
const IN_LIBRARY: [(&str, &str); 6] = [
    ("llvm.get.rounding", "__flt_rounds"), ("llvm.set.rounding", "__rove_set_flt_rounds"),
    // WebAssembly's instruction ignores the rounding mode.
    ("llvm.nearbyint.f32", "nearbyintf"), ("llvm.nearbyint.f64", "nearbyint"),
    ("llvm.rint.f32", "rintf"), ("llvm.rint.f64", "rint"),
];

pub fn lower(module: &Module) -> Result<()> {
    for (intrinsic, name) in IN_LIBRARY {
        for call in module
            .function(intrinsic)
            .into_iter()
            .flat_map(|it| it.calls())
        {
            let signature = call.signature();
            let function = module.declare(name, &signature);
            let new =
                Builder::before(*call).call_as(&signature, function.value(), &call.arguments());
            new.attributes(Place::Whole).add("nobuiltin", 0);
            call.pass_uses_to(new.value());
            call.erase();
        }
    }
    module
        .functions()
        .into_iter()
        .for_each(|function| widen_lround(module, function));
    Ok(())
}

/// For NINT, the back end would call `lround` as if it returned the integer that is wanted, and not a `long`.
fn widen_lround<'m>(module: &'m Module, intrinsic: Function<'m>) {
    let name = intrinsic.name();
    let Some((integer, real)) = name
        .strip_prefix("llvm.lround.")
        .and_then(|it| it.split_once('.'))
    else {
        return;
    };
    if integer == "i64" {
        return;
    }
    let mut signature = intrinsic.signature();
    signature.result = module.integer_type(64);
    let wide = module.declare(&format!("llvm.lround.i64.{real}"), &signature);
    for call in intrinsic.calls() {
        let builder = Builder::before(*call);
        let long = builder.call(wide, &call.arguments());
        call.pass_uses_to(
            builder
                .convert(long.value(), call.kind())
                .expect("both are integers"),
        );
        call.erase();
    }
}
