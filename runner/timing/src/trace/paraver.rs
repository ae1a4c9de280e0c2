//! Paraver's format: records in a `.prv` file, their labels in a `.pcf`, and the rows' in a `.row`.
//!
//! States have the numbers that Paraver's own views expect.

use super::{Row, State, Trace};
use crate::{Activity, Reason};
use rove_abi::Rank;
use rove_profile::summary::CallKind;
use std::collections::BTreeMap;
use std::io::{self, Write};

/// Rove's own types of event. A value of 0 ends either.
const REGION: u32 = 7_000_001;
const MPI_CALL: u32 = 7_000_002;

/// Each with its name and colour.
const STATES: [(u8, &str, &str); 14] = [
    (0, "Asleep", "117,195,255"),
    (1, "Running", "0,0,255"),
    (2, "Not created", "255,255,255"),
    (3, "Receive", "255,0,0"),
    (4, "Send", "255,0,174"),
    (5, "Synchronization", "179,0,0"),
    (6, "Test", "0,255,0"),
    (7, "Fork or join", "255,255,0"),
    (8, "Wait", "235,0,0"),
    (9, "Waiting for a core", "0,162,0"),
    (10, "Immediate send or receive", "255,0,255"),
    (12, "Input or output", "172,174,41"),
    (13, "Collective", "255,144,26"),
    (20, "One-sided", "66,66,66"),
];

fn number(state: State) -> u8 {
    match (state.activity, state.reason) {
        (Activity::Asleep, _) => 0,
        (Activity::Useful, _) => 1,
        (Activity::WaitingForCore, _) => 9,
        (Activity::Io, _) => 12,
        (_, Reason::Region) => 7,
        (_, Reason::Barrier | Reason::Construct | Reason::Futex | Reason::Spin) => 5,
        (_, Reason::Mpi(CallKind::Receive)) => 3,
        (_, Reason::Mpi(CallKind::Send)) => 4,
        (_, Reason::Mpi(CallKind::Test)) => 6,
        (_, Reason::Mpi(CallKind::Wait)) => 8,
        (_, Reason::Mpi(CallKind::Post)) => 10,
        (_, Reason::Mpi(CallKind::Collective | CallKind::Adapt)) => 13,
        (_, Reason::Mpi(CallKind::OneSided)) => 20,
    }
}

/// In the order that records of one time must have.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Record {
    End { kind: u32 },
    State { end_ns: u64, number: u8 },
    Begin { kind: u32, value: u32 },
    Message { index: u32 },
}

/// Numbers names from 1, in the order of their first use.
#[derive(Default)]
struct Values(BTreeMap<String, u32>);

impl Values {
    fn of(&mut self, name: &str) -> u32 {
        if let Some(&value) = self.0.get(name) {
            return value;
        }
        let value = self.0.len() as u32 + 1;
        self.0.insert(name.into(), value);
        value
    }

    fn write(&self, out: &mut impl Write, kind: u32, title: &str) -> io::Result<()> {
        writeln!(out, "\nEVENT_TYPE\n0 {kind} {title}\nVALUES\n0 End")?;
        let by_value: BTreeMap<_, _> = self.0.iter().map(|(name, value)| (value, name)).collect();
        (by_value.into_iter()).try_for_each(|(value, name)| writeln!(out, "{value} {name}"))
    }
}

