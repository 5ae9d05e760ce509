use std::sync::{Arc, Mutex};

use casebook_api::findings::FindingRow;
use casebook_model::{
    Time,
    access::{Actor, Role},
    findings::review::Stage,
    ids::FindingId,
    ingest::run::{Receipt, Upload},
    reports::figures::Figures,
};
use casebook_service::{Done, Result, Service, TokenRequest};
use casebook_store::scratch::Scratch;
use chrono::TimeDelta;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Makes a test of each story for each database.
macro_rules! stories {
    ($(async fn $name:ident($world:ident) $body:block)+) => {$(
        mod $name {
            use super::*;
            use casebook_store::scratch::Scratch;

            async fn story($world: &crate::world::World) $body

            #[tokio::test]
            async fn sqlite() {
                crate::world::World::tell(Scratch::sqlite(), story).await;
            }

            #[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn postgres() {
                crate::world::World::tell(Scratch::postgres().await, story).await;
            }
        }
    )+};
}

pub struct World {
    pub service: Service,
    pub admin: Actor,
    pub url: String,
    pub key_file: std::path::PathBuf,
    clock: Arc<Mutex<Time>>,
}

pub fn from<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

/// A finding about one function. Two with the same name are the same bug.
pub fn bug(function: &str) -> Value {
    json!({
        "title": format!("{function} drops the last item"),
        "target": format!("lib.{function}"),
        "summary": "The final element is missing from the result.",
        "failing_input": "items=[1]",
    })
}

/// `base`, with the fields of `more` put in.
pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(from::<serde_json::Map<_, _>>(more));
    base
}

pub fn run(id: &str, findings: impl IntoIterator<Item = Value>) -> Value {
    json!({ "version": 1, "repo": "lib", "id": id, "findings": Vec::from_iter(findings) })
}

pub fn refusal<T>(result: Result<T>) -> (u16, String) {
    result.err().map(|error| (error.status(), error.to_string())).expect("a refusal")
}

impl World {
    pub async fn tell(scratch: Scratch, story: impl AsyncFnOnce(&Self)) {
        let clock = Arc::new(Mutex::new("2026-06-01T00:00:00Z".parse().unwrap()));
        let hands = clock.clone();
        let folder = tempfile::tempdir().unwrap();
        let key_file = folder.path().join("casebook.key");
        let service = Service::open(&scratch.url).await.unwrap().with_clock(move || *hands.lock().unwrap());
        // No story may reach a real forge.
        let service = service.with_key_file(key_file.clone()).with_forge(Arc::new(crate::forge::Memory::default()));
        let world = Self { service, admin: Actor::operator(), url: scratch.url.clone(), key_file, clock };
        story(&world).await;
        world.service.close().await;
        scratch.remove().await;
    }

    pub fn wait(&self, time: TimeDelta) {
        *self.clock.lock().unwrap() += time;
    }

    pub async fn actor(&self, name: &str, role: Role, repo: Option<&str>) -> Actor {
        let request = TokenRequest { name: name.into(), role, repo: repo.map(Into::into) };
        self.service
            .access()
            .token_actor(&self.service.access().create_token(&self.admin, &request).await.unwrap().token)
            .await
            .unwrap()
    }

    pub async fn upload_as(&self, actor: &Actor, run: Value) -> Result<Receipt> {
        self.service.ingest().upload(actor, Upload::Run(from(run)), false).await
    }

    pub async fn upload(&self, run: Value) -> Receipt {
        self.upload_as(&self.admin, run).await.unwrap()
    }

    /// Uploads each finding in a run of its own.
    pub async fn report<const N: usize>(&self, findings: [Value; N]) -> [FindingId; N] {
        let mut ids = Vec::new();
        for finding in findings {
            let id = format!("run-{}", self.totals().await.runs);
            ids.extend(self.upload(run(&id, [finding])).await.finding_ids);
        }
        ids.try_into().unwrap()
    }

    pub async fn confirm(&self, actor: &Actor, id: FindingId) -> Result<Done> {
        self.service.review().give_verdict(actor, id, &from(json!({ "verdict": "confirmed" }))).await
    }

    pub async fn reject(&self, actor: &Actor, id: FindingId, reason: &str) -> Result<Done> {
        self.service.review().give_verdict(actor, id, &from(json!({ "verdict": "rejected", "reason": reason }))).await
    }

    pub async fn row(&self, id: FindingId) -> FindingRow {
        self.service.findings().detail(&self.admin, id).await.unwrap().row
    }

    pub async fn stage(&self, id: FindingId) -> Stage {
        self.row(id).await.stage
    }

    pub async fn search(&self, query: &str) -> Vec<FindingId> {
        self.service.findings().list_all(&self.admin, query, false).await.unwrap().iter().map(|row| row.id).collect()
    }

    pub async fn totals(&self) -> Figures {
        self.service.reports().report(&self.admin, &Default::default()).await.unwrap().totals.figures
    }
}
