//! The parts of an upload, as they arrive, and the submission that they make.

use std::collections::BTreeMap;
use std::io::{BufReader, BufWriter};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use jiff::Timestamp;
use rove_abi::launcher;
use rove_archive::Unpacker;
use rove_checkpoint::Digest;
use rove_checkpoint::limits::INPUT_DEPTH;
use rove_protocol::limits::MAX_FILES;
use rove_protocol::link::SubmittedFile;
use rove_protocol::{Code, JobSpec};
use sha2::{Digest as _, Sha256};
use tokio::fs::File;

use super::saved::Saved;
use super::{DEFAULT_PERIOD, blame, spec};
use crate::core::Submission;
use crate::http::bodies::{Allowance, receive};
use crate::http::error::{Result, blocking, internal};
use crate::http::{App, Caller};
use crate::limits::MAX_JSON_BYTES;

const PARTS: &str = "the parts are `module`, `spec`, `stdin`, `input`, `input_times` and `inputs`; \
                     a saved job has `checkpoint` or `checkpoint_file` in place of a module and inputs";
/// Within the upload's folder: the inputs or the checkpoint, until they are packed.
const TREE: &str = "tree";

trait Content: Stream<Item = anyhow::Result<Bytes>> {}

impl<T: Stream<Item = anyhow::Result<Bytes>>> Content for T {}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    New,
    Saved,
}

pub struct Upload {
    app: App,
    folder: PathBuf,
    /// Once a part has shown it.
    kind: Option<Kind>,
    tree: Unpacker,
    tree_allowance: Allowance,
    spec: Option<JobSpec>,
    /// Once the module is here.
    module_name: Option<String>,
    parts: BTreeMap<String, Digest>,
    count: usize,
    malleable: bool,
    fingerprint: Sha256,
}

impl Upload {
    pub fn new(app: App, folder: &Path) -> Result<Self> {
        Ok(Upload {
            tree: Unpacker::new(&folder.join(TREE))?.at_most_deep(INPUT_DEPTH),
            tree_allowance: Allowance::new("a job's inputs or checkpoint", app.limits.inputs_bytes),
            app,
            folder: folder.into(),
            kind: None,
            spec: None,
            module_name: None,
            parts: BTreeMap::new(),
            count: 0,
            malleable: false,
            fingerprint: Sha256::new(),
        })
    }

    fn path(&self, part: SubmittedFile) -> PathBuf {
        self.folder.join(part.to_string())
    }

    fn has_stdin(&self) -> bool {
        self.parts.contains_key(&SubmittedFile::Stdin.to_string())
    }

    /// Of all the parts so far, in their order.
    pub fn fingerprint(&self) -> String {
        hex::encode(self.fingerprint.clone().finalize())
    }

    pub async fn take(
        mut self,
        caller: &Caller,
        name: &str,
        file_name: &str,
        content: impl Stream<Item = anyhow::Result<Bytes>>,
    ) -> Result<Self> {
        self.admit(name)?;
        let digest = match name {
            "spec" if self.spec.is_none() => self.take_spec(caller, content).await?,
            "module" if self.module_name.is_none() => {
                self.module_name = Some(JobSpec::name_after(Path::new(file_name)));
                self.take_module(content).await?
            }
            "stdin" if !self.has_stdin() => {
                let allowance = Allowance::new("standard input", self.app.limits.stdin_bytes);
                self.take_part(SubmittedFile::Stdin, content, allowance)
                    .await?
            }
            "input" | "checkpoint_file" if file_name.is_empty() => Err(Code::BadPath.because(
                format!("the part `{name}` needs a file name, as `curl -F {name}=@FILE` gives it"),
            ))?,
            "input" | "checkpoint_file" => {
                let file = File::from_std(self.tree.create_file(Path::new(file_name))?);
                receive(content, file, &mut self.tree_allowance).await?
            }
            "input_times" => self.take_times(content).await?,
            "inputs" | "checkpoint" => {
                let archive = tempfile::NamedTempFile::new_in(&self.folder)?;
                let file = File::from_std(archive.reopen()?);
                let digest = receive(content, file, &mut self.tree_allowance).await?;
                self = blocking(move || {
                    self.tree.unpack(BufReader::new(archive))?;
                    Ok(self)
                })
                .await?;
                digest
            }
            "spec" | "module" | "stdin" => {
                Err(Code::BadRequest.because(format!("the part `{name}` is given twice")))?
            }
            _ => Err(Code::BadRequest.because(format!("unknown part {name:?}: {PARTS}")))?,
        };
        self.fingerprint.update(format!("{name:?}{file_name:?}"));
        self.fingerprint.update(digest);
        Ok(self)
    }

    fn admit(&mut self, name: &str) -> Result<()> {
        let kind = match name {
            "module" | "input" | "input_times" | "inputs" => Kind::New,
            "checkpoint" | "checkpoint_file" => Kind::Saved,
            _ => return Ok(()),
        };
        if *self.kind.get_or_insert(kind) != kind {
            Err(Code::BadRequest
                .because("a checkpoint holds its job's module and files: send no others with it"))?;
        }
        // Empty parts cost nothing of any allowance. Each file may come with its own time.
        self.count += 1;
        if self.count > 2 * MAX_FILES + 1 {
            Err(rove_archive::Error::TooMany)?;
        }
        Ok(())
    }

    async fn take_spec(&mut self, caller: &Caller, content: impl Content) -> Result<[u8; 32]> {
        let (json, digest) = receive_json("a spec", content).await?;
        let spec = spec::read(&self.app, &json)?;
        caller.may_submit(&spec)?;
        self.spec = Some(spec);
        Ok(digest)
    }