impl Trace {
    /// `date` is as in `31/12/2026 at 23:59`.
    pub fn write_paraver<W: Write>(
        &self,
        date: &str,
        [prv, pcf, row]: &mut [W; 3],
    ) -> io::Result<()> {
        // Paraver numbers tasks and threads from 1, with no gaps.
        let mut threads = BTreeMap::<Rank, u32>::new();
        let mut objects = BTreeMap::<Row, String>::new();
        for &(rank, thread) in self.rows.keys() {
            *threads.entry(rank).or_default() += 1;
            let object = format!("0:1:{}:{}", threads.len(), threads[&rank]);
            objects.insert((rank, thread), object);
        }
        let tasks: Vec<String> = threads.values().map(|count| format!("{count}:1")).collect();
        let (end_ns, count, tasks) = (self.end_ns, tasks.len(), tasks.join(","));
        writeln!(prv, "#Paraver ({date}):{end_ns}_ns:0:1:{count}({tasks})")?;
        if let Some(notice) = self.notice() {
            writeln!(prv, "# {notice}")?;
        }
        let (mut regions, mut calls) = (Values::default(), Values::default());
        for (at_ns, record, row) in self.records(&mut regions, &mut calls) {
            let object = &objects[&row];
            match record {
                Record::State { end_ns, number } => {
                    writeln!(prv, "1:{object}:{at_ns}:{end_ns}:{number}")
                }
                Record::Begin { kind, value } => writeln!(prv, "2:{object}:{at_ns}:{kind}:{value}"),
                Record::End { kind } => writeln!(prv, "2:{object}:{at_ns}:{kind}:0"),
                Record::Message { index } => {
                    let message = &self.messages[index as usize];
                    let (to, received_ns) = (&objects[&message.to], message.received_ns);
                    let (bytes, tag) = (message.bytes, message.tag);
                    let ends = format!("{object}:{at_ns}:{at_ns}:{to}:{received_ns}:{received_ns}");
                    writeln!(prv, "3:{ends}:{bytes}:{tag}")
                }
            }?;
        }

        writeln!(pcf, "DEFAULT_OPTIONS\n\nLEVEL THREAD\nUNITS NANOSEC\n")?;
        writeln!(pcf, "DEFAULT_SEMANTIC\n\nTHREAD_FUNC State As Is\n\nSTATES")?;
        (STATES.iter()).try_for_each(|(number, name, _)| writeln!(pcf, "{number} {name}"))?;
        writeln!(pcf, "\nSTATES_COLOR")?;
        (STATES.iter()).try_for_each(|(number, _, rgb)| writeln!(pcf, "{number} {{{rgb}}}"))?;
        regions.write(pcf, REGION, "Parallel region")?;
        calls.write(pcf, MPI_CALL, "MPI call")?;

        writeln!(row, "LEVEL TASK SIZE {count}")?;
        (threads.keys()).try_for_each(|rank| writeln!(row, "rank {rank}"))?;
        writeln!(row, "\nLEVEL THREAD SIZE {}", objects.len())?;
        (objects.keys()).try_for_each(|(rank, thread)| writeln!(row, "rank {rank} thread {thread}"))
    }

    /// In the order of their times.
    fn records(&self, regions: &mut Values, calls: &mut Values) -> Vec<(u64, Record, Row)> {
        let mut records = Vec::new();
        for (&row, timeline) in &self.rows {
            let mut bracket = |kind: u32, value: u32, start_ns: u64, end_ns: u64| {
                records.push((start_ns, Record::Begin { kind, value }, row));
                records.push((end_ns, Record::End { kind }, row));
            };
            for visit in &timeline.visits {
                let value = regions.of(&self.region_name(visit.construct));
                bracket(REGION, value, visit.start_ns, visit.end_ns);
            }
            let call = |state: State| {
                matches!(state.reason, Reason::Mpi(_)).then(|| self.call_name(state))
            };
            for spans in (timeline.spans).chunk_by(|a, b| call(a.state) == call(b.state)) {
                let (first, last) = (spans[0], spans[spans.len() - 1]);
                if let Some(name) = call(first.state) {
                    bracket(MPI_CALL, calls.of(name), first.start_ns, last.end_ns);
                }
            }
            if let Some(first) = timeline.spans.first().filter(|first| first.start_ns > 0) {
                let end_ns = first.start_ns;
                records.push((0, Record::State { end_ns, number: 2 }, row));
            }
            for spans in (timeline.spans).chunk_by(|a, b| number(a.state) == number(b.state)) {
                let (end_ns, number) = (spans[spans.len() - 1].end_ns, number(spans[0].state));
                records.push((spans[0].start_ns, Record::State { end_ns, number }, row));
            }
        }
        for (index, message) in (0..).zip(&self.messages) {
            records.push((message.sent_ns, Record::Message { index }, message.from));
        }
        records.sort_unstable();
        records
    }
}
