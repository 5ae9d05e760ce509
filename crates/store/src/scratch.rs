//! Empty databases for tests: always SQLite, and PostgreSQL if `CASEBOOK_TEST_POSTGRES` names a server.

use std::sync::atomic::{AtomicU32, Ordering};

use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;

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

    /// A schema of its own. Without a server this says so and gives `None`, but fails in CI.
    pub async fn postgres() -> Option<Self> {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let Ok(server) = std::env::var("CASEBOOK_TEST_POSTGRES") else {
            assert!(std::env::var("CI").as_deref() != Ok("true"), "CI must set CASEBOOK_TEST_POSTGRES");
            eprintln!("skipped on PostgreSQL: CASEBOOK_TEST_POSTGRES is not set");
            return None;
        };
        let name = format!("test_{}_{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        execute(&server, format!("DROP SCHEMA IF EXISTS {name} CASCADE; CREATE SCHEMA {name}")).await;
        let url = format!("{server}{}options=-csearch_path%3D{name}", if server.contains('?') { '&' } else { '?' });
        Some(Self { url, place: Place::Schema { server, name } })
    }

    pub async fn each() -> Vec<Self> {
        [Self::sqlite()].into_iter().chain(Self::postgres().await).collect()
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
