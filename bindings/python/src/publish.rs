//! Keys, and versions of a set.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use base16ct::lower::encode_string as hex;
use pyo3::prelude::*;
use tacita_set::{Error, Event, Function, Manifest, Rule, Rules, publisher};

use crate::convert::{misuse, raise, seconds};
use crate::feed::{self, Feed, Source};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    key: PathBuf,
    set: PathBuf,
    #[pyo3(default)]
    name: Option<String>,
    #[pyo3(default)]
    normalize: Option<Vec<String>>,
    #[pyo3(default)]
    function: Option<String>,
    #[pyo3(default)]
    capacity: Option<u64>,
    #[pyo3(default)]
    label_length: Option<usize>,
    region: Option<String>,
    expires: Option<f64>,
    tables: bool,
    literal: bool,
}

#[pyclass(frozen)]
pub(crate) struct Publisher {
    publisher: publisher::Publisher,
    literal: bool,
}

/// A version's epoch, id and expiry, and how many labels were dropped.
type Version = (u64, String, u64, u64);

#[pyfunction]
pub(crate) fn keygen(py: Python<'_>, path: PathBuf) -> PyResult<String> {
    Ok(py.detach(|| tacita_set::keys::generate(path)).map_err(raise)?.publisher.to_string())
}

#[pymethods]
impl Publisher {
    #[new]
    fn new(settings: Settings) -> PyResult<Self> {
        let mut publisher = publisher::Publisher::new(settings.key, settings.set);
        if let Some(name) = settings.name {
            publisher = publisher.name(&name);
        }
        if let Some(names) = settings.normalize {
            let rules: Vec<_> = names
                .iter()
                .map(|name| named(name, Rule::ALL, Rule::name))
                .collect::<PyResult<_>>()?;
            publisher = publisher.rules(Rules::new(&rules).map_err(misuse)?);
        }
        if let Some(name) = settings.function {
            publisher = publisher.function(named(&name, Function::ALL, Function::name)?);
        }
        if let Some(items) = settings.capacity {
            publisher = publisher.capacity(items);
        }
        if let Some(bytes) = settings.label_length {
            publisher = publisher.label_len(bytes);
        }
        if let Some(region) = settings.region {
            publisher = publisher.region(region.parse().map_err(raise)?);
        }
        if let Some(lifetime) = settings.expires {
            publisher = publisher.expires_after(seconds("expires", lifetime)?);
        }
        if !settings.tables {
            publisher = publisher.without_tables();
        }
        Ok(Self { publisher, literal: settings.literal })
    }

    fn publish(&self, items: &Bound<'_, PyAny>) -> PyResult<Version> {
        let work =
            |publisher: publisher::Publisher, [items]: [_; 1]| Ok((publisher.publish(items)?, ()));
        Ok(self.run(items.py(), [Source::new(items, self.literal)?], work)?.0)
    }

    /// Also returns how many items were added, removed and relabelled.
    fn update(
        &self,
        add: &Bound<'_, PyAny>,
        remove: &Bound<'_, PyAny>,
        compact: bool,
    ) -> PyResult<(Version, (u64, u64, u64))> {
        let sources = [Source::new(add, self.literal)?, Source::new(remove, self.literal)?];
        self.run(add.py(), sources, move |publisher, [add, remove]| {
            let update = publisher.update()?.add(add)?.remove(remove)?;
            let done = if compact { update.compact() } else { update }.commit()?;
            Ok((done.manifest, (done.added, done.removed, done.relabelled)))
        })
    }
}

impl Publisher {
    fn run<T: Send + 'static, const N: usize>(
        &self,
        py: Python<'_>,
        sources: [Source<'_>; N],
        work: impl FnOnce(
            publisher::Publisher,
            [Feed<(Manifest, T)>; N],
        ) -> Result<(Manifest, T), Error>
        + Send
        + 'static,
    ) -> PyResult<(Version, T)> {
        // This call holds the count, so the publisher stops once it has returned.
        let conflicts = Arc::new(AtomicU64::new(0));
        let [counted, wanted] = [(); 2].map(|()| Arc::downgrade(&conflicts));
        let publisher = (self.publisher.clone())
            .run_while(move || {
                wanted.upgrade().map(drop).ok_or_else(|| Error::other("it was interrupted"))
            })
            .on_event(move |event| {
                if let (Event::Conflicts(count), Some(counted)) = (event, counted.upgrade()) {
                    counted.fetch_add(count, Relaxed);
                }
            });
        let (manifest, rest) = feed::run(py, sources, move |feeds| work(publisher, feeds))?;
        Ok((
            (
                manifest.epoch(),
                hex(manifest.id()),
                manifest.validity().end,
                conflicts.load(Relaxed),
            ),
            rest,
        ))
    }
}

fn named<T: Copy>(wanted: &str, all: &[T], name: fn(T) -> &'static str) -> PyResult<T> {
    all.iter().copied().find(|&one| name(one) == wanted).ok_or_else(|| {
        let names: Vec<_> = all.iter().copied().map(name).collect();
        misuse(format_args!("{wanted:?} is none of {}", names.join(", ")))
    })
}
