//! Lists of jobs. The owner's task only picks them and copies a few at a time: sorting and JSON
//! happen outside it.

use std::cmp::Ordering;
use std::io;
use std::ops::Range;

use axum::body::Body;
use axum::extract::{OriginalUri, Query, State};
use axum::http::header::{CONTENT_TYPE, LINK};
use axum::http::{HeaderMap, HeaderValue, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures_util::{StreamExt, future, stream};
use rove_protocol::listing::{JobCounts, JobQuery, Page, Sort, SortKey, TOTAL_COUNT_HEADER};
use rove_protocol::{JobId, rest};

use super::error::Result;
use super::{App, Caller};
use crate::core::Job;

/// How many jobs one call to the owner copies.
const BATCH: usize = 500;
const BATCHES_AT_ONCE: usize = 4;

/// List the jobs
#[utoipa::path(
    get, path = "/jobs", params(JobQuery),
    responses((
        status = 200, description = "A page of the jobs that the caller may see", body = Vec<rest::Job>,
        headers(
            ("X-Total-Count" = u64, description = "How many there are on all pages"),
            ("Link" = String, description = "The `next` and `prev` pages"),
        )
    ))
)]
pub async fn list_jobs(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    OriginalUri(uri): OriginalUri,
    Query(query): Query<JobQuery>,
) -> Result<Response> {
    let (limit, offset) = (query.limit, query.offset);
    let Sort { key, descending } = query.sort.unwrap_or_default();
    let mut rows = pick(&app, caller.clone(), query, move |job| {
        (Key::of(job, key), job.id)
    })
    .await?;
    for (key, _) in &mut rows {
        if let Key::Text(Natural(text)) = key {
            *text = text.to_lowercase();
        }
    }
    rows.sort_unstable();
    if descending {
        rows.reverse();
    }
    let (range, headers) = paginate(Page { limit, offset }, rows.len(), &uri);
    let ids = |batch: &[(Key, JobId)]| batch.iter().map(|(_, id)| *id).collect();
    let body = json_array(app, caller, rows[range].chunks(BATCH).map(ids).collect());
    Ok((headers, [(CONTENT_TYPE, "application/json")], body).into_response())
}

/// Count the jobs in each state
#[utoipa::path(
    get, path = "/job-counts", params(JobQuery),
    responses((status = 200, description = "Of all pages that the same query lists", body = JobCounts))
)]
pub async fn count_jobs(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Query(query): Query<JobQuery>,
) -> Result<Json<JobCounts>> {
    let states = pick(&app, caller, query, |job| job.state()).await?;
    Ok(Json(states.into_iter().collect()))
}

async fn pick<T: Send + 'static>(
    app: &App,
    caller: Caller,
    query: JobQuery,
    take: impl Fn(&Job) -> T + Send + 'static,
) -> Result<Vec<T>> {
    let text = query.q.as_deref().unwrap_or_default().trim().to_lowercase();
    let id: Option<JobId> = text.parse().ok();
    let is_wanted = move |job: &&Job| {
        let (array, name) = (job.array.map(|array| array.id), name_of(job));
        let is_owner = |owner: &str| owner == job.submission.owner;
        caller.only_owner().is_none_or(is_owner)
            && query.owner.as_deref().is_none_or(is_owner)
            && query.array.is_none_or(|wanted| array == Some(wanted))
            && (query.state.as_ref()).is_none_or(|states| states.0.contains(&job.state()))
            && (text.is_empty()
                || id.is_some_and(|id| id == job.id || Some(id) == array)
                || name.to_lowercase().contains(&text))
    };
    let picked = app.owner.observe(move |owned| {
        let jobs = owned.core.jobs().iter();
        Ok(jobs.filter(is_wanted).map(take).collect())
    });
    Ok(picked.await?)
}

fn name_of(job: &Job) -> &str {
    job.spec().name.as_deref().unwrap_or_default()
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Number(u64),
    Text(Natural),
}

/// Text whose numbers sort by their values: 1, 2, 10.
#[derive(PartialEq, Eq)]
struct Natural(String);

impl Ord for Natural {
    fn cmp(&self, other: &Self) -> Ordering {
        numeric_sort::cmp(&self.0, &other.0).then_with(|| self.0.cmp(&other.0))
    }
}

impl PartialOrd for Natural {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Key {
    fn of(job: &Job, key: SortKey) -> Self {
        match key {
            SortKey::Id => Self::Number(0),
            SortKey::Name => Self::Text(Natural(name_of(job).into())),
            SortKey::State => Self::Number(job.state() as u64),
            SortKey::Owner => Self::Text(Natural(job.submission.owner.clone())),
            SortKey::Cores => Self::Number(job.cores().into()),
            SortKey::RunningSeconds => Self::Number((job.usage().running_seconds * 1e6) as u64),
        }
    }
}

fn json_array(app: App, caller: Caller, batches: Vec<Vec<JobId>>) -> Body {
    // Tasks, so that the owner copies one batch while others are written.
    let write = move |ids| tokio::spawn(json_items(app.clone(), caller.clone(), ids));
    let mut is_first = true;
    let items = stream::iter(batches)
        .map(write)
        .buffered(BATCHES_AT_ONCE)
        .map(move |items| {
            let mut items = items??;
            if !items.is_empty() && std::mem::take(&mut is_first) {
                items.remove(0);
            }
            io::Result::Ok(items)
        });
    let mark = |byte: u8| stream::once(future::ok(vec![byte]));
    Body::from_stream(mark(b'[').chain(items).chain(mark(b']')))
}

/// Each job with a comma before it. Leaves out those that have been removed meanwhile.
async fn json_items(app: App, caller: Caller, ids: Vec<JobId>) -> io::Result<Vec<u8>> {
    let views = app.owner.observe(move |owned| {
        let jobs = ids.iter().filter_map(|&id| owned.core.job(id).ok());
        Ok(jobs.map(|job| owned.view(job)).collect::<Vec<_>>())
    });
    let mut json = Vec::new();
    for view in views.await.map_err(io::Error::other)? {
        json.push(b',');
        serde_json::to_writer(&mut json, &caller.censor(view))?;
    }
    Ok(json)
}

/// Which of `total` items are on the page, and the headers that lead to its neighbours.
pub fn paginate(page: Page, total: usize, uri: &Uri) -> (Range<usize>, HeaderMap) {
    let limit = page.limit.unwrap_or(usize::MAX);
    let start = page.offset.unwrap_or(0).min(total);
    let end = start.saturating_add(limit).min(total);
    let link = |relation: &str, offset: usize| {
        let pairs = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(pairs.filter(|(name, _)| name != "offset"))
            .append_pair("offset", &offset.to_string())
            .finish();
        format!("<{}?{query}>; rel=\"{relation}\"", uri.path())
    };
    let next = (end < total).then(|| link("next", end));
    let previous = (start > 0).then(|| link("prev", start.saturating_sub(limit)));
    let links: Vec<String> = next.into_iter().chain(previous).collect();
    let mut headers = HeaderMap::new();
    headers.insert(TOTAL_COUNT_HEADER, total.into());
    // Empty pages would lead on for ever.
    if limit > 0
        && !links.is_empty()
        && let Ok(links) = HeaderValue::try_from(links.join(", "))
    {
        headers.insert(LINK, links);
    }
    (start..end, headers)
}
