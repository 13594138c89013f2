//! Serving the files of sets, as a static host would.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hyper::header::HeaderValue;
use hyper::http::request::Parts;
use hyper::{Request, header};
use ovuf::set::Contents;
use percent_encoding::percent_decode_str;
use tacita_system::files;
use tower_http::services::ServeFile;

use super::reply::{self, Body, Response};
use super::rows::Retrieval;
use super::tables::Tables;
use super::watched::{Readable, Watched};
use crate::directory::read_contents;
use crate::error::{Error, Result};
use crate::event::{Content, Observer};
use crate::machine::MANIFEST;
use crate::set::split_file_name;

/// A host that changed the bytes would also shift the ranges.
const FOR_EVER: &str = "public, max-age=31536000, immutable, no-transform";
/// A cache may keep the manifest, but must ask each time whether it still holds.
const WHILE_UNCHANGED: &str = "no-cache, no-transform";

pub(super) struct Hosted {
    directory: PathBuf,
    pub(super) contents: Watched<Arc<Contents>>,
    tables: Tables,
}

impl Readable for Arc<Contents> {
    fn content(&self) -> Content {
        Content::Manifest
    }
}

impl Hosted {
    pub(super) fn open(directory: &Path, others: &mut [Self]) -> Result<Self> {
        let own = directory.to_owned();
        let mut contents = Watched::new(vec![directory.join(MANIFEST)], move || {
            read_contents(&own).map(Arc::new)
        })?;
        for other in others {
            if other.contents.peek().name() == contents.peek().name() {
                let clash =
                    format!("its set has the same name as that in {}", other.directory.display());
                return Err(Error::setting(clash).at(directory.display()));
            }
        }
        Ok(Self { directory: directory.into(), contents, tables: Tables::new(directory) })
    }

    pub(super) fn load_tables(&mut self, retrieval: &Retrieval) -> Result<()> {
        self.tables.load(self.contents.peek(), retrieval)
    }

    /// Those of the manifest as it is now, of which some may still be loading.
    pub(super) async fn tables(&self, retrieval: &Retrieval, observer: &Observer) -> &Tables {
        self.tables.follow(&*self.contents.get(observer).await, retrieval, observer);
        &self.tables
    }
}

/// The file that `NAME/FILE` stands for. Only what a publisher writes is served: a key may lie beside it.
pub(super) async fn find(sets: &[Hosted], path: &str, observer: &Observer) -> Option<PathBuf> {
    let (name, file) = path.rsplit_once('/')?;
    let is_published = file == MANIFEST
        || matches!(split_file_name(file), Some((_, "data" | "index" | "table" | MANIFEST)));
    let name = percent_decode_str(name).decode_utf8().ok().filter(|_| is_published)?;
    for set in sets {
        if set.contents.get(observer).await.name() == name {
            return Some(set.directory.join(file));
        }
    }
    // So a set that has been renamed is still where its clients know it.
    let set = sets.iter().find(|set| set.directory.file_name().is_some_and(|own| *own == *name))?;
    Some(set.directory.join(file))
}

/// With ranges and conditional requests.
pub(super) async fn send(path: &Path, mut request: Parts) -> io::Result<Response> {
    let is_manifest = path.ends_with(MANIFEST);
    if is_manifest {
        // A date is exact only to the second, and two versions may come in one. The entity tag is finer.
        request.headers.remove(header::IF_MODIFIED_SINCE);
    }
    // A server may send the whole file for any range. That is right where the library would be wrong: it
    // knows no `If-Range`, which a file that changes needs, and refuses other units and too long a suffix.
    let is_plain = |range: &HeaderValue| {
        matches!(range.as_bytes().strip_prefix(b"bytes="), Some([b'0'..=b'9', ..]))
    };
    if is_manifest && request.headers.contains_key(header::IF_RANGE)
        || !request.headers.get(header::RANGE).is_some_and(is_plain)
    {
        request.headers.remove(header::RANGE);
    }
    let mut file = ServeFile::new(path).ignore_multi_range_requests(true);
    let mut response = match file.try_call(Request::from_parts(request, ())).await {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(reply::not_found()),
        response => response.map_err(files::cannot_read(path))?.map(Body::new),
    };
    let caching = match response.status().as_u16() {
        400.. => "no-store",
        _ if is_manifest => WHILE_UNCHANGED,
        _ => FOR_EVER,
    };
    reply::set(&mut response, header::CACHE_CONTROL, caching);
    reply::set(&mut response, header::CONTENT_TYPE, "application/octet-stream");
    reply::set(&mut response, header::X_CONTENT_TYPE_OPTIONS, "nosniff");
    Ok(response)
}
