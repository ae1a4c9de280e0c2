//! Objects under one prefix of an S3 bucket. Any failure has the kind `NotConnected`, which tells
//! clients and agents to try again.

mod sender;

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::AmazonS3;
use object_store::multipart::MultipartStore;
use object_store::path::Path;
use object_store::{
    ClientConfigKey, Error, GetOptions, GetResult, MultipartId, ObjectStore, ObjectStoreExt,
    RetryConfig,
};
use tokio::io::AsyncReadExt;

use self::sender::Connector;
pub use self::sender::is_on;
use super::StoreSettings;
use super::address::BucketAddress;
use super::blobs::Download;
use crate::limits::{BUCKET_RETRIES, FIRST_BUCKET_PAUSE};

/// A larger file goes in parts, of which S3 takes at most 10,000.
const PART_BYTES: u64 = 8 << 20;
const MOST_PARTS: u64 = 10_000;
const PARTS_IN_FLIGHT: usize = 4;

pub struct Bucket {
    client: AmazonS3,
    /// For uploads. It repeats no request by itself.
    sender: AmazonS3,
    prefix: Path,
}

impl Bucket {
    /// It sends nothing yet.
    pub fn new(address: &BucketAddress, settings: &StoreSettings) -> anyhow::Result<Self> {
        use object_store::aws::AmazonS3ConfigKey::Client;
        let (builder, silence) = (
            address.builder(settings.instance_credentials)?,
            settings.silence,
        );
        // Longer outages are waited out by those who can: agents, and the server's chores.
        let retry = |max_retries| RetryConfig {
            max_retries,
            retry_timeout: Duration::from_secs(20),
            ..RetryConfig::default()
        };
        // A download takes as long as its reader does, so only silence is limited.
        let client = (builder.clone())
            .with_config(Client(ClientConfigKey::Timeout), "365d")
            .with_config(
                Client(ClientConfigKey::ReadTimeout),
                format!("{}ms", silence.as_millis()),
            )
            .with_retry(retry(BUCKET_RETRIES))
            .build()?;
        let sender = builder
            .with_credentials(client.credentials().clone())
            .with_http_connector(Connector { silence })
            .with_retry(retry(0))
            .build()?;
        Ok(Self {
            client,
            sender,
            prefix: address.prefix.clone(),
        })
    }

    fn path(&self, key: &str) -> Path {
        self.prefix.parts().chain(Path::from(key).parts()).collect()
    }

    async fn request(&self, key: &str, range: Option<Range<u64>>) -> io::Result<Option<GetResult>> {
        let options = GetOptions::new().with_range(range);
        match self.client.get_opts(&self.path(key), options).await {
            // Any other 404, as of a bucket or a proxy, must not pass for a damaged checkpoint.
            Err(error) if element(&error.to_string(), "Code") == Some("NoSuchKey") => Ok(None),
            result => result.map(Some).map_err(unavailable),
        }
    }

    pub async fn get(&self, key: &str) -> io::Result<Option<Bytes>> {
        match self.request(key, None).await? {
            Some(object) => object.bytes().await.map(Some).map_err(unavailable),
            None => Ok(None),
        }
    }

    pub async fn size(&self, key: &str) -> io::Result<Option<u64>> {
        match self.client.head(&self.path(key)).await {
            Err(Error::NotFound { .. }) => Ok(None),
            result => Ok(Some(result.map_err(unavailable)?.size)),
        }
    }

    pub async fn download(
        &self,
        key: &str,
        range: Option<Range<u64>>,
    ) -> io::Result<Option<Download>> {
        Ok(self.request(key, range).await?.map(|object| Download {
            length: object.range.end - object.range.start,
            pieces: object.into_stream().map_err(unavailable).boxed(),
        }))
    }

    pub async fn put(&self, key: &str, bytes: Bytes) -> io::Result<()> {
        let path = self.path(key);
        let put = || self.sender.put(&path, bytes.clone().into());
        with_retries(put).await.map(drop)
    }

    pub async fn put_file(&self, key: &str, file: &std::path::Path) -> io::Result<()> {
        let size = tokio::fs::metadata(file).await?.len();
        if size <= PART_BYTES {
            return self.put(key, tokio::fs::read(file).await?.into()).await;
        }
        let file = tokio::fs::File::open(file).await?;
        let (sender, path) = (self.sender.clone(), self.path(key));
        // In a task, since parts that are neither completed nor aborted stay in the bucket.
        let sending = tokio::spawn(async move {
            let upload = with_retries(|| sender.create_multipart(&path)).await?;
            let sent = send_parts(&sender, (&path, &upload), file, size).await;
            if sent.is_err() {
                let _ = with_retries(|| sender.abort_multipart(&path, &upload)).await;
            }
            sent
        });
        sending.await?
    }

