//! Who may use which route. Handlers rely on these layers, and check none of it themselves.

use std::io;
use std::sync::Arc;

use axum::RequestExt;
use axum::body::{Body, HttpBody};
use axum::extract::{MatchedPath, Path, Request, State};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, Method};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use rove_protocol::access::{AGENT_KEY_HEADER, Role, Token};
use rove_protocol::{Attempt, Code, JobId, JobSpec, Problem, rest};
use serde::Deserialize;

use super::App;
use super::error::{Failure, refuse};
use crate::core::Part;
use crate::listener::Connection;
use crate::tokens::{self, Valid, token_file};

/// Handlers take it as an `Extension`.
#[derive(Clone)]
pub struct Caller {
    /// The owner of the jobs that it submits.
    pub name: String,
    pub role: Role,
    /// The hash of an agent's key, by which the runs that are placed on it know it.
    pub instance: Option<String>,
    valid: Arc<Valid>,
}

impl Caller {
    pub fn token(&self) -> &Token {
        &self.valid.token
    }

    /// See [`Valid::ended`].
    pub async fn ended(&self) -> &'static str {
        self.valid.ended().await
    }

    /// Takes out what it may not see. Variables often hold keys and passwords.
    pub fn censor(&self, mut job: rest::Job) -> rest::Job {
        if self.role == Role::Viewer {
            job.spec.env.clear();
        }
        job
    }

    /// Whose jobs it sees, unless it sees everybody's.
    pub fn only_owner(&self) -> Option<&str> {
        (self.role == Role::User).then_some(&self.name)
    }

    /// A higher priority suspends other people's jobs.
    pub fn may_submit(&self, spec: &JobSpec) -> Result<(), Problem> {
        match self.token().max_priority {
            Some(most) if spec.priority > most => {
                let detail = format!(
                    "this token allows a --priority of at most {most}: \
                     give that, or ask an admin for another token"
                );
                Err(Code::Forbidden.because(detail).at("priority"))
            }
            _ => Ok(()),
        }
    }

    fn is(&self, part: &Part) -> bool {
        self.instance.as_ref() == Some(&part.agent_instance)
            || self.token().host.as_ref() == Some(&part.host)
    }
}

/// `route` is as the router has it, with its prefix.
pub fn roles(method: &Method, route: &str) -> &'static [Role] {
    use Role::*;
    let Some(route) = route.strip_prefix(rest::PREFIX) else {
        return &[Agent];
    };
    match route {
        "/me" | "/demand" => &[Admin, User, Viewer, Agent],
        _ if route.starts_with("/tokens") => &[Admin],
        // A checkpoint has the job's variables, in its manifest and in its memory.
        _ if route.starts_with("/jobs/{id}/checkpoints/") => &[Admin, User],
        _ if matches!(*method, Method::GET | Method::HEAD) => &[Admin, User, Viewer],
        _ if route.starts_with("/jobs") || route.starts_with("/arrays") => &[Admin, User],
        _ => &[Admin],
    }
}

/// The parameters by which a route names a job's data.
#[derive(Deserialize)]
struct Subject {
    id: Option<JobId>,
    attempt: Option<Attempt>,
    array: Option<JobId>,
}

pub async fn authorize(
    State(app): State<App>,
    route: MatchedPath,
    mut request: Request,
    next: Next,
) -> Response {
    let roles = roles(request.method(), route.as_str());
    let caller = match identify(&app, request.headers(), roles) {
        Ok(caller) => caller,
        Err(problem) => return refuse(request, problem).await,
    };
    if let Some(connection) = request.extensions().get::<Arc<Connection>>() {
        connection.admit();
    }
    if let Err(problem) = check_subject(&app, &caller, &mut request).await {
        return refuse(request, problem).await;
    }
    request.extensions_mut().insert(caller.clone());
    // It may revoke its own token, and has no body with which to outlast a revocation.
    if request.method() == Method::DELETE {
        return next.run(request).await;
    }
    tokio::select! {
        response = next.run(request) => response.map(|body| until_ended(body, caller)),
        why = caller.ended() => {
            Failure(Code::Unauthorized.because(format!("the token {why}"))).into_response()
        }
    }
}

