//! Counts that replicas share, in Valkey or Redis.

use std::fmt;
use std::time::Duration;

use base16ct::lower::encode_string as hex;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, Cmd, ConnectionAddr, IntoConnectionInfo, RedisError};
use tokio::sync::Mutex;

use super::order::{Balance, MAX_ANSWERS, Order};
use crate::error::{Error, ErrorKind, Result};

/// How every key in the store starts. It names the version of their format.
const PREFIX: &str = "tacita:set:v1";
/// A store that takes longer is down.
const TIMEOUT: Duration = Duration::from_secs(3);
/// Lua counts exactly up to here, and no account gets so far.
const MAX_QUOTA: u64 = 1 << 52;

/// The store runs it as one step. Its test for a charge is that of [`Order::verdict`]. Its first write is
/// always the `SET`, so that a store which is full or read-only fails a check too, and not only the charge
/// after all the work. Only a script's first write is held to the limit on memory.
const SCRIPT: &str = "
local items, wear, at_least, limit, quota, period = unpack(ARGV)
local answers = math.max(redis.call('GET', KEYS[1]) or 0, at_least)
local spent, rest = (KEYS[2] and redis.call('GET', KEYS[2]) or 0) + 0, period + 0
if answers + wear > limit + 0 or spent + items > quota + 0 then items, wear = '0', 0 end
redis.call('SET', KEYS[1], string.format('%d', answers + wear))
if KEYS[2] then
  if items ~= '0' then redis.call('INCRBY', KEYS[2], items) end
  local ttl = redis.call('PTTL', KEYS[2])
  if ttl >= 0 and ttl <= rest then rest = ttl else redis.call('PEXPIRE', KEYS[2], period) end
end
return {answers, spent, rest}
";

/// A Valkey or Redis server, in which replicas share their quotas and their counts of answers.
///
/// It should keep its data on disk and evict nothing. A cluster of shards will not do.
///
/// ```
/// use tacita_set::server::Store;
///
/// let store = Store::new("redis://10.0.0.5:6379/2")?.password("from a file")?;
/// # Ok::<(), tacita_set::Error>(())
/// ```
#[must_use]
pub struct Store {
    client: Client,
    connection: Mutex<Option<MultiplexedConnection>>,
}

impl Store {
    /// Takes `redis://[USER@]HOST[:PORT][/DATABASE]`, `rediss://` for TLS under the system's certificates,
    /// or `unix:///PATH`. `valkey` may stand for `redis`. It does not connect yet.
    ///
    /// # Errors
    /// [`ErrorKind::Setting`] if it is none of these, or has a password in it.
    pub fn new(url: &str) -> Result<Self> {
        // The URL is not quoted back, since it may hold a password.
        let invalid = |_| Error::setting("the store's URL is not like redis://HOST:PORT");
        let info = url.into_connection_info().map_err(invalid)?;
        if info.redis_settings().password().is_some() {
            return Err(Error::setting("the store's URL takes no password: give that in a file"));
        }
        if matches!(info.addr(), ConnectionAddr::TcpTls { .. }) {
            // The Redis client takes the process's provider, and panics if a build has two and none is chosen.
            #[cfg(feature = "tls")]
            let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        }
        Ok(Self { client: Client::open(info).map_err(invalid)?, connection: Mutex::default() })
    }

    /// Logs in with this password.
    ///
    /// # Errors
    /// [`ErrorKind::Setting`] if it is empty or is not UTF-8.
    pub fn password(self, password: impl AsRef<[u8]>) -> Result<Self> {
        let password = str::from_utf8(password.as_ref()).ok().filter(|text| !text.is_empty());
        let password =
            password.ok_or_else(|| Error::setting("the store's password is empty or not text"))?;
        let info = self.client.get_connection_info().clone();
        let settings = info.redis_settings().clone().set_password(password);
        let client = Client::open(info.set_redis_settings(settings)).map_err(Error::setting)?;
        Ok(Self { client, ..self })
    }

    /// `at_least` is how many answers the key is known to have given.
    pub(super) async fn enter(
        &self,
        order: &Order,
        at_least: u64,
        period: Duration,
    ) -> Result<Balance> {
        let quota = order
            .account
            .map(|account| (format!("{PREFIX}:quota:{}", hex(&account.id)), account.quota));
        let mut command = redis::cmd("EVAL");
        command.arg(SCRIPT).arg(1 + usize::from(quota.is_some()));
        command
            .arg(format!("{PREFIX}:answers:{}", order.key))
            .arg(quota.as_ref().map(|(key, _)| key));
        command.arg(
            if order.planned.is_none() { [order.items, order.wear()] } else { [0; 2] }.as_slice(),
        );
        command.arg(at_least.min(MAX_QUOTA)).arg(MAX_ANSWERS);
        command.arg(quota.map_or(MAX_QUOTA, |(_, quota)| quota.min(MAX_QUOTA)));
        command.arg(period.as_millis().to_string());

        let run = async {
            match self.run(&command).await {
                // The store may have restarted since the last command. A charge is never sent twice.
                Err(_) if order.planned.is_some() => self.run(&command).await,
                result => result,
            }
        };
        let Ok(result) = tokio::time::timeout(TIMEOUT, run).await else {
            // If it is locked, another is connecting already.
            drop(self.connection.try_lock().map(|mut connection| connection.take()));
            return Err(self.failure("timed out".into()));
        };
        let (answers, spent, rest) = result.map_err(|error| self.failure(error.to_string()))?;
        Ok(Balance { answers, spent, refills_in: Duration::from_millis(rest) })
    }

    async fn run(&self, command: &Cmd) -> Result<(u64, u64, u64), RedisError> {
        let mut connection = {
            let mut shared = self.connection.lock().await;
            if let Some(connection) = &*shared {
                connection.clone()
            } else {
                let config = AsyncConnectionConfig::new()
                    .set_connection_timeout(None)
                    .set_response_timeout(None);
                let new = self.client.get_multiplexed_async_connection_with_config(&config).await?;
                shared.insert(new).clone()
            }
        };
        let result = command.query_async(&mut connection).await;
        // After a failover, too, only a new connection finds the new primary.
        if result.is_err() {
            *self.connection.lock().await = None;
        }
        result
    }

    fn failure(&self, cause: String) -> Error {
        let address = self.client.get_connection_info().addr();
        Error::caused(ErrorKind::Connection, cause).at(format_args!("the store at {address}"))
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Store(..)")
    }
}
