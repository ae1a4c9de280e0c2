//! `POST /jobs`: a multipart upload, streamed to disk and checked before it becomes a job.

use std::collections::BTreeMap;
use std::io::{BufReader, BufWriter};
use std::path::{Path, PathBuf};
use std::time::Duration;

use axum::extract::multipart::{Field, MultipartRejection};
use axum::extract::{DefaultBodyLimit, Multipart, State};
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures_util::future::try_join_all;
use rove_checkpoint::Digest;
use rove_protocol::archive::{self, Unpacker};
use rove_protocol::link::Part;
use rove_protocol::{Code, JobSpec, Problem, rest};
use serde_json::{Map, Value};
use sha2::{Digest as _, Sha256};
use tempfile::TempDir;
use tokio::fs::File;
use utoipa_axum::router::UtoipaMethodRouterExt;
use utoipa_axum::routes;

use super::bodies::{self, Allowance, patiently, receive};
use super::error::{Failure, Result, blocking, internal};
use super::{App, Caller, Routes};
use crate::core::{Idempotency, Submission};
use crate::limits::{MAX_IDEMPOTENCY_KEY_BYTES, MAX_JSON_BYTES};

const DEFAULT_CHECKPOINT_PERIOD: Duration = Duration::from_secs(5 * 60);
const PARTS: &str = "the parts are `module`, `spec`, `stdin`, `input` and `inputs`";
/// Within the upload's folder, until it is packed.
const INPUT_TREE: &str = "input-tree";

pub fn routes() -> Routes {
    // An upload counts its own parts against their limits.
    Routes::new().routes(routes!(submit).layer(DefaultBodyLimit::disable()))
}

#[derive(utoipa::ToSchema)]
#[expect(dead_code, reason = "it only describes the parts")]
struct JobUpload {
    /// A WASI command module. Its file name gives the job's default name.
    #[schema(format = Binary)]
    module: String,
    spec: Option<JobSpec>,
    #[schema(format = Binary)]
    stdin: Option<String>,
    /// Files for the work directory, each at the path of its file name.
    #[schema(format = Binary)]
    input: Option<Vec<String>>,
    /// Tar archives, which are unpacked into the work directory.
    #[schema(format = Binary)]
    inputs: Option<Vec<String>>,
}

/// Submits a job, or an array of jobs
#[utoipa::path(
    post,
    path = "/jobs",
    params(("Idempotency-Key" = Option<String>, Header, description = "Repeating an upload with its key gives the same job")),
    request_body(content = JobUpload, content_type = "multipart/form-data"),
    responses((status = 201, description = "The job, or the first of the array", body = rest::Job))
)]
async fn submit(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
    multipart: std::result::Result<Multipart, MultipartRejection>,
) -> Result<Response> {
    let mut multipart = multipart.map_err(|_| {
        Code::BadRequest.because("send multipart/form-data, as `curl -F module=@app.wasm` does")
    })?;
    let (folder, submission) = match read(&app, &caller, &headers, &mut multipart).await {
        Ok(upload) => upload,
        Err(failure) => {
            let rest = futures_util::stream::try_unfold(multipart, async |mut multipart| {
                let next = multipart.next_field().await.map(|field| field.is_some());
                next.map(|more| more.then_some(((), multipart)))
            });
            bodies::drain(rest).await;
            return Err(failure);
        }
    };
    let store = |(name, digest): (&String, &Digest)| {
        let (store, digest, file) = (&app.store, *digest, folder.path().join(name));
        async move { store.put_part(digest, &file).await }
    };
    let holds = try_join_all(submission.parts.iter().map(store)).await?;
    let id = app.owner.call(move |owned| {
        let earlier = owned.core.earlier(&submission)?;
        // The answer keeps the parts until the job does, even if the client has hung up.
        Ok((
            earlier.unwrap_or_else(|| owned.core.submit(submission)),
            holds,
        ))
    });
    let (id, _) = id.await?;
    let job = super::jobs::view(&app, id).await?;
    let location = [(LOCATION, format!("{}/jobs/{id}", rest::PREFIX))];
    Ok((StatusCode::CREATED, location, Json(job)).into_response())
}

