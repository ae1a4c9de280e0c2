//! What one transaction writes.

use anyhow::Result;
use rove_protocol::JobId;
use rove_protocol::rest::Event;
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use super::{Fact, bigint, set_fact};
use crate::core::{JobRecord, Ledger};
use crate::logs::Cut;

/// An array's members go in a few statements, not in a round trip each.
const ROWS_A_STATEMENT: usize = 200;

enum Value {
    Number(u64),
    Text(String),
}

/// Writing it twice does no harm, since a commit may succeed although its answer is lost.
#[derive(Default)]
pub struct Changes {
    jobs: Vec<Vec<Value>>,
    events: Vec<Vec<Value>>,
    cuts: Vec<Vec<Value>>,
    removed: Vec<Vec<Value>>,
    ledger: Option<String>,
    /// The highest among `jobs`.
    pub last_id: Option<JobId>,
}

impl Changes {
    pub fn of<'a>(
        jobs: impl IntoIterator<Item = &'a JobRecord>,
        events: &[(JobId, Event)],
    ) -> Result<Self> {
        use Value::{Number, Text};
        let mut changes = Self::default();
        for job in jobs {
            let (state, record) = (job.state().to_string(), serde_json::to_string(job)?);
            (changes.jobs).push(vec![Number(job.id.0), Text(state), Text(record)]);
            changes.last_id = changes.last_id.max(Some(job.id));
        }
        for (job, event) in events {
            let record = serde_json::to_string(event)?;
            (changes.events).push(vec![Number(job.0), Number(event.offset), Text(record)]);
        }
        Ok(changes)
    }

    pub fn cut(&mut self, id: JobId, cut: &Cut) -> Result<()> {
        let record = Value::Text(serde_json::to_string(cut)?);
        self.cuts.push(vec![Value::Number(id.0), record]);
        Ok(())
    }

    pub fn remove(&mut self, id: JobId) {
        self.removed.push(vec![Value::Number(id.0)]);
    }

    pub fn set_ledger(&mut self, ledger: &Ledger) -> Result<()> {
        self.ledger = Some(serde_json::to_string(ledger)?);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        let tables = [&self.jobs, &self.events, &self.cuts, &self.removed];
        tables.iter().all(|rows| rows.is_empty()) && self.ledger.is_none()
    }

    pub(super) async fn write(&self, connection: &mut AnyConnection) -> Result<()> {
        let statements = [
            (
                "INSERT INTO jobs (id, state, record) VALUES ROWS ON CONFLICT (id) \
                 DO UPDATE SET state = excluded.state, record = excluded.record",
                &self.jobs,
            ),
            (
                "INSERT INTO events (job, number, record) VALUES ROWS ON CONFLICT DO NOTHING",
                &self.events,
            ),
            (
                "INSERT INTO cuts (job, record) VALUES ROWS ON CONFLICT (job) \
                 DO UPDATE SET record = excluded.record",
                &self.cuts,
            ),
            ("DELETE FROM cuts WHERE job IN (ROWS)", &self.removed),
            ("DELETE FROM events WHERE job IN (ROWS)", &self.removed),
            ("DELETE FROM jobs WHERE id IN (ROWS)", &self.removed),
            (
                "INSERT INTO removals (job) VALUES ROWS ON CONFLICT DO NOTHING",
                &self.removed,
            ),
        ];
        let mut transaction = connection.begin().await?;
        for (statement, rows) in statements {
            for rows in rows.chunks(ROWS_A_STATEMENT) {
                let sql = statement.replace("ROWS", &placeholders(rows));
                let mut query = sqlx::query(AssertSqlSafe(sql));
                for value in rows.iter().flatten() {
                    query = match value {
                        Value::Number(number) => query.bind(bigint(*number)),
                        Value::Text(text) => query.bind(text.as_str()),
                    };
                }
                query.execute(&mut *transaction).await?;
            }
        }
        if let Some(ledger) = &self.ledger {
            set_fact(&mut transaction, Fact::Ledger, ledger).await?;
        }
        Ok(transaction.commit().await?)
    }
}

/// `($1, $2), ($3, $4)`, which both databases take.
fn placeholders(rows: &[Vec<Value>]) -> String {
    let mut names = (1..).map(|number| format!("${number}"));
    let row = |row: &Vec<Value>| {
        let names: Vec<String> = names.by_ref().take(row.len()).collect();
        format!("({})", names.join(", "))
    };
    rows.iter().map(row).collect::<Vec<_>>().join(", ")
}
