//! Reads the data behind a screen: over HTTP, from a command, or from an SQLite file.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use serde_json::Map;

use crate::clients::http::{self, MAX_BODY_BYTES};
use crate::prelude::*;
use crate::process::Launch;

const MAX_ROWS: usize = 100_000;

/// The data could not be read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub enum DataError {
    /// The app answered, but not with data. That says something about the app.
    Refused(String),
    /// The source could not be asked, or its output is no JSON.
    Unreadable(String),
}

/// The JSON at `url`. `headers` should include the page's cookies.
pub async fn read_http(url: &Url, headers: &[(String, String)], limit: Duration) -> Result<Json, DataError> {
    let unreachable = |error| DataError::Unreadable(format!("GET {url} failed: {}", http::cause(&error)));
    let mut headers = headers.to_vec();
    if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("accept")) {
        headers.push(("Accept".to_owned(), "application/json, */*".to_owned()));
    }
    let response = http::get(url, &headers, limit).await.map_err(unreachable)?;
    let (status, reached) = (response.status(), response.url().clone());
    let bytes = http::body(response).await.map_err(unreachable)?;
    let bytes = bytes.ok_or_else(|| DataError::Unreadable(format!("GET {url} gave more than 32 MiB")))?;
    if !status.is_success() {
        return Err(DataError::Refused(format!(
            "GET {url} returned {}: {}",
            status.as_u16(),
            String::from_utf8_lossy(&bytes)
        )));
    }
    parse(&bytes).map_err(|reason| DataError::Refused(format!("GET {reached} gave {reason}")))
}

/// The JSON that a shell command prints, run in `dir`.
pub async fn read_command(command: &str, dir: &Path, limit: Duration) -> Result<Json, DataError> {
    let bytes = Launch::shell(command, dir).output(limit, MAX_BODY_BYTES).await;
    let bytes = bytes.map_err(|error| DataError::Unreadable(format!("the command {error}")))?;
    // `sqlite3 -json` prints nothing for no rows, but nothing is also what a broken pipeline prints.
    parse(&bytes).map_err(|reason| DataError::Unreadable(format!("the command printed {reason}")))
}

#[derive(Debug, thiserror::Error)]
#[error("no JSON ({source}): {text}")]
struct NotJson {
    source: serde_json::Error,
    text: String,
}

fn parse(bytes: &[u8]) -> Result<Json, NotJson> {
    let text = String::from_utf8_lossy(bytes);
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|source| NotJson { source, text: text.to_string() })
}

/// The rows of a query as a list of objects. The file is opened read-only, and never created.
pub async fn read_sqlite(file: &Path, query: &str, limit: Duration) -> Result<Json, DataError> {
    let failed = |reason: String| DataError::Unreadable(format!("{}: {reason}", file.display()));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let database =
        Connection::open_with_flags(file, flags).map_err(|_| failed("there is no such database".to_owned()))?;
    // Stops the query on time-out, and also when this future is dropped.
    struct Interrupt(rusqlite::InterruptHandle);
    impl Drop for Interrupt {
        fn drop(&mut self) {
            self.0.interrupt();
        }
    }
    let (_interrupt, query) = (Interrupt(database.get_interrupt_handle()), query.to_owned());
    match tokio::time::timeout(limit, tokio::task::spawn_blocking(move || rows(&database, &query))).await {
        Ok(Ok(Ok(Some(rows)))) => Ok(rows),
        Ok(Ok(Ok(None))) => Err(failed(format!("the query gives more than {MAX_ROWS} rows"))),
        Ok(Ok(Err(error))) => Err(failed(error.to_string())),
        _ => Err(failed("the query did not finish in time".to_owned())),
    }
}

fn rows(database: &Connection, query: &str) -> rusqlite::Result<Option<Json>> {
    let mut statement = database.prepare(query)?;
    if !statement.readonly() {
        return Err(rusqlite::Error::InvalidQuery);
    }
    let columns: Vec<String> = statement.column_names().into_iter().map(str::to_owned).collect();
    let as_object = |row: &rusqlite::Row<'_>| {
        let cell = |(index, name): (usize, &String)| {
            let value = match row.get_ref(index)? {
                ValueRef::Null => Json::Null,
                ValueRef::Integer(number) => number.into(),
                ValueRef::Real(number) => number.into(),
                ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
            };
            Ok((name.clone(), value))
        };
        columns.iter().enumerate().map(cell).collect::<rusqlite::Result<Map<_, _>>>().map(Json::Object)
    };
    let rows = statement.query_map([], as_object)?.take(MAX_ROWS + 1).collect::<rusqlite::Result<Vec<_>>>()?;
    Ok((rows.len() <= MAX_ROWS).then_some(Json::Array(rows)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn sqlite_is_read_and_never_written_or_created() {
        let dir = tempfile::tempdir().unwrap();
        let (file, limit) = (dir.path().join("shop.db"), Duration::from_secs(30));
        assert!(read_sqlite(&file, "select 1", limit).await.is_err() && !file.exists());
        Connection::open(&file)
            .unwrap()
            .execute_batch("create table t(a, b); insert into t values (1.5, 'x')")
            .unwrap();
        assert!(read_sqlite(&file, "delete from t returning a", limit).await.is_err());
        assert_eq!(
            read_sqlite(&file, "select * from t", limit).await.unwrap(),
            serde_json::json!([{"a": 1.5, "b": "x"}])
        );
    }

    #[tokio::test]
    async fn an_endless_query_is_stopped() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n";
        let error = read_sqlite(file.path(), endless, Duration::from_millis(200)).await.unwrap_err();
        assert!(error.to_string().ends_with("did not finish in time"));
    }
}
