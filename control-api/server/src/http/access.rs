//! Who may use which route. Handlers rely on these layers, and check none of it themselves.

use axum::extract::{Request, State};
use axum::http::header::AUTHORIZATION;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use rove_protocol::access::Role;
use rove_protocol::{Code, JobSpec, Problem};

use super::error::Failure;
use super::{App, bodies};
use crate::tokens::{Tokens, token_file};

/// Handlers take it as an `Extension`.
#[derive(Clone)]
pub struct Caller {
    /// The owner of the jobs that it submits.
    pub name: String,
    pub role: Role,
}

impl Caller {
    /// A higher priority suspends other people's jobs.
    pub fn may_submit(&self, spec: &JobSpec) -> Result<(), Problem> {
        if self.role == Role::User && spec.priority > 0 {
            return Err(Code::Forbidden
                .because("this token allows priorities up to 0")
                .at("priority"));
        }
        Ok(())
    }
}

pub async fn authorize(
    State((app, role)): State<(App, Role)>,
    mut request: Request,
    next: Next,
) -> Response {
    match check_token(&app.tokens, role, &request) {
        Ok(()) => {
            let name = role.to_string();
            request.extensions_mut().insert(Caller { name, role });
            next.run(request).await
        }
        Err(problem) => {
            bodies::drain(request.into_body().into_data_stream()).await;
            Failure(problem).into_response()
        }
    }
}

fn check_token(tokens: &Tokens, needed: Role, request: &Request) -> Result<(), Problem> {
    let cure = format!("use the one in the server's DATA/{}", token_file(needed));
    let header = request.headers().get(AUTHORIZATION);
    let token = (header.and_then(|value| value.to_str().ok()?.split_once(' ')))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    match token.map(|(_, token)| tokens.role_of(token.trim())) {
        Some(Some(role)) if role == needed => Ok(()),
        Some(Some(role)) => {
            let file = token_file(role);
            Err(Code::Forbidden.because(format!("the token in DATA/{file} cannot do this: {cure}")))
        }
        Some(None) => Err(Code::Unauthorized.because(format!("the token is not valid: {cure}"))),
        None => {
            Err(Code::Unauthorized.because(format!("send `Authorization: Bearer TOKEN`: {cure}")))
        }
    }
}