async fn read(
    app: &App,
    caller: &Caller,
    headers: &HeaderMap,
    multipart: &mut Multipart,
) -> Result<(TempDir, Submission)> {
    let key = idempotency_key(headers)?;
    let folder = app.store.upload_folder()?;
    let mut upload = Upload {
        inputs: Unpacker::new(&folder.path().join(INPUT_TREE))?,
        input_allowance: Allowance::new("a job's inputs", app.limits.inputs_bytes),
        folder,
        spec: None,
        module_name: None,
        parts: BTreeMap::new(),
        malleable: false,
        fingerprint: Sha256::new(),
    };
    while let Some(field) = patiently(multipart.next_field()).await? {
        let name = field.name().unwrap_or_default().to_string();
        let taken = upload.take(app, caller, field).await;
        upload = taken.map_err(|failure| blame(failure, &name))?;
    }
    let owner = caller.name.clone();
    blocking(move || upload.finish(owner, key)).await
}

/// Names the part, unless the fault is the server's or a closer field is named.
fn blame(Failure(problem): Failure, part: &str) -> Failure {
    Failure(match problem.field {
        None if problem.status < 500 => problem.at(part),
        _ => problem,
    })
}

fn check_spec(app: &App, json: &[u8]) -> std::result::Result<JobSpec, String> {
    let spec: JobSpec = super::jobs::parse_object(json).map_err(|it| format!("bad spec: {it}"))?;
    spec.validate().map_err(|error| error.to_string())?;
    (app.checks.spec)(&spec).map(|()| spec)
}

