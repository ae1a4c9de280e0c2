//! Chrome's JSON trace format, which Perfetto reads. A rank is a process.

use super::{Row, Timeline, Trace};
use rove_abi::{Rank, ThreadId};
use serde_json::Value;
use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, Write};

/// Nanoseconds, as the format's microseconds.
struct Micros(u64);

impl fmt::Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

/// Viewers take 0 for the kernel's idle task, and want a thread's id to be unique in the trace.
struct Ids(Row);

impl fmt::Display for Ids {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Ids((Rank(rank), ThreadId(thread))) = *self;
        let pid = rank * crate::limits::THREADS + 1;
        write!(f, r#""pid":{pid},"tid":{}"#, pid + thread)
    }
}

fn quoted(text: &str) -> Value {
    text.into()
}

/// Writes one event, after the comma that ends the one before.
macro_rules! event {
    ($out:expr, $phase:literal, $row:expr, $($fields:tt)*) => {
        write!($out, ",\n{{\"ph\":\"{}\",{},{}}}", $phase, Ids($row), format_args!($($fields)*))
    };
}

impl Trace {
    pub fn write_chrome(&self, out: &mut impl Write) -> io::Result<()> {
        let about = serde_json::json!({ "program": self.program, "complete": !self.is_truncated });
        write!(
            out,
            r#"{{"displayTimeUnit":"ns","otherData":{about},"traceEvents":[{}"#,
            format_args!(
                "\n{{\"ph\":\"M\",{},\"name\":\"process_labels\",\"args\":{{\"labels\":{}}}}}",
                Ids(Row::default()),
                quoted(&self.program)
            )
        )?;
        let ranks: BTreeSet<Rank> = self.rows.keys().map(|row| row.0).collect();
        for rank in ranks {
            let name = format!(r#""name":"process_name","args":{{"name":"rank {rank}"}}"#);
            event!(out, "M", (rank, ThreadId(0)), "{name}")?;
        }
        for (&row, timeline) in &self.rows {
            let name = format!(
                r#""name":"thread_name","args":{{"name":"thread {}"}}"#,
                row.1
            );
            event!(out, "M", row, "{name}")?;
            self.write_slices(out, row, timeline)?;
        }
        // A flow's ends bind to the slices that are open at their times.
        for (id, message) in (1..).zip(&self.messages) {
            let (bytes, tag) = (message.bytes, message.tag);
            let flow = format!(
                r#""id":{id},"cat":"message","name":"message","args":{{"bytes":{bytes},"tag":{tag}}}"#
            );
            let sent_ns = message.sent_ns + 1;
            let received = Micros(message.received_ns.saturating_sub(3).max(sent_ns));
            event!(out, "s", message.from, r#""ts":{},{flow}"#, Micros(sent_ns))?;
            event!(out, "f", message.to, r#""ts":{received},"bp":"e",{flow}"#)?;
        }
        if let Some(notice) = self.notice() {
            let (at, name) = (Micros(self.end_ns), quoted(&notice));
            event!(
                out,
                "i",
                Row::default(),
                r#""ts":{at},"s":"g","name":{name}"#
            )?;
        }
        out.write_all(b"\n]}\n")
    }

    /// Of slices that begin together, viewers take the first or the longest to enclose the others.
    fn write_slices(&self, out: &mut impl Write, row: Row, timeline: &Timeline) -> io::Result<()> {
        let mut write = |category: &str, name: &str, start_ns: u64, end_ns: u64| {
            // A nanosecond short, so that a reader's rounding does not make neighbours overlap.
            let (start, length) = (Micros(start_ns), Micros(end_ns - start_ns - 1));
            let name = quoted(name);
            event!(
                out,
                "X",
                row,
                r#""ts":{start},"dur":{length},"cat":"{category}","name":{name}"#
            )
        };
        let mut visits = timeline.visits.iter().peekable();
        for span in &timeline.spans {
            while let Some(visit) = visits.next_if(|visit| visit.start_ns <= span.start_ns) {
                let name = self.region_name(visit.construct);
                write("region", &name, visit.start_ns, visit.end_ns)?;
            }
            write("state", &self.name(span.state), span.start_ns, span.end_ns)?;
        }
        Ok(())
    }
}
