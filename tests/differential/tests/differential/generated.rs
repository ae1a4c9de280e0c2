//! Random programs that are dense in what the rewriter changes, where wasm-smith's are sparse:
//! operands beneath blocks, block parameters, nested loops, recursion, and held exceptions.
//! Each value flows into the trace, so a wrong one shows.

use rove_differential::{Host, with_deep_stack};

use crate::compare::{Comparison, Coverage};
use crate::instrument::with_ticks;
use crate::{WIDTHS, at_width};

const FUNCTIONS: usize = 4;

#[test]
fn programs_with_dense_control_flow_agree() {
    let new_host = || {
        let mut host = Host::default();
        host.tick_limit = Some(1500);
        host
    };
    let mut coverage = Coverage::default();
    with_deep_stack(|| {
        for seed in 0..60 {
            let text = at_width(WIDTHS[usize::from(seed % 3 == 0)], &program(seed));
            let wasm = with_ticks(&wat::parse_str(text).unwrap());
            Comparison::new(&format!("seed {seed}"), &wasm, &new_host).check(20, 40, &mut coverage);
        }
    });
    assert!(
        coverage.restores > 5000 && coverage.deepest > 3,
        "{coverage:?}"
    );
    assert!(coverage.with_operands > 2000, "{coverage:?}");
    assert!(coverage.with_exceptions > 500, "{coverage:?}");
}

fn program(seed: u64) -> String {
    let mut generator = Generator {
        random: fastrand::Rng::with_seed(seed),
        // Many locals make runs of sites into regions.
        locals: if seed.is_multiple_of(4) { 70 } else { 5 },
        labels: Vec::new(),
        counters: 0,
    };
    let functions: String = (0..FUNCTIONS).map(|it| generator.function(it)).collect();
    let names: String = (0..FUNCTIONS).map(|it| format!(" $f{it}")).collect();
    format!(
        r#"(module
          (type $f (func (param i32 i64) (result i64)))
          (import "test" "note" (func $note (param i64)))
          (import "test" "block" (func $block (param i64) (result i64)))
          (import "env" "memory" (memory iN 1 1 shared))
          (tag $one (param i64)) (tag $two (param i32 f64)) (tag $none)
          (global $g (mut i64) (i64.const 1))
          (table iN funcref (elem {names} $block))
          (func $pair (param i64) (result i64 f64)
            (call $block (local.get 0)) (f64.convert_i64_s (local.get 0)))
          (func $mix (param i64 i64) (result i64)
            (i64.add (i64.mul (i64.rotl (local.get 0) (i64.const 23)) (i64.const 0x9e3779b97f4a7c15))
                     (local.get 1)))
          (func $often (param i64) (result i32)
            (i64.ne (i64.rem_u (local.get 0) (i64.const 3)) (i64.const 0)))
          (func $exception (param i64) (result exnref)
            (try_table (catch_all_ref 0)
              (if (call $often (local.get 0)) (then (throw $one (call $block (local.get 0))))))
            (ref.null exn))
          (func $payload (param $e exnref) (result i64)
            (if (ref.is_null (local.get $e)) (then (return (i64.const 0))))
            (block $none
              (block $two (result i32 f64)
                (try_table (catch $one 2) (catch $two $two) (catch $none $none)
                  (throw_ref (local.get $e)))
                (unreachable))
              (i64.reinterpret_f64) (call $note) (i64.extend_i32_u) (return))
            (i64.const 1))
          {functions}
          (func (export "_start") (local $i iN)
            (loop $next
              (block $caught (try_table (catch_all $caught)
                (call $note (call_indirect (type $f) (i32.const 4) (global.get $g) (local.get $i)))))
              (br_if $next (iN.lt_u (local.tee $i (iN.add (local.get $i) (iN.const 1)))
                                    (iN.const {FUNCTIONS}))))
            (call $note (call $f0 (i32.const 2) (global.get $g)))))"#
    )
}

struct Generator {
    random: fastrand::Rng,
    locals: usize,
    /// The labels in scope that take one i64.
    labels: Vec<String>,
    counters: usize,
}

