//! The pool is shared, so tests take turns at being its host, whose cores they change at will.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::{Plan, parallel, sections};

static CORES: AtomicUsize = AtomicUsize::new(1);

pub fn cores() -> u32 {
    7
}

pub fn current_cores() -> u32 {
    CORES.load(SeqCst) as u32
}

fn host_with(cores: usize) -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    CORES.store(cores, SeqCst);
    turn
}

fn until(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed().as_secs() < 60, "waited in vain for {what}");
        thread::sleep(Duration::from_micros(200));
    }
}

/// Returns only if `count` threads call it.
fn meet(arrived: &AtomicUsize, count: usize) {
    arrived.fetch_add(1, SeqCst);
    until("other threads", || arrived.load(SeqCst) >= count);
}

fn shuffle_cores(seed: u64) {
    CORES.store(
        (seed.wrapping_mul(0x9e37_79b9) >> 7) as usize % 7 + 1,
        SeqCst,
    );
}

#[test]
fn every_item_is_visited_once_while_cores_come_and_go() {
    let _turn = host_with(3);
    for length in [0, 1, 2, 31, 33, 4095, 4096, 4097, 8193, 100_003] {
        let mut visits = vec![0; length];
        parallel(&mut visits).enumerate().for_each(|(i, visits)| {
            shuffle_cores(i as u64 / 50);
            *visits += i + 1;
        });
        let chunks = parallel(&mut visits).chunks(7).with_progress();
        chunks.for_each(|chunk| chunk.iter_mut().for_each(|visits| *visits -= 1));
        assert_eq!(visits, parallel(0..length).collect());
        assert_eq!(visits, Vec::from_iter(0..length));
    }
}

#[test]
#[allow(clippy::reversed_empty_ranges)]
fn ranges_reach_the_ends_of_their_types() {
    let _turn = host_with(2);
    let bytes = i8::MIN..=i8::MAX;
    assert_eq!(
        parallel(bytes.clone()).grain(256).collect(),
        Vec::from_iter(bytes)
    );
    let top = u64::MAX - 2..=u64::MAX;
    assert_eq!(parallel(top.clone()).collect(), Vec::from_iter(top));
    assert_eq!(parallel(-2..2).collect(), [-2, -1, 0, 1]);
    assert_eq!(parallel(5..3).reduce(i32::max), None);
    assert_eq!(parallel(5..=4).sum::<i32>(), 0);
    let plan = Plan::new(u64::MAX, parallel(0..0).options);
    let last = plan.run(plan.blocks - 1..plan.blocks, |positions| positions);
    assert_eq!(last, 4095 << 52..u64::MAX);
}

/// The order of combination is part of the interface: results must not change from release to release.
#[test]
fn reductions_combine_neighbours_in_one_fixed_order() {
    let _turn = host_with(1);
    let shape = |count: u64, grain| {
        let names = parallel(0..count).grain(grain).map(|i| {
            shuffle_cores(i / 9 + count);
            i.to_string()
        });
        names.reduce(|left, right| format!("({left} {right})"))
    };
    assert_eq!(shape(7, 1).unwrap(), "((((0 1) (2 3)) (4 5)) 6)");
    assert_eq!(shape(8, 3).unwrap(), "((((0 1) 2) ((3 4) 5)) (6 7))");
    assert!(
        shape(4096, 1)
            .unwrap()
            .ends_with("((4092 4093) (4094 4095))))))))))))")
    );
    assert!(shape(4097, 1).unwrap().ends_with(") 4096)"));
    let blocks = |items| parallel(0..items).fold(|| 1, |one, _| one, |left, right| left + right);
    assert_eq!(
        [200, 1000, 100_000, 1 << 21].map(blocks),
        [200, 250, 391, 4096]
    );
    for count in [100, 3001, 20_011] {
        let first = shape(count, 1);
        assert!((0..10).all(|_| shape(count, 1) == first));
    }
}

#[test]
fn a_new_core_joins_while_the_only_thread_is_inside_one_item() {
    let _turn = host_with(1);
    for _ in 0..3 {
        let arrived = AtomicUsize::new(0);
        CORES.store(1, SeqCst);
        parallel(0..4).for_each(|_| {
            CORES.store(4, SeqCst);
            meet(&arrived, 4);
        });
    }
}

#[test]
fn threads_leave_with_their_cores_and_return_with_them() {
    let _turn = host_with(3);
    let owner = thread::current().id();
    let [arrived, returned] = [0, 0].map(AtomicUsize::new);
    let helped_late = AtomicBool::new(false);
    parallel(0..32).for_each(|i| match i {
        0..3 => {
            meet(&arrived, 3);
            CORES.store(1, SeqCst);
            meet(&arrived, 6);
        }
        3..30 => drop(helped_late.fetch_or(thread::current().id() != owner, SeqCst)),
        _ => {
            CORES.store(2, SeqCst);
            meet(&returned, 2);
        }
    });
    assert!(!helped_late.into_inner());
}

#[test]
fn an_owner_that_waits_helps_with_nested_loops() {
    let _turn = host_with(7);
    let [outer, inner] = [0, 0].map(AtomicUsize::new);
    let owner = thread::current().id();
    let piece = || {
        meet(&outer, 2);
        if thread::current().id() != owner {
            parallel(0..7).for_each(|_| meet(&inner, 7));
        }
    };
    sections((piece, piece));
    assert_eq!(inner.into_inner(), 7);
}

#[test]
fn loops_and_sections_nest_and_run_from_several_threads() {
    fn leaves(depth: u64) -> u64 {
        shuffle_cores(depth);
        match depth {
            0 => parallel(0..5).map(|_| 1).sum(),
            _ => {
                let (left, right) = sections((|| leaves(depth - 1), || leaves(depth - 1)));
                left + right
            }
        }
    }
    let _turn = host_with(4);
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_eq!(leaves(10), 5 << 10));
        }
    });
}

#[test]
fn a_helpers_panic_reaches_the_caller_and_the_pool_lives_on() {
    let _turn = host_with(2);
    let (owner, arrived) = (thread::current().id(), AtomicUsize::new(0));
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        parallel(0..2).for_each(|_| {
            meet(&arrived, 2);
            if thread::current().id() != owner {
                parallel(0..100).for_each(|i| assert!(i != 57, "no 57"));
            }
        });
    }));
    assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"no 57"));
    parallel(0..2).for_each(|_| meet(&arrived, 4));
}

#[test]
#[should_panic(expected = "cannot zip 3 items with 2")]
fn unequal_lengths_are_not_zipped() {
    parallel(0..3).zip(&[1, 2]).for_each(drop);
}
