//! Where the store is, and how the server proves itself to a bucket.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use object_store::ClientConfigKey;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use rove_protocol::access::is_loopback;
use url::Url;

use super::bucket::is_on;

const FORMS: &str = "write s3://BUCKET/PREFIX, or the path of a folder";
const KEYS: &str = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";

#[derive(Clone)]
pub enum StoreAddress {
    Folder(PathBuf),
    Bucket(BucketAddress),
}

#[derive(Clone)]
pub struct BucketAddress {
    name: String,
    pub(super) prefix: object_store::path::Path,
    endpoint: Option<String>,
    region: Option<String>,
}

/// No message repeats the text, in which someone may have put a key.
impl FromStr for StoreAddress {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        ensure!(!text.is_empty(), "it is empty: {FORMS}");
        if !text.contains("://") && !text.starts_with("s3:") {
            return Ok(Self::Folder(text.into()));
        }
        let url = Url::parse(text).map_err(|error| anyhow!("{error}: {FORMS}"))?;
        match url.scheme() {
            "file" => Ok(Self::Folder(url.to_file_path().ok().context(FORMS)?)),
            "s3" if text.contains('@') => bail!("keys do not go in it: set {KEYS}"),
            "s3" => BucketAddress::of(&url).map(Self::Bucket),
            _ => bail!("only S3 and folders are supported: {FORMS}"),
        }
    }
}

impl fmt::Display for StoreAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => write!(f, "{path:?}"),
            Self::Bucket(bucket) => write!(f, "s3://{}/{}", bucket.name, bucket.prefix),
        }
    }
}

impl BucketAddress {
    fn of(url: &Url) -> Result<Self> {
        let name = url.host_str().filter(|name| !name.is_empty());
        ensure!(
            url.port().is_none() && url.fragment().is_none(),
            "{FORMS}; the service's address goes in ?endpoint=https://HOST:PORT"
        );
        let prefix = object_store::path::Path::from_url_path(url.path()).ok();
        let mut address = Self {
            name: (name.with_context(|| format!("it names no bucket: {FORMS}"))?).into(),
            prefix: prefix.context("its prefix has an empty or unusable part")?,
            endpoint: None,
            region: None,
        };
        for (name, value) in url.query_pairs() {
            match &*name {
                "endpoint" => address.endpoint = Some(value.into()),
                "region" => address.region = Some(value.into()),
                _ => bail!("it has an unknown parameter: use endpoint, region"),
            }
        }
        Ok(address)
    }

    /// Takes the rest from the `AWS_` variables.
    pub(super) fn builder(&self, instance_credentials: bool) -> Result<AmazonS3Builder> {
        let mut builder = AmazonS3Builder::from_env().with_bucket_name(&self.name);
        let setting = |key| builder.get_config_value(&key).filter(|it| !it.is_empty());
        // Without keys the client would ask whatever answers at the cloud's metadata address.
        ensure!(
            instance_credentials
                || setting(Key::AccessKeyId)
                    .and(setting(Key::SecretAccessKey))
                    .is_some(),
            "there are no keys: set {KEYS}, or give --store-instance-credentials to use \
             the role of this machine or container"
        );
        let endpoint = (self.endpoint.clone())
            .or_else(|| setting(Key::S3Endpoint))
            .or_else(|| setting(Key::Endpoint));
        if let Some(endpoint) = endpoint {
            let url = Url::parse(&endpoint).ok();
            let url = url.filter(|it| matches!(it.scheme(), "http" | "https"));
            let url = (url.filter(|_| !endpoint.contains('@')))
                .context("its endpoint must be http://HOST:PORT or https://HOST:PORT")?;
            ensure!(
                url.scheme() == "https"
                    || url.host_str().is_some_and(is_loopback)
                    || is_on(setting(Key::Client(ClientConfigKey::AllowHttp))),
                "its endpoint would get all jobs' data unencrypted: use https, or set \
                 AWS_ALLOW_HTTP=true if the network is trusted"
            );
            builder =
                (builder.with_allow_http(url.scheme() == "http")).with_config(Key::S3Endpoint, url);
        }
        if let Some(region) = &self.region {
            builder = builder.with_region(region);
        }
        // An error only says that there is one already.
        #[allow(deprecated, reason = "ring is the provider that the workspace builds")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Ok(builder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_an_address_nor_its_refusal_shows_a_key() {
        for (text, shown) in [
            (
                "s3://b/one/two/?region=r&endpoint=http://h:1",
                "s3://b/one/two",
            ),
            ("s3://b", "s3://b/"),
            ("file:///a%20b", "\"/a b\""),
            ("blobs", "\"blobs\""),
            ("s3://key:hush@b/p", "keys do not go in it"),
            ("s3://key:12/hush@b/p", "keys do not go in it"),
            ("s3://b/p?secret=hush", "unknown parameter"),
            ("s3://host:9000/b", "?endpoint="),
            ("s3://b/a//c", "prefix"),
            ("s3:/b", "names no bucket"),
            ("gs://hush", "only S3 and folders"),
        ] {
            let said = match text.parse::<StoreAddress>() {
                Ok(address) => address.to_string(),
                Err(error) => format!("{error:#}"),
            };
            assert!(said.contains(shown) && !said.contains("hush"), "{said}");
        }
    }

    #[test]
    fn plain_http_is_only_for_this_machine() {
        for (endpoint, is_taken) in [
            ("http://127.0.0.2:9000", true),
            ("http://[::1]:9000", true),
            ("http://localhost:9000", true),
            ("https://s3.example.org", true),
            ("http://s3.example.org", false),
            ("http://192.0.2.1:9000", false),
        ] {
            let url = format!("s3://b?endpoint={endpoint}").parse().unwrap();
            match BucketAddress::of(&url).unwrap().builder(true) {
                Ok(_) => assert!(is_taken, "{endpoint}"),
                Err(error) => assert!(!is_taken && error.to_string().contains("AWS_ALLOW_HTTP")),
            }
        }
    }
}
