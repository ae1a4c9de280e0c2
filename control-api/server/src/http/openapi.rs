//! Completes the OpenAPI document with what all routes have in common.

use axum::http::Method;
use rove_protocol::{Problem, rest};
use serde_json::{Value, json};
use utoipa::OpenApi;

use super::access;
use super::error::PROBLEM_JSON;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Rove",
        description = "Runs OpenMP and MPI programs on a grid, and checkpoints, moves and resizes them."
    ),
    components(schemas(Problem, rove_protocol::JobSpec))
)]
struct Common;

pub fn common() -> utoipa::openapi::OpenApi {
    Common::openapi()
}

pub fn complete(document: &utoipa::openapi::OpenApi) -> String {
    let mut document = json!(document);
    document["components"]["securitySchemes"]["token"] = json!({
        "type": "http",
        "scheme": "bearer",
        "description": "Each operation lists the roles that may use it. A user reaches only its own jobs.",
    });
    let paths = document["paths"].as_object_mut().map(std::mem::take);
    for (route, mut item) in paths.into_iter().flatten() {
        for (method, operation) in item.as_object_mut().into_iter().flatten() {
            if let Ok(method) = method.to_uppercase().parse() {
                complete_operation(&method, &route, operation);
            }
        }
        // OpenAPI has no word for a parameter that may hold slashes.
        document["paths"][route.replace("{*", "{")] = item;
    }
    format!("{document:#}\n")
}

fn complete_operation(method: &Method, route: &str, operation: &mut Value) {
    operation["responses"]["default"] = json!({
        "description": "A refusal or a failure, with a stable `code`",
        "content": {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    });
    let roles = match route.starts_with(rest::PREFIX) {
        true => access::roles(method, route),
        false => &[],
    };
    operation["security"] = roles.iter().map(|role| json!({"token": [role]})).collect();
    if route.contains("{id}") {
        let id = json!({
            "name": "id",
            "in": "path",
            "required": true,
            "description": "The job's id",
            "schema": {"type": "string"},
        });
        let declared = operation["parameters"].as_array().into_iter().flatten();
        let others = declared
            .filter(|parameter| parameter["name"] != "id")
            .cloned();
        operation["parameters"] = [id].into_iter().chain(others).collect();
    }
}