fn identify(app: &App, headers: &HeaderMap, roles: &[Role]) -> Result<Caller, Problem> {
    let cure = || {
        let file = token_file(roles[0]);
        format!("use the one in the server's DATA/{file}, or one from `rove token create`")
    };
    let header = |name| headers.get(name)?.to_str().ok();
    let bearer = (header(AUTHORIZATION.as_str()).and_then(|value| value.split_once(' ')))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let Some((_, secret)) = bearer else {
        let detail = format!("send `Authorization: Bearer TOKEN`: {}", cure());
        return Err(Code::Unauthorized.because(detail));
    };
    let Some(valid) = app.tokens.find(secret.trim()) else {
        let detail = format!("the token is not valid, or was revoked: {}", cure());
        return Err(Code::Unauthorized.because(detail));
    };
    if let Some(time) = valid.token.expires.filter(|_| valid.token.has_expired()) {
        let detail = format!("the token has expired, at {time:.0}: ask an admin for a new one");
        return Err(Code::Unauthorized.because(detail));
    }
    let role = valid.token.role;
    if !roles.contains(&role) {
        let needed: Vec<String> = roles.iter().map(Role::to_string).collect();
        return Err(Code::Forbidden.because(format!(
            "the role {role} cannot do this, which is for {}: {}",
            needed.join(" or "),
            cure()
        )));
    }
    Ok(Caller {
        name: valid.token.name.clone(),
        role,
        instance: header(AGENT_KEY_HEADER).map(tokens::hash),
        valid,
    })
}

async fn check_subject(app: &App, caller: &Caller, request: &mut Request) -> Result<(), Problem> {
    if matches!(caller.role, Role::Admin | Role::Viewer) {
        return Ok(());
    }
    let subject = request.extract_parts::<Path<Subject>>().await;
    let Path(Subject { id, attempt, array }) = subject.map_err(|_| super::jobs::bad_id())?;
    match (id.or(array), attempt) {
        (None, _) => Ok(()),
        (Some(id), None) => check_owner(app, caller.clone(), id, array.is_some()).await,
        (Some(id), Some(attempt)) => {
            if check_part(app, caller.clone(), id, attempt).await? == Standing::Target {
                check_again_at_end(app, caller, (id, attempt), request);
            }
            Ok(())
        }
    }
}

async fn check_owner(app: &App, caller: Caller, id: JobId, is_array: bool) -> Result<(), Problem> {
    let checked = app.owner.observe(move |owned| {
        let (noun, job) = match is_array {
            true => ("array", super::arrays::first_member(&owned.core, id)?),
            false => ("job", owned.core.job(id)?),
        };
        if caller.only_owner() == Some(&job.submission.owner) {
            return Ok(());
        }
        let detail = format!("{noun} {id} is not {}'s: see `rove ls`", caller.name);
        Err(Code::Forbidden.because(detail))
    });
    checked.await
}

#[derive(PartialEq)]
enum Standing {
    Placed,
    Target,
}

async fn check_part(
    app: &App,
    caller: Caller,
    id: JobId,
    attempt: Attempt,
) -> Result<Standing, Problem> {
    let checked = app.owner.observe(move |owned| {
        let (job, run) = owned.core.jobs().reader(id, attempt)?;
        if !run.parts.iter().any(|part| caller.is(part)) {
            let detail = format!("attempt {attempt} of job {id} is not placed on this agent");
            return Err(Code::Forbidden.because(detail));
        }
        Ok(match job.attempt == attempt {
            true => Standing::Placed,
            false => Standing::Target,
        })
    });
    checked.await
}

/// A migration that fails leaves its attempt's number to the next run. Without this, its target
/// could write into that run by being slow to send.
fn check_again_at_end(
    app: &App,
    caller: &Caller,
    (id, attempt): (JobId, Attempt),
    request: &mut Request,
) {
    let (app, caller) = (app.clone(), caller.clone());
    let end = stream::once(async move {
        let checked = check_part(&app, caller, id, attempt).await;
        checked
            .map(|_| Default::default())
            .map_err(axum::Error::new)
    });
    let body = std::mem::take(request.body_mut()).into_data_stream();
    *request.body_mut() = Body::from_stream(body.chain(end));
}

/// Breaks off a followed log or a download, so that it is not taken for whole.
fn until_ended(body: Body, caller: Caller) -> Body {
    if body.size_hint().exact().is_some() {
        return body;
    }
    let state = (body.into_data_stream(), caller);
    Body::from_stream(stream::try_unfold(state, async |(mut pieces, caller)| {
        let piece = tokio::select! {
            biased;
            why = caller.ended() => return Err(io::Error::other(format!("the token {why}"))),
            piece = pieces.next() => piece.transpose().map_err(io::Error::other)?,
        };
        Ok(piece.map(|piece| (piece, (pieces, caller))))
    }))
}
