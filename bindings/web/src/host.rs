//! JavaScript's network, storage and randomness, as the client's platform.

use std::time::Duration;

use js_sys::{Array, Date, Uint8Array};
use tacita_set::portable::{Broken, Platform, Request, Response, Route, Socket};
use tacita_set::{Error, Task};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// `Host` in `ts/host.ts`.
    pub type Host;
    #[wasm_bindgen(method, catch)]
    async fn request(
        this: &Host,
        route: &str,
        path: &str,
        body: Option<Uint8Array>,
        limit: usize,
    ) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch)]
    async fn open(this: &Host, path: &str, limit: usize) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method)]
    async fn wait(this: &Host, milliseconds: f64);
    #[wasm_bindgen(method)]
    fn progress(this: &Host, task: &str, done: f64, total: f64);
    #[wasm_bindgen(method, getter)]
    fn storage(this: &Host) -> Storage;

    type Storage;
    #[wasm_bindgen(method, catch)]
    async fn list(this: &Storage) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch)]
    async fn load(this: &Storage, name: &str) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch)]
    async fn store(this: &Storage, name: &str, bytes: Uint8Array) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch)]
    async fn remove(this: &Storage, name: &str) -> Result<(), JsValue>;

    type Reply;
    #[wasm_bindgen(method, getter)]
    fn status(this: &Reply) -> u16;
    #[wasm_bindgen(method, getter)]
    fn refusal(this: &Reply) -> Option<String>;
    #[wasm_bindgen(method, getter = retryAfter)]
    fn retry_after(this: &Reply) -> Option<f64>;
    #[wasm_bindgen(method, getter)]
    fn body(this: &Reply) -> Vec<u8>;

    /// `Session` in `ts/session.ts`.
    pub type Session;
    #[wasm_bindgen(method)]
    fn push(this: &Session, message: Uint8Array);
    #[wasm_bindgen(method, catch)]
    async fn next(this: &Session) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method)]
    async fn end(this: &Session);

    /// Any `Error`. A `Broken` has `how` too, and perhaps `closeCode`.
    type Thrown;
    #[wasm_bindgen(method, getter)]
    fn message(this: &Thrown) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    fn how(this: &Thrown) -> Option<String>;
    #[wasm_bindgen(method, getter = closeCode)]
    fn close_code(this: &Thrown) -> Option<u16>;

    #[wasm_bindgen(catch, js_namespace = crypto, js_name = getRandomValues)]
    fn get_random_values(seed: &mut [u8]) -> Result<(), JsValue>;
}

impl Platform for Host {
    type Socket = Session;

    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it saturates")]
    fn now(&self) -> u64 {
        (Date::now() / 1e3) as u64
    }

    fn fill(&self, seed: &mut [u8; 32]) -> Result<(), Error> {
        get_random_values(seed).map_err(error)
    }

    async fn sleep(&self, time: Duration) {
        self.wait(time.as_secs_f64() * 1e3).await;
    }

    #[expect(clippy::cast_precision_loss, reason = "it is for a progress bar")]
    fn report(&self, task: Task, done: u64, total: u64) {
        self.progress(if task == Task::Check { "check" } else { "ask" }, done as f64, total as f64);
    }

    async fn fetch(
        &self,
        Request { route, path, body, limit }: Request<'_>,
    ) -> Result<Response, Broken> {
        let route = match route {
            Route::Server => "server",
            Route::Host => "host",
            Route::Download => "download",
        };
        let reply: Reply = self
            .request(route, path, body.map(Uint8Array::from), limit)
            .await
            .map_err(broken)?
            .unchecked_into();
        let retry_after =
            reply.retry_after().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Ok(Response {
            status: reply.status(),
            refusal: reply.refusal(),
            retry_after,
            body: reply.body(),
        })
    }

    async fn connect(&self, path: &str, limit: usize) -> Result<Session, Broken> {
        Ok(self.open(path, limit).await.map_err(broken)?.unchecked_into())
    }

    async fn list(&self) -> Result<Vec<String>, Error> {
        let names: Array = self.storage().list().await.map_err(error)?.unchecked_into();
        Ok(names.iter().filter_map(|name| name.as_string()).collect())
    }

    async fn load(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let stored = self.storage().load(name).await.map_err(error)?;
        // Whatever is there and is not bytes is damaged, as an empty file would be.
        Ok((!stored.is_undefined())
            .then(|| stored.dyn_ref().map(Uint8Array::to_vec).unwrap_or_default()))
    }

    async fn store(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        self.storage().store(name, bytes.into()).await.map_err(error)
    }

    async fn remove(&self, name: &str) -> Result<(), Error> {
        self.storage().remove(name).await.map_err(error)
    }
}

impl Socket for Session {
    fn send(&mut self, message: &[u8]) {
        self.push(message.into());
    }

    async fn receive(&mut self) -> Result<Vec<u8>, Broken> {
        Ok(self.next().await.map_err(broken)?.unchecked_into::<Uint8Array>().to_vec())
    }

    async fn close(self) {
        self.end().await;
    }
}

fn error(thrown: JsValue) -> Error {
    Error::other(thrown.unchecked_into::<Thrown>().message().unwrap_or_default())
}

fn broken(thrown: JsValue) -> Broken {
    let thrown: Thrown = thrown.unchecked_into();
    let message = thrown.message().unwrap_or_default();
    match (thrown.how().as_deref(), thrown.close_code()) {
        (_, Some(code)) => Broken::Closed(code),
        (Some("unsent"), _) => Broken::Unsent(message),
        (Some("timed out"), _) => Broken::TimedOut,
        _ => Broken::Lost(message),
    }
}
