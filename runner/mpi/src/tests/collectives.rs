//! Random sequences of collectives, blocking and not, against their definitions.

use super::simulation::{INT, SPARE, Script, Simulation, WORLD, compose, mode_for, width_for};
use crate::calls;
use fastrand::Rng;
use rove_abi::mpi::CollectiveKind::{self, *};
use rove_abi::mpi::{Class, Collective, Completion, Handle, Layout, Op, Predefined, Side};
use rove_abi::{Address, Ptr};

const KINDS: [CollectiveKind; 11] = [
    Barrier,
    Broadcast,
    Gather,
    Scatter,
    AllGather,
    AllToAll,
    Reduce,
    AllReduce,
    ReduceScatter,
    Scan,
    ExclusiveScan,
];

/// One collective, over all ranks.
pub struct Case {
    pub kind: CollectiveKind,
    pub root: usize,
    pub datatype: Handle,
    pub is_users: bool,
    pub in_place: bool,
    /// Of each rank's part. A reduction's length is their sum.
    pub counts: Vec<u32>,
    pub inputs: Vec<Vec<u32>>,
}

impl Case {
    fn random(size: usize, random: &mut Rng) -> Self {
        let kind = random.choice(KINDS).unwrap();
        let most = if random.u32(..5) == 0 {
            60_000 / size as u32
        } else {
            5
        };
        let mut counts: Vec<u32> = (0..size).map(|_| random.u32(..most)).collect();
        if kind == AllToAll || random.bool() {
            counts = vec![counts[0]; size];
        }
        let total = counts.iter().sum();
        // Odd factors keep `compose` from forgetting its operands.
        let mut input = || (0..total).map(|_| random.u32(..) | 1 << 16).collect();
        let inputs = (0..size).map(|_| input()).collect();
        Self {
            kind,
            root: random.usize(..size),
            datatype: INT,
            is_users: random.bool(),
            in_place: random.bool(),
            counts,
            inputs,
        }
    }

    fn part(&self, rank: usize) -> std::ops::Range<usize> {
        let start = self.counts[..rank].iter().sum::<u32>() as usize;
        start..start + self.counts[rank] as usize
    }

    fn fold(&self, ranks: usize) -> Vec<u32> {
        let op = if self.is_users {
            compose
        } else {
            u32::wrapping_add
        };
        let join = |left: Vec<u32>, right: Vec<u32>| {
            left.into_iter().zip(right).map(|(a, b)| op(a, b)).collect()
        };
        self.inputs[..ranks]
            .iter()
            .cloned()
            .reduce(join)
            .unwrap_or_default()
    }

    /// What the start of a rank's output must hold.
    pub fn expected(&self, rank: usize) -> Vec<u32> {
        let size = self.inputs.len();
        let parts = |part: &dyn Fn(usize) -> usize| {
            let each = (0..size).map(|from| &self.inputs[from][self.part(part(from))]);
            each.flatten().copied().collect()
        };
        match self.kind {
            Gather | Reduce if rank != self.root => Vec::new(),
            Scatter if rank == self.root && self.in_place => Vec::new(),
            Broadcast => self.inputs[self.root].clone(),
            Gather | AllGather => parts(&|from| from),
            Scatter => self.inputs[self.root][self.part(rank)].to_vec(),
            AllToAll => parts(&|_| rank),
            Reduce | AllReduce => self.fold(size),
            ReduceScatter => self.fold(size)[self.part(rank)].to_vec(),
            Scan => self.fold(rank + 1),
            ExclusiveScan => self.fold(rank),
            _ => Vec::new(),
        }
    }

    /// Lays out a `struct collective`. Returns its address, and that of the output.
    pub fn prepare(&self, rank: usize, script: &mut Script) -> (Ptr<Collective>, Address) {
        let (own, total) = (self.counts[rank], self.inputs[rank].len() as u32);
        let has_root = matches!(self.kind, Gather | Scatter | Reduce);
        let in_place = self.in_place && (rank == self.root || !has_root);
        let input = script.data(self.inputs[rank].iter().copied());
        let output = if in_place || self.kind == Broadcast {
            input
        } else {
            script.zeros(total)
        };
        let counts = script.data(self.counts.iter().copied());
        let starts = script.data((0..self.counts.len()).map(|peer| self.part(peer).start as u32));

        let plain = |address, count: u32| Side {
            layout: Layout::Even,
            address,
            count: count as usize,
            datatype: self.datatype.0 as usize,
            displacements: Address::NULL,
        };
        let divided = |address| match self.counts.iter().all(|&count| count == own) {
            true => plain(address, own),
            false => Side {
                layout: Layout::Varied,
                count: counts.0 as usize,
                displacements: starts,
                ..plain(address, 0)
            },
        };
        let sentinel = script.width().last_address();
        let or_in_place = |address| if in_place { sentinel } else { address };
        let own_part = input + 4 * self.part(rank).start as u64;
        let (send, receive) = match self.kind {
            Gather | AllGather => (plain(or_in_place(own_part), own), divided(output)),
            Scatter => (divided(input), plain(or_in_place(output), own)),
            AllToAll | ReduceScatter => (divided(or_in_place(input)), divided(output)),
            _ => (plain(or_in_place(input), total), plain(output, total)),
        };
        let scratch_words = 2 * total + 32;
        let scratch = script.zeros(scratch_words);
        let collective = Collective {
            kind: self.kind,
            comm: WORLD,
            root: self.root as i32,
            op: Op::Sum.handle(),
            function: Address(self.is_users.into()),
            scratch,
            scratch_size: 4 * scratch_words as usize,
            send,
            receive,
            sources: Ptr::NULL,
            source_count: 0,
            destinations: Ptr::NULL,
            destination_count: 0,
            is_cartesian: false,
        };
        (script.put(collective), output)
    }
}

