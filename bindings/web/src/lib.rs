//! The portable client of `tacita-set`, for JavaScript. The code in `ts/` is its only user, and declares what crosses.

mod host;

use std::time::Duration;

use js_sys::{Array, Object, Reflect, Uint8Array};
use tacita_core::text::escape;
use tacita_set::keys::PublisherKey;
use tacita_set::machine::Expected;
use tacita_set::portable::{Client, Settings};
use tacita_set::{Answers, Error, Query, Rule, Secret};
use wasm_bindgen::prelude::*;

use self::host::Host;

#[wasm_bindgen]
extern "C" {
    /// `Setup` in `ts/messages.ts`.
    pub type Setup;
    #[wasm_bindgen(method, getter = publicKey)]
    fn public_key(this: &Setup) -> String;
    #[wasm_bindgen(method, getter)]
    fn name(this: &Setup) -> Option<String>;
    #[wasm_bindgen(method, getter = impliedName)]
    fn implied_name(this: &Setup) -> String;
    #[wasm_bindgen(method, getter)]
    fn location(this: &Setup) -> String;
    #[wasm_bindgen(method, getter)]
    fn token(this: &Setup) -> JsValue;
    #[wasm_bindgen(method, getter)]
    fn fetch(this: &Setup) -> String;
    #[wasm_bindgen(method, getter = maxDownload)]
    fn max_download(this: &Setup) -> u32;
    #[wasm_bindgen(method, getter)]
    fn timeout(this: &Setup) -> u32;
    #[wasm_bindgen(method, getter = refreshAfter)]
    fn refresh_after(this: &Setup) -> u32;

    /// `Question` in the same file.
    pub type Question;
    #[wasm_bindgen(method, getter)]
    fn items(this: &Question) -> Vec<Uint8Array>;
    #[wasm_bindgen(method, getter)]
    fn pad(this: &Question) -> usize;
    #[wasm_bindgen(method, getter)]
    fn digests(this: &Question) -> bool;
    #[wasm_bindgen(method, getter)]
    fn region(this: &Question) -> Option<String>;
}

/// A client. Every method throws a `Failure`.
#[wasm_bindgen]
#[derive(Debug)]
pub struct Core(Client<Host>);

#[wasm_bindgen]
#[expect(clippy::missing_errors_doc)]
impl Core {
    /// It contacts no server.
    #[wasm_bindgen(constructor)]
    pub fn new(setup: &Setup, host: Host) -> Result<Self, JsValue> {
        let publisher: PublisherKey = setup.public_key().parse().map_err(failure)?;
        let mut expected = Expected::new(publisher).implied_name(&setup.implied_name());
        if let Some(name) = setup.name() {
            expected = expected.name(&name);
        }
        let settings = Settings {
            expected,
            location: setup.location(),
            has_token: !setup.token().is_undefined(),
            fetch: setup.fetch().parse().map_err(failure)?,
            max_download: setup.max_download().into(),
            timeout: Duration::from_millis(setup.timeout().into()),
            refresh_after: Duration::from_millis(setup.refresh_after().into()),
        };
        Ok(Self(Client::new(host, settings)))
    }

    /// Gives `Found`, or nothing if the set needs the build that reads phone numbers.
    pub async fn lookup(&mut self, question: Question) -> Result<JsValue, JsValue> {
        if !cfg!(feature = "phone") && self.0.rules().await.map_err(failure)?.has(Rule::Phone) {
            return Ok(JsValue::UNDEFINED);
        }
        let texts: Vec<_> =
            question.items().iter().map(|item| Secret::new(item.to_vec())).collect();
        let mut query = Query::from(texts.iter().map(|text| text.as_slice())).pad(question.pad());
        if question.digests() {
            query = query.digests();
        }
        #[cfg(feature = "phone")]
        if let Some(region) = question.region() {
            query = query.region(region.parse().map_err(failure)?);
        }
        Ok(found(&self.0.lookup(query).await.map_err(failure)?))
    }
}

#[expect(clippy::cast_precision_loss, reason = "JavaScript's numbers are exact up to 2^53")]
fn found(answers: &Answers) -> JsValue {
    let each = answers.iter().map(|answer| {
        object([
            ("found", answer.is_found().into()),
            ("labelBytes", answer.label().map(Uint8Array::from).into()),
        ])
    });
    object([
        ("each", each.collect::<Array>().into()),
        ("epoch", (answers.manifest().epoch() as f64).into()),
        ("fetch", if answers.tables() > 0 { "private" } else { "download" }.into()),
        ("traffic", answers.traffic().into()),
        ("downloaded", (answers.downloaded() as f64).into()),
    ])
}

/// A server's own words may be in the message, so it is made safe for a log.
#[expect(clippy::needless_pass_by_value, reason = "it is for `map_err`")]
fn failure(error: Error) -> JsValue {
    object([
        ("name", error.kind().category().class_name().into()),
        ("message", escape(&format!("{error:#}")).into()),
        ("code", error.kind().code().into()),
        ("retryAfter", error.retry_after().map(|wait| wait.as_secs_f64() * 1e3).into()),
    ])
}

fn object<const N: usize>(fields: [(&str, JsValue); N]) -> JsValue {
    let object = Object::new();
    for (name, value) in fields {
        // It fails only for what is no object.
        let _ = Reflect::set(&object, &name.into(), &value);
    }
    object.into()
}
