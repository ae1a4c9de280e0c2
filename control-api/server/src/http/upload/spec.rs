//! Reads a spec. The step that finds a fault names both its field and its cause.

use rove_protocol::{Code, JobSpec, Problem};
use serde_json::{Map, Value, json};

use crate::http::jobs::parse_object;
use crate::http::{App, Caller};

pub type Fields = Map<String, Value>;

/// More than a spec has fields.
const MOST_PROBLEMS: usize = 20;

pub fn read(app: &App, json: &[u8]) -> Result<JobSpec, Problem> {
    let malformed = |cause| refusal("spec", format!("bad spec: {cause}"));
    check(app, &parse_object(json).map_err(malformed)?)?;
    // Only the text shows a field that is given twice.
    parse_object(json).map_err(malformed)
}

/// Each field that is refused is left out, so that it hides no other.
pub fn problems(app: &App, caller: &Caller, mut fields: Fields) -> Vec<Problem> {
    let mut found = Vec::new();
    while let Err(problem) = check(app, &fields).and_then(|spec| caller.may_submit(&spec)) {
        let left_out = (problem.field.as_ref()).and_then(|name| fields.remove(name));
        found.push(problem);
        if left_out.is_none() || found.len() == MOST_PROBLEMS {
            break;
        }
    }
    found
}

fn check(app: &App, fields: &Fields) -> Result<JobSpec, Problem> {
    let parse = |field: &str, json| {
        serde_json::from_value::<JobSpec>(json).map_err(|cause| refusal(field, cause))
    };
    // Serde's errors do not tell their field, so each is first parsed alone.
    for (name, value) in fields {
        parse(name, json!({ name: value }))?;
    }
    let spec = parse("spec", json!(fields))?;
    spec.validate()?;
    (app.checks.spec)(&spec)?;
    Ok(spec)
}

fn refusal(field: &str, cause: impl ToString) -> Problem {
    Code::BadSpec.because(cause).at(field)
}
