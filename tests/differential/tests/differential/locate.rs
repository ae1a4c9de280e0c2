//! A position in the rewritten code leads back to the instruction that it stands for.

use rove_rewrite::{Options, locate, rewrite};
use wasmparser::{Operator, Parser, Payload};

use crate::{WIDTHS, at_width, forms_of, module};

/// Where the instructions that the predicate chooses lie in a module.
fn positions(wasm: &[u8], is_wanted: fn(&Operator) -> bool) -> Vec<usize> {
    let mut positions = Vec::new();
    for payload in Parser::new(0).parse_all(wasm) {
        if let Payload::CodeSectionEntry(body) = payload.unwrap() {
            let operators = body
                .get_operators_reader()
                .unwrap()
                .into_iter_with_offsets();
            positions.extend(
                operators
                    .flatten()
                    .filter(|it| is_wanted(&it.0))
                    .map(|it| it.1),
            );
        }
    }
    positions
}

#[test]
fn each_copy_of_an_instruction_is_traced_to_its_original() {
    let text = r#"(memory iN 1)
        (func $first (param iN) (f32.store (local.get 0) (f32.const 1)))
        (func (export "_start") (local $p iN)
          (drop (call $block (i64.const 1)))
          (f32.store (local.get $p) (f32.const 2))
          (loop $again
            (f32.store (local.tee $p (iN.add (local.get $p) (iN.const 4))) (f32.const 3))
            (br $again)))"#;
    for wasm in WIDTHS.map(|width| module(&at_width(width, text))) {
        for &addressing in forms_of(&wasm) {
            let options = Options {
                may_pause: &|_, name| name == "block",
                extra_sites: &[],
                addressing,
            };
            let rewritten = rewrite(&wasm, &options).unwrap().wasm;
            let is_store = |it: &Operator| matches!(it, Operator::F32Store { .. });
            let copies = positions(&rewritten, is_store);
            let mut found = locate(&wasm, &options, &copies).unwrap();
            found.dedup();
            let stores = positions(&wasm, is_store);
            assert!(copies.len() > stores.len());
            assert_eq!(found, Vec::from_iter(stores.into_iter().map(Some)));

            let in_helpers = positions(&rewritten, |it| matches!(it, Operator::MemoryFill { .. }));
            assert_eq!(
                locate(&wasm, &options, &[0, in_helpers[0]]).unwrap(),
                [None; 2]
            );
        }
    }
}
