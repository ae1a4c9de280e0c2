//! A MinIO server with one bucket, for all the tests of a process.

use std::env::var_os;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use futures_util::TryStreamExt;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use tokio::runtime::Runtime;

use crate::service::{Service, find_program, free_address};
use crate::wait_until;

const BUCKET: &str = "rove";
const KEY: &str = "tester";

struct Minio {
    address: SocketAddr,
    client: AmazonS3,
    runtime: Runtime,
    _service: Service,
}

static MINIO: LazyLock<Minio> = LazyLock::new(|| {
    // Where scripts/install-minio.sh puts it.
    let home = || Some(PathBuf::from(var_os("HOME")?).join(".cache"));
    let cache = var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(home);
    let program = find_program("minio", cache.map(|it| it.join("rove-dev/s3/bin")));
    let (folder, address) = (tempfile::tempdir().unwrap().keep(), free_address(2));
    std::fs::create_dir_all(folder.join("data").join(BUCKET)).unwrap();
    let mut server = Service::command(&program, "KILL", &folder);
    server.args(["server", "--address", &address.to_string()]);
    server.arg(folder.join("data")).env("HOME", &folder).envs([
        ("MINIO_ROOT_USER", KEY),
        ("MINIO_ROOT_PASSWORD", S3::SECRET),
        ("MINIO_UPDATE", "off"),
        ("MINIO_BROWSER", "off"),
        ("MINIO_CALLHOME_ENABLE", "off"),
    ]);
    let service = Service::start(&mut server, &folder, "API:");

    #[allow(deprecated, reason = "ring is the provider that the workspace builds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = AmazonS3Builder::new()
        .with_endpoint(format!("http://{address}"))
        .with_allow_http(true)
        // With a proxy that it must not use, it ignores any that the environment names.
        .with_proxy_url(format!("http://{address}"))
        .with_proxy_excludes(address.ip().to_string())
        .with_bucket_name(BUCKET)
        .with_access_key_id(KEY)
        .with_secret_access_key(S3::SECRET);
    let (client, runtime) = (client.build().unwrap(), Runtime::new().unwrap());
    wait_until("the bucket", || {
        runtime.block_on(client.list_with_delimiter(None)).ok()
    });
    Minio {
        address,
        client,
        runtime,
        _service: service,
    }
});

/// An empty prefix of its own.
pub struct S3 {
    prefix: String,
}

impl S3 {
    pub const SECRET: &str = "never-print-this-secret";
    pub const KEYS: [(&str, &str); 2] = [
        ("AWS_ACCESS_KEY_ID", KEY),
        ("AWS_SECRET_ACCESS_KEY", Self::SECRET),
    ];

    pub fn create() -> Self {
        static PREFIXES: AtomicU32 = AtomicU32::new(0);
        let prefix = format!("grids/{}", PREFIXES.fetch_add(1, Ordering::Relaxed));
        Self { prefix }
    }

    pub fn address() -> SocketAddr {
        MINIO.address
    }

    pub fn url(&self) -> String {
        format!(
            "s3://{BUCKET}/{}?endpoint=http://{}",
            self.prefix,
            Self::address()
        )
    }

    fn path(&self, key: &str) -> Path {
        format!("{}/{key}", self.prefix).into()
    }

    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        let get = async { MINIO.client.get(&self.path(key)).await?.bytes().await };
        match MINIO.runtime.block_on(get) {
            Err(object_store::Error::NotFound { .. }) => None,
            bytes => Some(bytes.unwrap().into()),
        }
    }

    pub fn put(&self, key: &str, bytes: &[u8]) {
        let path = self.path(key);
        let put = MINIO.client.put(&path, bytes.to_vec().into());
        MINIO.runtime.block_on(put).unwrap();
    }

    /// Of all objects at any depth under `parent`.
    pub fn keys(&self, parent: &str) -> Vec<String> {
        let objects = MINIO.client.list(Some(&self.path(parent)));
        let keys = objects.map_ok(|it| it.location.as_ref()[self.prefix.len() + 1..].to_string());
        MINIO.runtime.block_on(keys.try_collect()).unwrap()
    }
}
