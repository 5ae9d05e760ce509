//! Empty databases for tests: on SQLite, and on the PostgreSQL server that `CASEBOOK_TEST_POSTGRES` names.

use std::sync::atomic::{AtomicU32, Ordering};

use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;

/// Makes two tests of each `async fn(Database)`. The one on PostgreSQL shows as ignored unless it is asked for, as
/// `scripts/test` does.
#[macro_export]
macro_rules! on_each_database {
    ($($test:ident),+) => {$(
        mod $test {
            #[tokio::test(flavor = "multi_thread")]
            async fn sqlite() {
                super::$test($crate::scratch::Database::Sqlite).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs PostgreSQL"]
            async fn postgres() {
                super::$test($crate::scratch::Database::Postgres).await;
            }
        }
    )+};
}

#[derive(Clone, Copy)]
pub enum Database {
    Sqlite,
    Postgres,
}

impl Database {
    pub async fn scratch(self) -> Scratch {
        match self {
            Self::Sqlite => Scratch::sqlite(),
            Self::Postgres => Scratch::postgres().await,
        }
    }
}

/// A database that lasts until [`Scratch::remove`].
pub struct Scratch {
    pub url: String,
    place: Place,
}

enum Place {
    Folder(TempDir),
    Schema { server: String, name: String },
}

impl Scratch {
    pub fn sqlite() -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        Self { url: format!("sqlite://{}", folder.path().join("casebook.db").display()), place: Place::Folder(folder) }
    }

    /// A schema of its own.
    pub async fn postgres() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let server = std::env::var("CASEBOOK_TEST_POSTGRES").expect("CASEBOOK_TEST_POSTGRES names a server");
        let name = format!("test_{}_{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        execute(&server, format!("DROP SCHEMA IF EXISTS {name} CASCADE; CREATE SCHEMA {name}")).await;
        let url = format!("{server}{}options=-csearch_path%3D{name}", if server.contains('?') { '&' } else { '?' });
        Self { url, place: Place::Schema { server, name } }
    }

    pub async fn remove(self) {
        match self.place {
            Place::Folder(folder) => drop(folder),
            Place::Schema { server, name } => execute(&server, format!("DROP SCHEMA {name} CASCADE")).await,
        }
    }
}

async fn execute(server: &str, statements: String) {
    let mut connection = PgConnection::connect(server).await.expect("the test PostgreSQL server answers");
    sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut connection).await.expect("the test user may manage schemas");
}
