//! Stored threads: those of version 1 restore, and damaged ones are refused.

use rove_differential::{End, Host, Nans, Pausable, path};
use rove_rewrite::{Entry, FrameError, Site, ThreadImage, Value};

use crate::{module, pausable, stepping};

/// `fixtures/thread-v1.msgpack` is its first pause. So this text must never change.
pub const PROGRAM: &str = r#"(memory 1) (tag $tag (param i32)) (data $gone "x")
    (global $fixed i32 (i32.const 0)) (global $g (mut f64) (f64.const 0))
    (table funcref (elem $inner))
    (func $inner (param $n i32) (result i64) (local $dead i32) (local $v v128) (local $f f32)
      (local.set $v (v128.const i64x2 5 6)) (local.set $f (f32.const 7))
      (loop $again
        (call $note (call $block (i64.extend_i32_u (local.get $n))))
        (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
      (i64.add (i64x2.extract_lane 1 (local.get $v)) (i64.trunc_f32_u (local.get $f))))
    (func $outer (local $e exnref)
      (block $caught (result exnref)
        (try_table (catch_all_ref $caught) (throw $tag (i32.const 99))) (unreachable))
      (local.set $e)
      (call $note (i64.add (i64.const 100)
        (call_indirect (param i32) (result i64) (i32.const 2) (i32.const 0))))
      (throw_ref (local.get $e)))
    (func (export "_start")
      (global.set $g (f64.const 8)) (data.drop $gone)
      (block $caught (result i32) (try_table (catch $tag $caught) (call $outer)) (unreachable))
      (call $note (i64.extend_i32_u))
      (call $note (i64.trunc_f64_u (global.get $g))))"#;

fn stored() -> Vec<u8> {
    std::fs::read(path("fixtures/thread-v1.msgpack")).unwrap()
}

#[test]
fn a_thread_of_version_1_restores() {
    let image: ThreadImage = rmp_serde::from_slice(&stored()).unwrap();
    let sites: Vec<Site> = image.sites().collect();
    let program = Pausable::new(&module(PROGRAM), Nans::Native, &sites);
    let mut thread = program.thread(Host::default());
    thread.load(&image).unwrap();
    let outcome = thread.finish();
    assert_eq!(outcome.end, End::Exited(0));
    assert_eq!(outcome.trace, [2, 6, 1, 3, 113, 99, 8]);
}

/// It waits in the import, called from `$inner`, `$outer` and `_start`.
fn blocked_image(program: &Pausable) -> ThreadImage {
    let mut thread = stepping(program);
    thread.resume();
    thread.image()
}

#[test]
fn frames_hold_the_original_modules_live_values() {
    let image = blocked_image(&pausable(&module(PROGRAM)));
    let functions: Vec<u32> = image.sites().map(|site| site.function).collect();
    assert_eq!(functions, [4, 3, 2, 1]);
    let held = Value::Exception([99 << 32 | 1, 0]);
    assert_eq!(image.frames[1].locals, [(0, held)]);
    assert_eq!(image.frames[1].operands, [Value::I64(100)]);
    let (vector, seven) = (Value::V128([5, 6]), Value::F32(7f32.to_bits()));
    let locals = [(0, Value::I32(2)), (2, vector), (3, seven)];
    assert_eq!(image.frames[2].locals, locals);
    assert_eq!(image.frames[3].operands, [Value::I64(2)]);
    assert_eq!(image.globals, [(1, Value::F64(8f64.to_bits()))]);
    assert_eq!(image.dropped_data, [0]);
}

#[test]
fn damaged_threads_are_refused_and_leave_the_instance_usable() {
    use FrameError::*;
    let program = pausable(&module(PROGRAM));
    let image = blocked_image(&program);
    let at: Vec<Site> = image.sites().collect();
    let elsewhere = Site { offset: 2, ..at[2] };
    let thread_entry = Entry::Thread { id: 1, arg: 0 };
    let mut thread = program.thread(Host::default());
    let mut refuse = |error, damage: &dyn Fn(&mut ThreadImage)| {
        let mut damaged = image.clone();
        damage(&mut damaged);
        assert_eq!(thread.load(&damaged), Err(error));
    };
    refuse(NoFrames, &|it| it.frames.clear());
    refuse(UnknownSite(elsewhere), &|it| it.frames[2].site = elsewhere);
    refuse(MissingCallee(at[2]), &|it| it.frames.truncate(3));
    refuse(Caller(at[1]), &|it| drop(it.frames.remove(0)));
    refuse(Caller(at[2]), &|it| drop(it.frames.remove(1)));
    refuse(Caller(at[3]), &|it| drop(it.frames.remove(2)));
    refuse(Caller(at[3]), &|it| it.frames.push(it.frames[3].clone()));
    refuse(Caller(at[0]), &|it| it.next_entry = Some(Entry::Main));
    refuse(NoThreadEntry, &|it| it.next_entry = Some(thread_entry));
    refuse(Values(at[2]), &|it| it.frames[2].locals.truncate(2));
    refuse(Values(at[2]), &|it| it.frames[2].locals.swap(0, 1));
    refuse(Values(at[2]), &|it| it.frames[2].locals[0].0 = 1);
    refuse(Values(at[2]), &|it| {
        it.frames[2].locals[0].1 = Value::F32(2)
    });
    refuse(Values(at[1]), &|it| it.frames[1].operands.clear());
    refuse(Values(at[0]), &|it| {
        it.frames[0].operands.push(Value::I32(0))
    });
    refuse(Values(at[1]), &|it| {
        it.frames[1].locals[0].1 = Value::Exception([2, 0])
    });
    refuse(Globals, &|it| it.globals.clear());
    refuse(Globals, &|it| it.globals[0].0 = 0);
    refuse(Globals, &|it| it.globals[0].1 = Value::I64(0));
    refuse(DataSegment(u32::MAX), &|it| it.dropped_data.push(u32::MAX));
    thread.load(&image).unwrap();
    assert_eq!(thread.finish().trace, [2, 6, 1, 3, 113, 99, 8]);
}

/// Values cannot be checked here: the checkpoint's digests do that.
#[test]
fn a_changed_byte_is_refused_or_read_back_exactly() {
    let (program, stored) = (pausable(&module(PROGRAM)), stored());
    let (mut refused, mut accepted) = (0, 0);
    for (index, bit) in (0..stored.len()).flat_map(|index| (0..8).map(move |bit| (index, bit))) {
        let mut damaged = stored.clone();
        damaged[index] ^= 1 << bit;
        let Ok(image) = rmp_serde::from_slice::<ThreadImage>(&damaged) else {
            continue;
        };
        let mut thread = program.thread(Host::default());
        if thread.load(&image).is_ok() {
            assert_eq!(thread.image(), image);
            accepted += 1;
        } else {
            refused += 1;
        }
    }
    assert!(refused > 50 && accepted > 50, "{refused} {accepted}");
}
