//! Making, listing and revoking tokens.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use bytes::Bytes;
use rove_protocol::Code;
use rove_protocol::access::{Grant, NewToken, Token};

use super::error::{Result, internal};
use super::jobs::parse_body;
use super::{App, Caller};

/// Describe the caller's own token
#[utoipa::path(get, path = "/me", responses((status = 200, description = "The token", body = Token)))]
pub async fn me(Extension(caller): Extension<Caller>) -> Json<Token> {
    Json(caller.token().clone())
}

/// List the tokens
#[utoipa::path(
    get, path = "/tokens",
    responses((status = 200, description = "Oldest first, without their secrets", body = Vec<Token>))
)]
pub async fn list_tokens(State(app): State<App>) -> Json<Vec<Token>> {
    Json(app.tokens.list())
}

/// Make a token
#[utoipa::path(
    post, path = "/tokens", request_body = Grant,
    responses((status = 201, description = "The token, which is never shown again", body = NewToken))
)]
pub async fn create_token(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    body: Bytes,
) -> Result<(StatusCode, Json<NewToken>)> {
    let grant = parse_body(&body, r#"{"name": "NAME", "role": "user"}"#)?;
    let new = to_the_end(async move { app.tokens.create(grant).await }).await??;
    let Token { id, name, role, .. } = &new.details;
    tracing::info!(token_id = %id, by = %caller.name, "made a token for {name}, as {role}");
    Ok((StatusCode::CREATED, Json(new)))
}

/// Revoke a token
///
/// Whatever was opened with it is broken off. One of the server's two token files gets a new token.
#[utoipa::path(
    delete, path = "/tokens/{token}",
    params(("token" = String, Path, description = "The token's id")),
    responses((status = 200, description = "The token that was revoked", body = Token))
)]
pub async fn revoke_token(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Result<Json<Token>> {
    // What was given is not repeated, since it may be the secret itself.
    let missing = || Code::NoSuchToken.because("no token has this id: see `rove token ls`");
    let revoked = to_the_end(async move { app.tokens.revoke(&id).await });
    let token = revoked.await?.ok_or_else(missing)?;
    tracing::info!(token_id = %token.id, by = %caller.name, "revoked a token of {}", token.name);
    Ok(Json(token))
}

/// A client that hangs up must not leave a change half made.
async fn to_the_end<T: Send + 'static>(
    change: impl Future<Output = anyhow::Result<T>> + Send + 'static,
) -> Result<T> {
    Ok(tokio::spawn(change).await.map_err(internal)??)
}