    async fn take_times(&mut self, content: impl Content) -> Result<[u8; 32]> {
        let (json, digest) = receive_json("one part of times", content).await?;
        let times: BTreeMap<PathBuf, Timestamp> = serde_json::from_slice(&json).map_err(|it| {
            let example = r#"{"data/a.txt": "2024-05-06T07:08:09Z"}"#;
            Code::BadRequest.because(format!("bad times: {it}; write them as {example}"))
        })?;
        for (path, time) in times {
            self.tree.set_modified(&path, time)?;
        }
        Ok(digest)
    }

    async fn take_module(&mut self, content: impl Content) -> Result<[u8; 32]> {
        let allowance = Allowance::new("a module", self.app.limits.module_bytes);
        let digest = self
            .take_part(SubmittedFile::Module, without_launcher(content), allowance)
            .await?;
        let path = self.path(SubmittedFile::Module);
        self.malleable = self.app.checker.is_malleable(&path, digest).await??;
        Ok(digest)
    }

    async fn take_part(
        &mut self,
        part: SubmittedFile,
        content: impl Content,
        mut allowance: Allowance,
    ) -> Result<[u8; 32]> {
        let mut file = File::create(self.path(part)).await?;
        let digest = receive(content, &mut file, &mut allowance).await?;
        let name = hex::encode(digest).parse().map_err(internal)?;
        self.parts.insert(part.to_string(), name);
        Ok(digest)
    }

    /// It lacks what only the request can tell: whose it is, and its key.
    pub async fn finish(self) -> Result<Submission> {
        match self.kind {
            Some(Kind::Saved) => self.finish_saved().await,
            _ => blocking(move || self.finish_new()).await,
        }
    }

    fn finish_new(mut self) -> Result<Submission> {
        let (packed, has_stdin) = (self.path(SubmittedFile::Inputs), self.has_stdin());
        let Some(module_name) = self.module_name else {
            let detail = format!("the part `module` is missing: {PARTS}");
            return Err(Code::BadRequest.because(detail).at("module").into());
        };
        (self.tree.finish()).map_err(|error| blame(error.into(), "inputs"))?;
        let tree = self.folder.join(TREE);
        rove_archive::pack_folder(&tree, BufWriter::new(std::fs::File::create(&packed)?))?;
        let digest = replace(&tree, &packed)?;
        self.parts.insert(SubmittedFile::Inputs.to_string(), digest);

        let mut spec = self.spec.unwrap_or_default();
        spec.name.get_or_insert(module_name);
        spec.every.get_or_insert(DEFAULT_PERIOD);
        Ok(Submission {
            spec,
            has_stdin,
            parts: self.parts,
            malleable: self.malleable,
            ..Submission::default()
        })
    }

    async fn finish_saved(self) -> Result<Submission> {
        let [module, packed] =
            [SubmittedFile::Module, SubmittedFile::Checkpoint].map(|part| self.path(part));
        let stdin = self.has_stdin().then(|| self.path(SubmittedFile::Stdin));
        let (app, tree) = (self.app, self.folder.join(TREE));

        let (from, to, limit) = (tree.clone(), module.clone(), app.limits.module_bytes);
        let opened = blocking(move || {
            let files = (self.tree.finish()).map_err(|it| blame(it.into(), "checkpoint"))?;
            let saved = Saved::open(&from, &files)?;
            Ok((saved.extract_module(&to, limit)?, saved))
        });
        let (module_digest, mut saved) = opened.await?;
        let checked = app.checker.is_malleable(&module, *module_digest.as_bytes());
        let malleable = checked.await?.map_err(|it| it.at("checkpoint"))?;

        let spec = saved.adopt(self.spec.unwrap_or_default(), malleable)?;
        let json = serde_json::to_vec(&spec).map_err(internal)?;
        spec::read(&app, &json)?;
        blocking(move || {
            let stdin = stdin.map(std::fs::File::open).transpose()?;
            let beginning = saved.pack(stdin, &packed)?;
            let parts = [
                (SubmittedFile::Module.to_string(), module_digest),
                (
                    SubmittedFile::Checkpoint.to_string(),
                    replace(&tree, &packed)?,
                ),
            ];
            Ok(Submission {
                spec,
                saved: Some(beginning),
                parts: parts.into(),
                malleable,
                ..Submission::default()
            })
        })
        .await
    }
}

/// Removes a tree that has been packed, and gives the digest of its archive.
fn replace(tree: &Path, packed: &Path) -> Result<Digest> {
    std::fs::remove_dir_all(tree)?;
    Ok(Digest::of_reader(std::fs::File::open(packed)?)?)
}

async fn receive_json(what: &'static str, content: impl Content) -> Result<(Vec<u8>, [u8; 32])> {
    let (mut json, mut allowance) = (Vec::new(), Allowance::new(what, MAX_JSON_BYTES as u64));
    let digest = receive(content, &mut json, &mut allowance).await?;
    Ok((json, digest))
}

/// Holds a file's start back, until it is known where the module begins.
fn without_launcher(content: impl Content) -> impl Content {
    let mut held = Some(Vec::new());
    let pieces = content.map(Some).chain(stream::iter([None]));
    pieces.map(move |piece| {
        let is_end = piece.is_none();
        let piece = piece.transpose()?.unwrap_or_default();
        let Some(start) = &mut held else {
            return Ok(piece);
        };
        start.extend_from_slice(&piece);
        let start = held.take_if(|start| is_end || start.len() >= launcher::SEARCHED_BYTES);
        let start = Bytes::from(start.unwrap_or_default());
        Ok(start.slice(launcher::length(&start)..))
    })
}
