//! Python's texts and times on the way in, and errors on the way out.

use std::time::Duration;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyString};
use tacita_core::text::escape;
use tacita_set::{Category, Error, Secret};

pub(crate) type Text = Secret<Vec<u8>>;

/// As on the command line.
const MAX_TEXT_LEN: usize = 1 << 20;

/// An exception that passed through Rust, such as `KeyboardInterrupt`, comes out as it went in.
#[expect(clippy::needless_pass_by_value, reason = "it is for `map_err`")]
pub(crate) fn raise(error: Error) -> PyErr {
    if let Some(own) = error.get_ref().and_then(|cause| cause.downcast_ref::<PyErr>()) {
        return Python::attach(|py| own.clone_ref(py));
    }
    let (kind, wait) = (error.kind(), error.retry_after().map(|wait| wait.as_secs_f64()));
    exception(kind.category(), &format!("{error:#}"), kind.code(), wait)
}

pub(crate) fn misuse(message: impl std::fmt::Display) -> PyErr {
    exception(Category::BadInput, &message.to_string(), "usage", None)
}

pub(crate) fn bad_item(number: usize, flaw: &str) -> PyErr {
    exception(Category::BadInput, &format!("text {number}: {flaw}"), "bad_items", None)
}

pub(crate) fn seconds(name: &str, value: f64) -> PyResult<Duration> {
    Duration::try_from_secs_f64(value).map_err(|error| misuse(format_args!("{name}: {error}")))
}

/// The item with this number. A string that is still a file's line would match nothing, unless it is `literal`.
pub(crate) fn item(object: &Bound<'_, PyAny>, number: usize, literal: bool) -> PyResult<Text> {
    let bytes = text(object, number)?;
    let is_a_line = bytes.ends_with(b"\n")
        || bytes.ends_with(b"\r")
        || bytes.starts_with("\u{feff}".as_bytes());
    if is_a_line && !literal && object.is_instance_of::<PyString>() {
        let flaw = "it has a line's end or a byte-order mark: take that off, or give literal=True";
        return Err(bad_item(number, flaw));
    }
    Ok(bytes)
}

/// Python's own errors would hold the text.
pub(crate) fn text(object: &Bound<'_, PyAny>, number: usize) -> PyResult<Text> {
    let bytes = Secret::new(if let Ok(string) = object.cast::<PyString>() {
        string
            .to_str()
            .map_err(|_| bad_item(number, "it has a lone surrogate, which UTF-8 cannot hold"))?
            .into()
    } else if let Ok(bytes) = object.cast::<PyBytes>() {
        bytes.as_bytes().into()
    } else if let Ok(bytes) = object.cast::<PyByteArray>() {
        bytes.to_vec()
    } else {
        let found = object.get_type().name()?;
        return Err(PyTypeError::new_err(format!(
            "text {number}: it must be str or bytes, not {found}"
        )));
    });
    if bytes.len() > MAX_TEXT_LEN {
        return Err(bad_item(number, "it is over the limit of 1 MiB"));
    }
    Ok(bytes)
}

/// A server's own words may be in the message, so it is made safe for a log.
fn exception(category: Category, message: &str, code: &str, wait: Option<f64>) -> PyErr {
    let class = category.class_name();
    Python::attach(|py| {
        let make = || py.import("tacita")?.getattr(class)?.call1((escape(message), code, wait));
        make().map_or_else(|failure| failure, PyErr::from_value)
    })
}