impl Generator {
    fn function(&mut self, index: usize) -> String {
        self.counters = 0;
        let values: Vec<String> = (0..4).map(|_| self.value(4)).collect();
        let each_local = |text: fn(usize) -> String| (0..self.locals).map(text).collect::<String>();
        let locals = each_local(|it| format!("(local $x{it} i64)"));
        let set = each_local(|it| {
            format!("(local.set $x{it} (call $mix (local.get 1) (i64.const {it})))")
        });
        let get = each_local(|it| format!("(call $mix (local.get $x{it}))"));
        let counters: String = (0..self.counters)
            .map(|it| format!("(local $c{it} i32)"))
            .collect();
        format!(
            "(func $f{index} (type $f) {locals} {counters} (local $v v128) (local $e exnref)
               (if (i32.eqz (local.get 0)) (then (return (local.get 1))))
               (local.set $e (call $exception (local.get 1)))
               {set} (global.get $g) {} (call $mix) {get}
               (call $mix (call $payload (local.get $e))))\n",
            values.join("(call $mix)")
        )
    }

    /// Instructions that push one i64.
    fn value(&mut self, depth: usize) -> String {
        let x = format!("$x{}", self.random.usize(..self.locals));
        let Some(depth) = depth.checked_sub(1) else {
            return match self.random.u8(..5) {
                0 => "(global.get $g)".into(),
                1 => "(i64x2.extract_lane 1 (local.get $v))".into(),
                _ => format!("(local.get {x})"),
            };
        };
        match self.random.u8(..10) {
            0 => format!("{} {} (call $mix)", self.value(depth), self.value(depth)),
            1 => format!("{} (local.tee {x})", self.value(depth)),
            2 => {
                let (a, b) = (self.value(depth), self.value(depth));
                format!("{a} (i64x2.splat) (local.set $v) {b} (global.set $g) (local.get {x})")
            }
            3 | 4 => self.call(depth),
            5 | 6 => self.construct(depth),
            7 => self.branch(depth),
            8 => self.handler(depth),
            _ => self.throw(depth),
        }
    }

    fn condition(&mut self, depth: usize) -> String {
        format!("{} (call $often)", self.value(depth.min(1)))
    }

    fn call(&mut self, depth: usize) -> String {
        let (callee, argument) = (self.random.usize(..FUNCTIONS), self.value(depth));
        let arguments = format!("(i32.sub (local.get 0) (i32.const 1)) {argument}");
        match self.random.u8(..8) {
            0 | 1 => format!("{arguments} (call $f{callee})"),
            2 => format!("{arguments} (call_indirect (type $f) (iN.const {callee}))"),
            3 => format!(
                "{} (if (result i64) (then (i64.const 1)) (else {arguments} (return_call $f{callee})))",
                self.condition(depth)
            ),
            4 => format!("{argument} (call $block)"),
            5 => format!(
                "{argument} (call_indirect (param i64) (result i64) (iN.const {FUNCTIONS}))"
            ),
            6 => format!("{argument} (call $pair) (i64.reinterpret_f64) (call $mix)"),
            _ => format!(
                "{argument} (memory.atomic.wait32 offset=8 (iN.const 4) (i32.const 0) (i64.const 0))
                 (i64.extend_i32_u) (call $mix)"
            ),
        }
    }

    /// Instructions in the scope of a new label, which is returned too.
    fn labelled(&mut self, depth: usize) -> (String, String) {
        let label = format!("$l{}", self.labels.len());
        self.labels.push(label.clone());
        let inside = self.value(depth);
        self.labels.pop();
        (label, inside)
    }

    fn construct(&mut self, depth: usize) -> String {
        let (first, (label, inside)) = (self.value(depth), self.labelled(depth));
        let (counter, trips) = (self.counters, self.random.u8(1..12));
        self.counters += 1;
        let count = format!("(local.set $c{counter} (i32.const {trips}))");
        let again = format!(
            "(br_if $again (local.tee $c{counter} (i32.sub (local.get $c{counter}) (i32.const 1))))"
        );
        let step = format!("(block {label} (result i64) {inside}) (call $mix)");
        match self.random.u8(..6) {
            0 => format!("{first} {step}"),
            1 => format!("{first} (block {label} (param i64) (result i64) {inside} (call $mix))"),
            2 => format!(
                "{first} {} (if (param i64) (result i64) (then {step}))",
                self.condition(depth)
            ),
            3 => format!(
                "{} (if (result i64) (then {first}) (else (i64.const 5) {step}))",
                self.condition(depth)
            ),
            4 => format!("{first} {count} (loop $again (param i64) (result i64) {step} {again})"),
            _ => format!(
                "{first} {count} (loop $again (local.get $x0) {step} (local.set $x0) {again})"
            ),
        }
    }

    fn branch(&mut self, depth: usize) -> String {
        let value = self.value(depth);
        let [Some(a), Some(b)] = [(); 2].map(|()| self.random.choice(&self.labels).cloned()) else {
            return value;
        };
        let condition = self.condition(depth);
        match self.random.bool() {
            true => format!("{value} {condition} (br_if {a})"),
            false => format!("(block (result i64) {value} {condition} (br_table {a} 0 {b}))"),
        }
    }

    fn handler(&mut self, depth: usize) -> String {
        let (first, after) = (self.value(depth), self.value(depth));
        let inside = match self.random.bool() {
            true => self.throw(depth),
            false => self.value(depth),
        };
        let (results, clause, handle) = match self.random.u8(..5) {
            0 => ("i64", "catch $one", ""),
            1 => ("", "catch_all", "(i64.const 7)"),
            2 => ("exnref", "catch_all_ref", "(local.set $e) (i64.const 9)"),
            3 => (
                "i32 f64 exnref",
                "catch_ref $two",
                "(local.set $e) (i64.reinterpret_f64) (call $note) (i64.extend_i32_u)",
            ),
            // A clean-up, with the exception waiting on the operand stack.
            _ => (
                "exnref",
                "catch_all_ref",
                &*format!("{after} (call $note) (throw_ref)"),
            ),
        };
        format!(
            "{first} (block $done (param i64) (result i64)
               (block $caught (param i64) (result {results})
                 (try_table (param i64) (result i64) ({clause} $caught) {inside} (call $mix))
                 (br $done))
               {handle})"
        )
    }

    fn throw(&mut self, depth: usize) -> String {
        let (condition, value) = (self.condition(depth), self.value(depth));
        let throw = match self.random.u8(..4) {
            0 => "(throw $one (local.get $x1))",
            1 => "(throw $two (local.get 0) (f64.convert_i64_u (local.get $x2)))",
            2 => "(throw $none)",
            _ => {
                "(select (result exnref) (local.get $e) (ref.null exn) (i32.const 1)) (local.tee $e)
                 (if (ref.is_null) (then) (else (throw_ref (local.get $e))))"
            }
        };
        format!("{condition} (if (then) (else {throw})) {value}")
    }
}