    pub async fn sizes(&self, parent: &str) -> io::Result<Vec<(String, u64)>> {
        let objects = self.client.list(Some(&self.path(parent)));
        let sizes = objects.map_ok(|it| (it.location.filename().unwrap_or("").into(), it.size));
        sizes.try_collect().await.map_err(unavailable)
    }

    pub async fn list(&self, parent: &str) -> io::Result<Vec<String>> {
        let parent = self.path(parent);
        let listed = self.client.list_with_delimiter(Some(&parent)).await;
        let listed = listed.map_err(unavailable)?;
        let objects = listed.objects.into_iter().map(|object| object.location);
        let paths = objects.chain(listed.common_prefixes);
        Ok(paths.filter_map(|it| Some(it.filename()?.into())).collect())
    }

    pub async fn remove(&self, keys: Vec<String>) -> io::Result<()> {
        let paths: Vec<_> = keys.iter().map(|key| Ok(self.path(key))).collect();
        self.delete(stream::iter(paths).boxed()).await
    }

    pub async fn remove_all(&self, parent: &str) -> io::Result<()> {
        let objects = self.client.list(Some(&self.path(parent)));
        self.delete(objects.map_ok(|it| it.location).boxed()).await
    }

    async fn delete(
        &self,
        paths: stream::BoxStream<'static, Result<Path, Error>>,
    ) -> io::Result<()> {
        let mut deletions = self.client.delete_stream(paths);
        while let Some(deletion) = deletions.next().await {
            match deletion {
                Ok(_) | Err(Error::NotFound { .. }) => {}
                Err(error) => return Err(unavailable(error)),
            }
        }
        Ok(())
    }
}

async fn send_parts(
    sender: &AmazonS3,
    (path, upload): (&Path, &MultipartId),
    mut file: tokio::fs::File,
    size: u64,
) -> io::Result<()> {
    let part_bytes = PART_BYTES.max(size.div_ceil(MOST_PARTS));
    let (mut in_flight, mut parts) = (tokio::task::JoinSet::new(), Vec::new());
    for (index, start) in (0..size).step_by(part_bytes as usize).enumerate() {
        let mut part = vec![0; part_bytes.min(size - start) as usize];
        file.read_exact(&mut part).await?;
        let (sender, path, upload) = (sender.clone(), path.clone(), upload.clone());
        let part = Bytes::from(part);
        in_flight.spawn(async move {
            let put = || sender.put_part(&path, &upload, index, part.clone().into());
            with_retries(put).await.map(|id| (index, id))
        });
        let is_last = start + part_bytes >= size;
        while (is_last || in_flight.len() == PARTS_IN_FLIGHT)
            && let Some(sent) = in_flight.join_next().await
        {
            parts.push(sent??);
        }
    }
    parts.sort_by_key(|(index, _)| *index);
    let ids = || parts.iter().map(|(_, id)| id.clone()).collect();
    let complete = || sender.complete_multipart(path, upload, ids());
    with_retries(complete).await.map(drop)
}

/// The library's own retries count the time that a try took, and reuse a signature that expires.
async fn with_retries<T, F>(request: impl Fn() -> F) -> io::Result<T>
where
    F: Future<Output = Result<T, Error>>,
{
    let pauses = ExponentialBuilder::new().with_min_delay(FIRST_BUCKET_PAUSE);
    let pauses = pauses.with_max_times(BUCKET_RETRIES).with_jitter();
    request.retry(pauses).await.map_err(unavailable)
}

/// Only the gist is kept: a refusal's whole body may repeat the request, with its session token.
fn unavailable(error: Error) -> io::Error {
    let text = error.to_string();
    let cause = match element(&text, "Code") {
        Some("NoSuchBucket") => "there is no such bucket: make it, or correct its name".into(),
        Some(code @ ("InvalidAccessKeyId" | "SignatureDoesNotMatch")) => {
            format!(
                "S3 refuses the keys ({code}): check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            )
        }
        Some(code) => {
            let message = element(&text, "Message").unwrap_or_default();
            format!("S3 answers {code}: {message}")
        }
        None => {
            let error = anyhow::Error::new(error);
            let cause: String = error.root_cause().to_string().chars().take(300).collect();
            format!("S3 cannot be reached: {}", cause.escape_debug())
        }
    };
    io::Error::new(ErrorKind::NotConnected, cause)
}

fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = xml.split_once(&format!("<{name}>"))?;
    Some(rest.split_once('<')?.0)
}
