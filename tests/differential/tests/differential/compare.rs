//! The comparison that every kind of test module goes through.

use rove_differential::{End, Host, Nans, Original, Outcome, Pausable, Thread};
use rove_rewrite::{ThreadImage, Value};
use wasmtime::Trap;

use crate::forms_of;

/// What the pauses of a comparison have reached, so that a test can tell it was not idle.
#[derive(Debug, Default)]
pub struct Coverage {
    pub restores: usize,
    pub deepest: usize,
    pub with_operands: usize,
    pub with_vectors: usize,
    pub with_exceptions: usize,
}

impl Coverage {
    fn add(&mut self, image: &ThreadImage) {
        let has = |is_wanted: fn(&Value) -> bool| {
            usize::from(image.frames.iter().any(|frame| {
                let locals = frame.locals.iter().map(|(_, value)| value);
                locals.chain(&frame.operands).any(is_wanted)
            }))
        };
        self.restores += 1;
        self.deepest = self.deepest.max(image.frames.len());
        self.with_operands += usize::from(image.frames.iter().any(|it| !it.operands.is_empty()));
        self.with_vectors += has(|value| matches!(value, Value::V128(_)));
        self.with_exceptions += has(|value| matches!(value, Value::Exception([(1..), _])));
    }
}

pub struct Comparison<'a> {
    name: &'a str,
    new_host: &'a dyn Fn() -> Host,
    pub expected: Outcome,
    /// In each form.
    usual: Vec<Pausable>,
    /// Stands for a later rewriter: it has every possible site, and so other frames and regions.
    thorough: Pausable,
}

impl<'a> Comparison<'a> {
    pub fn new(name: &'a str, wasm: &[u8], new_host: &'a dyn Fn() -> Host) -> Comparison<'a> {
        let every_site = rove_rewrite::possible_sites(wasm).unwrap();
        let expected = Original::new(wasm, Nans::Canonical).run(new_host());
        let mut forms = forms_of(wasm);
        if expected.end == End::Trapped(Trap::MemoryOutOfBounds) {
            // The narrow form of a 64-bit module may take a wild address by its low half.
            forms = &forms[forms.len() - 1..];
        }
        let compile = |form, sites| Pausable::in_form(form, wasm, Nans::Canonical, sites);
        Comparison {
            name,
            new_host,
            expected,
            usual: forms.iter().map(|&form| compile(form, &[])).collect(),
            thorough: compile(forms[wasm.len() % forms.len()], &every_site),
        }
    }

    fn programs(&self) -> Vec<&Pausable> {
        self.usual.iter().chain([&self.thorough]).collect()
    }

    /// Runs undisturbed, pausing everywhere, moving about `moves` times in one run, and moving
    /// once in each of about `runs` runs.
    pub fn check(&self, runs: u64, moves: u64, coverage: &mut Coverage) {
        let stride = |points: u64| (self.expected.ticks / points).max(1);
        for program in self.programs() {
            self.expect(program.run((self.new_host)()), "undisturbed");
            self.pause_everywhere(program);
            self.restore_repeatedly(program, stride(moves), coverage);
        }
        for tick in (1..=self.expected.ticks).step_by(stride(runs) as usize) {
            self.restore_once(tick, coverage);
        }
    }

    /// The poll word is never cleared, so this ends only if each resume makes progress.
    fn pause_everywhere(&self, program: &Pausable) {
        let mut host = (self.new_host)();
        host.blocks = true;
        let mut thread = program.thread(host);
        thread.poll().set(true);
        thread.start();
        while thread.is_paused() {
            thread.resume();
        }
        self.expect(thread.finish(), "pausing everywhere");
    }

    /// Goes back and forth between the rewritings, as far as their sites allow.
    fn restore_repeatedly(&self, first: &Pausable, period: u64, coverage: &mut Coverage) {
        let mut host = (self.new_host)();
        (host.pause_every, host.blocks) = (Some(period), true);
        let mut thread = first.thread(host);
        thread.start();
        while thread.is_paused() {
            thread = self.restore(thread, coverage);
            thread.resume();
        }
        self.expect(thread.finish(), "restoring repeatedly");
    }

    fn restore_once(&self, tick: u64, coverage: &mut Coverage) {
        let mut host = (self.new_host)();
        host.pause_at = Some(tick);
        let program = self.programs()[tick as usize % (self.usual.len() + 1)];
        let mut thread = program.thread(host);
        thread.start();
        if thread.is_paused() {
            thread = self.restore(thread, coverage);
        }
        self.expect(thread.finish(), &format!("restoring at tick {tick}"));
    }

    fn restore(&self, mut thread: Thread, coverage: &mut Coverage) -> Thread<'_> {
        let image = thread.image();
        coverage.add(&image);
        let usual = &self.usual[coverage.restores / 8 % self.usual.len()];
        let fits_usual = image.sites().all(|site| usual.layout.has_site(site));
        match fits_usual && !coverage.restores.is_multiple_of(3) {
            true => thread.move_to(usual),
            false => thread.move_to(&self.thorough),
        }
    }

    fn expect(&self, outcome: Outcome, how: &str) {
        assert_eq!(outcome, self.expected, "{}, {how}", self.name);
    }
}