/// Names the field that is refused even alone, or else the first whose absence would mend the spec.
fn refused_spec(app: &App, json: &[u8], cause: String) -> Problem {
    let fields: Map<String, Value> = serde_json::from_slice(json).unwrap_or_default();
    let is_good_with = |is_kept: &dyn Fn(&String) -> bool| {
        let kept = fields.iter().filter(|(name, _)| is_kept(name));
        let json = serde_json::to_vec(&kept.collect::<BTreeMap<_, _>>());
        json.is_ok_and(|json| check_spec(app, &json).is_ok())
    };
    let mut names: Vec<&String> = fields.keys().collect();
    names.sort_unstable();
    let bad = (names.iter()).find(|name| !is_good_with(&|it| it == **name));
    let field = bad.or_else(|| names.iter().find(|name| is_good_with(&|it| it != **name)));
    Code::BadSpec
        .because(cause)
        .at(field.map_or("spec", |name| name.as_str()))
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>> {
    match headers.get("idempotency-key").map(|key| key.to_str()) {
        None => Ok(None),
        Some(Ok(key)) if (1..=MAX_IDEMPOTENCY_KEY_BYTES).contains(&key.len()) => {
            Ok(Some(key.into()))
        }
        Some(_) => {
            let detail =
                format!("an Idempotency-Key has 1 to {MAX_IDEMPOTENCY_KEY_BYTES} ASCII characters");
            Err(Code::BadRequest.because(detail).into())
        }
    }
}

struct Upload {
    folder: TempDir,
    inputs: Unpacker,
    input_allowance: Allowance,
    spec: Option<JobSpec>,
    /// Once the module is here.
    module_name: Option<String>,
    parts: BTreeMap<String, Digest>,
    malleable: bool,
    fingerprint: Sha256,
}

impl Upload {
    fn path(&self, part: Part) -> PathBuf {
        self.folder.path().join(part.to_string())
    }

    fn has_stdin(&self) -> bool {
        self.parts.contains_key(&Part::Stdin.to_string())
    }

    async fn take(mut self, app: &App, caller: &Caller, field: Field<'_>) -> Result<Self> {
        let name = field.name().unwrap_or_default().to_string();
        let file_name = field.file_name().unwrap_or_default().to_string();
        let digest = match name.as_str() {
            "spec" if self.spec.is_none() => self.take_spec(app, caller, field).await?,
            "module" if self.module_name.is_none() => {
                self.module_name = Some(JobSpec::name_after(Path::new(&file_name)));
                self.take_module(app, field).await?
            }
            "stdin" if !self.has_stdin() => {
                let allowance = Allowance::new("standard input", app.limits.stdin_bytes);
                self.take_part(Part::Stdin, field, allowance).await?
            }
            "input" if file_name.is_empty() => {
                let detail = "an `input` needs a file name, as `curl -F input=@data.txt` gives it";
                return Err(Code::BadPath.because(detail).into());
            }
            "input" => {
                let file = File::from_std(self.inputs.create_file(Path::new(&file_name))?);
                receive(field, file, &mut self.input_allowance).await?
            }
            "inputs" => {
                let archive = app.store.upload_file()?;
                let file = File::from_std(archive.reopen()?);
                let digest = receive(field, file, &mut self.input_allowance).await?;
                self = blocking(move || {
                    self.inputs.unpack(BufReader::new(archive))?;
                    Ok(self)
                })
                .await?;
                digest
            }
            "spec" | "module" | "stdin" => {
                return Err(Code::BadRequest
                    .because(format!("the part `{name}` is given twice"))
                    .into());
            }
            _ => {
                return Err(Code::BadRequest
                    .because(format!("unknown part {name:?}: {PARTS}"))
                    .into());
            }
        };
        self.fingerprint.update(format!("{name:?}{file_name:?}"));
        self.fingerprint.update(digest);
        Ok(self)
    }

    async fn take_spec(
        &mut self,
        app: &App,
        caller: &Caller,
        field: Field<'_>,
    ) -> Result<[u8; 32]> {
        let mut json = Vec::new();
        let mut allowance = Allowance::new("a spec", MAX_JSON_BYTES as u64);
        let digest = receive(field, &mut json, &mut allowance).await?;
        let spec = check_spec(app, &json).map_err(|cause| refused_spec(app, &json, cause))?;
        caller.may_submit(&spec)?;
        self.spec = Some(spec);
        Ok(digest)
    }

    async fn take_module(&mut self, app: &App, field: Field<'_>) -> Result<[u8; 32]> {
        let allowance = Allowance::new("a module", app.limits.module_bytes);
        let digest = self.take_part(Part::Module, field, allowance).await?;
        let path = self.path(Part::Module);
        self.malleable = app.checker.is_malleable(&path, digest).await?;
        Ok(digest)
    }

    async fn take_part(
        &mut self,
        part: Part,
        field: Field<'_>,
        mut allowance: Allowance,
    ) -> Result<[u8; 32]> {
        let mut file = File::create(self.path(part)).await?;
        let digest = receive(field, &mut file, &mut allowance).await?;
        let name = hex::encode(digest).parse().map_err(internal)?;
        self.parts.insert(part.to_string(), name);
        Ok(digest)
    }

    fn finish(mut self, owner: String, key: Option<String>) -> Result<(TempDir, Submission)> {
        let (packed, has_stdin) = (self.path(Part::Inputs), self.has_stdin());
        let Some(module_name) = self.module_name else {
            let detail = format!("the part `module` is missing: {PARTS}");
            return Err(Code::BadRequest.because(detail).at("module").into());
        };
        (self.inputs.finish()).map_err(|error| blame(error.into(), "inputs"))?;
        let tree = self.folder.path().join(INPUT_TREE);
        archive::pack_folder(&tree, BufWriter::new(std::fs::File::create(&packed)?))?;
        std::fs::remove_dir_all(tree)?;
        let digest = Digest::of_reader(std::fs::File::open(packed)?)?;
        self.parts.insert(Part::Inputs.to_string(), digest);

        let mut spec = self.spec.unwrap_or_default();
        spec.name.get_or_insert(module_name);
        spec.every.get_or_insert(DEFAULT_CHECKPOINT_PERIOD);
        let fingerprint = hex::encode(self.fingerprint.finalize());
        let submission = Submission {
            spec,
            owner,
            by_admin: false,
            has_stdin,
            parts: self.parts,
            malleable: self.malleable,
            idempotency: key.map(|key| Idempotency { key, fingerprint }),
        };
        Ok((self.folder, submission))
    }
}
