//! What one transaction writes.

use std::collections::BTreeMap;

use anyhow::Result;
use rove_protocol::JobId;
use rove_protocol::rest::Event;
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use super::{Fact, bigint, set_fact};
use crate::core::Job;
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
    /// Set when a removal may take the highest id out of the table.
    last_job: Option<JobId>,
}

impl Changes {
    pub fn of<'a>(
        jobs: impl IntoIterator<Item = &'a Job>,
        events: &[(JobId, Event)],
        cuts: &BTreeMap<JobId, Cut>,
    ) -> Result<Self> {
        use Value::{Number, Text};
        let mut changes = Self::default();
        for job in jobs {
            let (state, record) = (job.state().to_string(), serde_json::to_string(job)?);
            (changes.jobs).push(vec![Number(job.id.0), Text(state), Text(record)]);
        }
        for (job, event) in events {
            let record = serde_json::to_string(event)?;
            (changes.events).push(vec![Number(job.0), Number(event.offset), Text(record)]);
        }
        for (job, cut) in cuts {
            (changes.cuts).push(vec![Number(job.0), Text(serde_json::to_string(cut)?)]);
        }
        Ok(changes)
    }

    /// `last_job` is the highest id that there has ever been.
    pub fn remove(&mut self, id: JobId, last_job: JobId) {
        self.removed.push(vec![Value::Number(id.0)]);
        self.last_job = Some(last_job);
    }

    pub fn is_empty(&self) -> bool {
        let tables = [&self.jobs, &self.events, &self.cuts, &self.removed];
        tables.iter().all(|rows| rows.is_empty())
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
        if let Some(id) = self.last_job {
            set_fact(&mut transaction, Fact::LastJob, &id.to_string()).await?;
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
