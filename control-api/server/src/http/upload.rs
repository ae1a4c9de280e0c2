//! `POST /jobs`: a multipart upload, streamed to disk and checked before it becomes a job.

use std::io::{BufReader, BufWriter};
use std::path::{Path, PathBuf};
use std::time::Duration;

use axum::Json;
use axum::extract::multipart::{Field, MultipartRejection};
use axum::extract::{Multipart, State};
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use rove_protocol::archive::{self, Unpacker};
use rove_protocol::limits::{MAX_FILES_BYTES, MAX_MODULE_BYTES, MAX_STDIN_BYTES};
use rove_protocol::link::Part;
use rove_protocol::{Code, JobSpec, rest};
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tokio::fs::File;

use super::App;
use super::bodies::{self, Allowance, patiently, receive};
use super::error::{Result, blocking, internal};
use crate::core::{Idempotency, Submission};
use crate::limits::{MAX_IDEMPOTENCY_KEY_BYTES, MAX_JSON_BYTES};

const DEFAULT_CHECKPOINT_PERIOD: Duration = Duration::from_secs(5 * 60);
const PARTS: &str = "the parts are `module`, `spec`, `stdin`, `input` and `inputs`";
/// Within the upload's folder, until it is packed.
const INPUT_TREE: &str = "input-tree";

pub async fn submit(
    State(app): State<App>,
    headers: HeaderMap,
    multipart: std::result::Result<Multipart, MultipartRejection>,
) -> Result<Response> {
    let mut multipart = multipart.map_err(|_| {
        Code::BadRequest.because("send multipart/form-data, as `curl -F module=@app.wasm` does")
    })?;
    let (folder, submission) = match read(&app, &headers, &mut multipart).await {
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
    let id = app.owner.call(move |owned| {
        if let Some(id) = owned.core.earlier(&submission)? {
            return Ok(id);
        }
        owned
            .store
            .adopt(
                owned.core.next_id(),
                folder,
                submission.may_have_several_ranks(),
            )
            .map_err(internal)?;
        Ok(owned.core.submit(submission))
    });
    let id = id.await?;
    let job = super::jobs::view(&app, id).await?;
    let location = [(LOCATION, format!("{}/jobs/{id}", rest::PREFIX))];
    Ok((StatusCode::CREATED, location, Json(job)).into_response())
}

async fn read(
    app: &App,
    headers: &HeaderMap,
    multipart: &mut Multipart,
) -> Result<(TempDir, Submission)> {
    let key = idempotency_key(headers)?;
    let folder = app.store.upload_folder()?;
    let mut upload = Upload {
        inputs: Unpacker::new(&folder.path().join(INPUT_TREE))?,
        input_allowance: Allowance::new("a job's inputs", MAX_FILES_BYTES),
        folder,
        spec: None,
        module_name: None,
        has_stdin: false,
        malleable: false,
        fingerprint: Sha256::new(),
    };
    while let Some(field) = patiently(multipart.next_field()).await? {
        upload = upload.take(app, field).await?;
    }
    blocking(move || upload.finish(key)).await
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
    has_stdin: bool,
    malleable: bool,
    fingerprint: Sha256,
}

impl Upload {
    fn path(&self, part: Part) -> PathBuf {
        self.folder.path().join(part.to_string())
    }

    async fn take(mut self, app: &App, field: Field<'_>) -> Result<Self> {
        let name = field.name().unwrap_or_default().to_string();
        let file_name = field.file_name().unwrap_or_default().to_string();
        let digest = match name.as_str() {
            "spec" if self.spec.is_none() => self.take_spec(app, field).await?,
            "module" if self.module_name.is_none() => {
                self.module_name = Some(JobSpec::name_after(Path::new(&file_name)));
                self.take_module(app, field).await?
            }
            "stdin" if !self.has_stdin => {
                self.has_stdin = true;
                let allowance = Allowance::new("standard input", MAX_STDIN_BYTES);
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

    async fn take_spec(&mut self, app: &App, field: Field<'_>) -> Result<[u8; 32]> {
        let mut json = Vec::new();
        let mut allowance = Allowance::new("a spec", MAX_JSON_BYTES as u64);
        let digest = receive(field, &mut json, &mut allowance).await?;
        let spec: JobSpec = super::jobs::parse_object(&json)
            .map_err(|error| Code::BadSpec.because(format!("bad spec: {error}")))?;
        spec.validate()
            .map_err(|error| Code::BadSpec.because(error))?;
        (app.checks.spec)(&spec).map_err(|cause| Code::BadSpec.because(cause))?;
        self.spec = Some(spec);
        Ok(digest)
    }

    async fn take_module(&mut self, app: &App, field: Field<'_>) -> Result<[u8; 32]> {
        let allowance = Allowance::new("a module", MAX_MODULE_BYTES);
        let digest = self.take_part(Part::Module, field, allowance).await?;
        let (path, check) = (self.path(Part::Module), app.checks.module);
        self.malleable = blocking(move || {
            Ok(check(&std::fs::read(path)?).map_err(|cause| Code::BadModule.because(cause))?)
        })
        .await?;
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
        file.sync_all().await?;
        Ok(digest)
    }

    fn finish(self, key: Option<String>) -> Result<(TempDir, Submission)> {
        let packed = std::fs::File::create(self.path(Part::Inputs))?;
        let Some(module_name) = self.module_name else {
            return Err(Code::BadRequest
                .because(format!("the part `module` is missing: {PARTS}"))
                .into());
        };
        self.inputs.finish()?;
        let tree = self.folder.path().join(INPUT_TREE);
        archive::pack_folder(&tree, BufWriter::new(&packed))?;
        packed.sync_all()?;
        std::fs::remove_dir_all(tree)?;

        let mut spec = self.spec.unwrap_or_default();
        spec.name.get_or_insert(module_name);
        spec.every.get_or_insert(DEFAULT_CHECKPOINT_PERIOD);
        let fingerprint = hex::encode(self.fingerprint.finalize());
        let submission = Submission {
            spec,
            has_stdin: self.has_stdin,
            malleable: self.malleable,
            idempotency: key.map(|key| Idempotency { key, fingerprint }),
            ..Submission::default()
        };
        Ok((self.folder, submission))
    }
}
