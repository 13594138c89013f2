//! Lookups.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{mem, process};

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use tacita_set::{ClientBuilder, Error, Query};

use crate::convert::{item, misuse, raise, seconds, text};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings<'py> {
    public_key: Bound<'py, PyAny>,
    set: PathBuf,
    server: String,
    token: Option<Bound<'py, PyAny>>,
    name: Option<String>,
    cache: Option<PathBuf>,
    fetch: String,
    timeout: f64,
    refresh_after: f64,
}

#[derive(FromPyObject)]
struct Manner {
    pad: usize,
    digests: bool,
    region: Option<String>,
    literal: bool,
}

#[pyclass(frozen)]
pub(crate) struct Client {
    builder: ClientBuilder,
    /// Only locked while the GIL is held, and so never across a fork.
    live: std::sync::Mutex<Live>,
}

/// A client, and the process whose threads and sockets it has.
struct Live(Arc<tacita_set::Client>, u32);

/// Ends a lookup from another thread.
#[pyclass(frozen)]
#[derive(Default)]
pub(crate) struct Stop(AtomicBool);

/// For each item, whether it was found and its label. Then the epoch, the tables, the traffic and the download.
type Found<'py> = (Vec<(bool, Option<Bound<'py, PyBytes>>)>, u64, usize, usize, u64);

#[pymethods]
impl Client {
    #[new]
    fn new(settings: Settings<'_>) -> PyResult<Self> {
        let key =
            tacita_set::keys::PublisherKey::from_file_contents(&text(&settings.public_key, 1)?);
        let key = key.map_err(|error| {
            misuse(format_args!("public_key must be the text of key.pub: {error:#}"))
        })?;
        let mut builder = ClientBuilder::new(key, settings.set, &settings.server)
            .fetch(settings.fetch.parse().map_err(raise)?)
            .timeout(seconds("timeout", settings.timeout)?)
            .refresh_after(seconds("refresh_after", settings.refresh_after)?);
        if let Some(token) = settings.token {
            builder = builder.token(text(&token, 1)?.trim_ascii());
        }
        if let Some(name) = settings.name {
            builder = builder.name(&name);
        }
        if let Some(cache) = settings.cache {
            builder = builder.cache(cache);
        }
        Ok(Self { live: Live::new(&builder).map_err(raise)?.into(), builder })
    }

    #[expect(clippy::redundant_closure_for_method_calls, reason = "the method is for one lifetime")]
    fn lookup<'py>(
        &self,
        items: &Bound<'py, PyAny>,
        manner: Manner,
        stop: Option<&Stop>,
    ) -> PyResult<Found<'py>> {
        let (py, query, client) =
            (items.py(), query(items, manner)?, self.client().map_err(raise)?);
        let mut go_on = || match stop {
            Some(stop) if stop.0.load(Relaxed) => Err(Error::other("the lookup was cancelled")),
            Some(_) => Ok(()),
            None => Python::attach(|py| py.check_signals()).map_err(Error::other),
        };
        let answers = py.detach(|| client.lookup_while(query, &mut go_on)).map_err(raise)?;
        let each = answers
            .iter()
            .map(|answer| (answer.is_found(), answer.label().map(|label| PyBytes::new(py, label))));
        Ok((
            each.collect(),
            answers.manifest().epoch(),
            answers.tables(),
            answers.traffic(),
            answers.downloaded(),
        ))
    }
}

impl Client {
    /// A forked child makes its own.
    fn client(&self) -> Result<Arc<tacita_set::Client>, Error> {
        let mut live = self.live.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        if live.1 != process::id() {
            *live = Live::new(&self.builder)?;
        }
        Ok(Arc::clone(&live.0))
    }
}

impl Live {
    fn new(builder: &ClientBuilder) -> Result<Self, Error> {
        Ok(Self(builder.clone().build()?.into(), process::id()))
    }
}

/// If a forked child dropped its parent's client, it would take the parent's sockets out of the poll that they share.
impl Drop for Live {
    fn drop(&mut self) {
        if self.1 != process::id() {
            mem::forget(Arc::clone(&self.0));
        }
    }
}

#[pymethods]
impl Stop {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn set(&self) {
        self.0.store(true, Relaxed);
    }
}

fn query(items: &Bound<'_, PyAny>, manner: Manner) -> PyResult<Query> {
    let Manner { pad, digests, region, literal } = manner;
    let mut texts = Vec::new();
    for (number, object) in (1..).zip(items.try_iter()?) {
        items.py().check_signals()?;
        texts.push(item(&object?, number, literal)?);
    }
    let mut query = Query::from(texts.iter().map(|text| text.as_slice())).pad(pad);
    if digests {
        query = query.digests();
    }
    if let Some(region) = region {
        query = query.region(region.parse().map_err(raise)?);
    }
    Ok(query)
}