/// Returns each case's output at each rank, as long as what is expected.
fn run(cases: &[Case], seed: u64) -> Vec<Vec<Vec<u32>>> {
    let (size, mut random) = (cases[0].inputs.len(), Rng::with_seed(seed));
    let program = |rank| {
        let (mut script, mut requests, mut outputs) = (
            Script::new(size as u32, width_for(seed)),
            Vec::new(),
            Vec::new(),
        );
        for case in cases {
            let (arguments, output) = case.prepare(rank, &mut script);
            let mode = mode_for(random.bool());
            requests.push(script.start(move |call, _| calls::collective(call, arguments, mode)));
            outputs.push(output);
        }
        random.shuffle(&mut requests);
        for request in requests {
            script.finish(request, random.bool(), SPARE.cast());
            script.then(|_, ram| {
                assert_eq!(
                    ram.get::<Completion>(SPARE.cast()).status.error,
                    Class::SUCCESS
                );
                Ok(())
            });
        }
        (script, outputs)
    };
    let (scripts, outputs): (Vec<_>, Vec<_>) = (0..size).map(program).unzip();
    let memories = Simulation::run(scripts, seed);
    let results = |(index, case): (usize, &Case)| {
        let read = |rank: usize| {
            memories[rank].read(outputs[rank][index], case.expected(rank).len() as u32)
        };
        (0..size).map(read).collect()
    };
    cases.iter().enumerate().map(results).collect()
}

#[test]
fn collectives_do_what_the_standard_defines() {
    for seed in 0..120 {
        let mut random = Rng::with_seed(seed);
        let size = if seed == 0 { 37 } else { random.usize(1..=9) };
        let cases: Vec<Case> = (0..12).map(|_| Case::random(size, &mut random)).collect();
        for (case, outputs) in cases.iter().zip(run(&cases, seed)) {
            for (rank, output) in outputs.into_iter().enumerate() {
                assert!(
                    output == case.expected(rank),
                    "seed {seed}, kind {:?}, rank {rank}",
                    case.kind
                );
            }
        }
    }
}

#[test]
fn a_floating_point_sum_has_the_same_bits_everywhere_and_always() {
    let mut random = Rng::with_seed(1);
    let mut case = |count| {
        let mut term = || ((random.f32() - 0.5) * 10f32.powi(random.i32(0..8))).to_bits();
        Case {
            kind: AllReduce,
            root: 0,
            datatype: Predefined::Float.handle(),
            is_users: false,
            in_place: false,
            counts: vec![count; 7],
            inputs: (0..7)
                .map(|_| (0..7 * count).map(|_| term()).collect())
                .collect(),
        }
    };
    let cases = [case(10), case(3000)];
    let first = run(&cases, 0);
    for (case, outputs) in cases.iter().zip(&first) {
        assert!(outputs.iter().all(|output| *output == outputs[0]));
        let in_turn = |index: usize| {
            case.inputs
                .iter()
                .map(|input| f32::from_bits(input[index]))
                .sum::<f32>()
        };
        let errors = || {
            (outputs[0].iter().enumerate())
                .map(|(index, &sum)| (f32::from_bits(sum) - in_turn(index)).abs())
        };
        assert!(errors().all(|error| error < 8.0) && errors().any(|error| error > 0.0));
    }
    assert!((1..20).all(|seed| run(&cases, seed) == first));
}

/// The later rounds run a kept plan, and the root runs out of credit among them.
#[test]
fn a_repeated_collective_gives_each_rounds_own_result() {
    for (kind, rounds, seeds) in [(AllReduce, 30, 0..20), (Broadcast, 20_000, 0..2)] {
        for seed in seeds {
            let case = Case {
                kind,
                root: 0,
                datatype: INT,
                is_users: false,
                in_place: true,
                counts: vec![12; 2],
                inputs: vec![vec![0; 24]; 2],
            };
            let program = |rank| {
                let mut script = Script::new(2, width_for(seed));
                let (arguments, value) = case.prepare(rank, &mut script);
                for round in 0..rounds {
                    script.then(move |_, ram| {
                        ram.write(value, &[round + rank as u32]);
                        Ok(())
                    });
                    let expected = if kind == Broadcast {
                        round
                    } else {
                        2 * round + 1
                    };
                    script.then(move |call, ram| {
                        calls::collective(call, arguments, mode_for(true))?;
                        assert_eq!(ram.read(value, 1), [expected]);
                        Ok(())
                    });
                }
                script
            };
            let mut simulation = Simulation::new(vec![program(0), program(1)], vec![0, 0], seed);
            while let Some(rank) = (0..2).find(|&rank| simulation.can_run(rank)) {
                simulation.step(rank);
            }
            assert_eq!(simulation.positions, [2 * rounds as usize + 1; 2]);
        }
    }
}
