//! A merge of two repos gives what importing everything into one gives, and keeps what people did.

use std::path::PathBuf;

use casebook_model::{
    access::{Ability, Role},
    findings::property::Status,
};
use casebook_service::Removal;
use proptest::{
    collection::vec,
    sample::subsequence,
    strategy::{Strategy, ValueTree},
    test_runner::TestRunner,
};
use serde_json::{Value, json};

use crate::{
    ordinary::ordinary,
    ordinary_2::file,
    removal::{delete, merge, paid},
    world::{World, from},
};

const PASSWORD: &str = "correct horse battery";

/// Test logs, a report, and transcripts that resume or repeat each other.
pub fn files() -> Vec<PathBuf> {
    let logs = ["nextest-status/leak.txt", "new-looks-known/1-main.txt", "python-error-title/chained.txt"];
    let others = ["markdown-fields/bugs.md", "claude-resumed/1-first.json", "claude-resumed/2-resumed.json"];
    let forks = ["codex-fork/with-records/parent.jsonl", "codex-fork/with-records/fork.jsonl"];
    logs.into_iter().chain(others).map(file).chain(forks.map(ordinary)).collect()
}

pub async fn sums(world: &World, repo: &str) -> Value {
    let it = world.service.reports().overview(&world.admin, Some(repo)).await.unwrap().totals;
    json!({ "findings": it.findings, "groups": it.groups, "tokens": it.tokens, "cost": it.cost_usd, "cases": it.cases })
}

async fn set_status(world: &World, repo: &str, status: Status) {
    let id = world.service.ingest().properties(&world.admin, Some(repo)).await.unwrap()[0].id;
    world.service.ingest().change_property(&world.admin, id, from(json!({ "status": status }))).await.unwrap();
}

async fn status(world: &World, repo: &str) -> Status {
    world.service.ingest().properties(&world.admin, Some(repo)).await.unwrap()[0].status
}

stories! {
    async fn a_merge_gives_the_sums_of_importing_everything_into_one_repo(world) {
        world.load_ordinary_prices().await;
        let (imports, mut runner) = (vec(subsequence(files(), 1..5), 1..3), TestRunner::deterministic());
        for case in 0..30 {
            let [theirs, ours] = [(); 2].map(|()| imports.new_tree(&mut runner).unwrap().current());
            let [into, from, one] = ["into", "from", "one"].map(|name| format!("{name}{case}"));
            for (repo, imports) in [(&into, &theirs), (&from, &ours), (&one, &theirs), (&one, &ours)] {
                for paths in imports {
                    assert_eq!(world.import(repo, paths).await.skipped, []);
                }
            }
            world.mend(merge(&from, &into)).await;
            let expected = sums(world, &one).await;
            assert_eq!(sums(world, &into).await, expected, "case {case}: {theirs:#?} and {ours:#?}");
            for paths in theirs.iter().chain(&ours) {
                world.import(&into, paths).await;
            }
            assert_eq!(sums(world, &into).await, expected, "case {case}, imported again: {theirs:#?} and {ours:#?}");
        }
    }

    async fn a_persons_status_is_kept_or_else_named_as_lost(world) {
        let mut described = paid("lib", "a", &[], 1.0);
        described["inventory"] = json!({ "properties": [{ "name": "p", "status": "risky" }] });
        world.upload(described).await;
        for (repo, status) in [("second", Status::Quarantined), ("third", Status::Dropped)] {
            world.upload(paid(repo, repo, &[], 1.0)).await;
            set_status(world, repo, status).await;
        }
        assert_eq!(world.mend(merge("second", "lib")).await.property_statuses, [""; 0]);
        assert_eq!(world.mend(merge("third", "lib")).await.property_statuses, ["p: dropped, which is replaced by quarantined"]);
        assert_eq!(status(world, "lib").await, Status::Quarantined);
        assert_eq!(world.mend(delete("lib")).await.property_statuses, ["p: quarantined"]);

        let import = world.upload(paid("new", "a", &[], 1.0)).await.import.unwrap();
        set_status(world, "new", Status::Dropped).await;
        world.mend(Removal::UndoImport(import)).await;
        assert_eq!(status(world, "new").await, Status::Dropped);
    }

    async fn a_merge_demotes_no_member_and_hides_no_audit(world) {
        let (service, admin) = (&world.service, &world.admin);
        let id = world.upload(paid("lbi", "a", &["head"], 1.0)).await.finding_ids[0];
        world.upload(paid("lib", "b", &["tail"], 1.0)).await;
        service.reports().start_audit(admin, from(json!({ "filter": { "repo": "lbi" }, "size": 1 }))).await.unwrap();
        world.confirm(admin, id).await.unwrap();
        service.access().join(&service.access().setup_secret().await.unwrap().unwrap(), "owner", PASSWORD).await.unwrap();
        let invitation = service.access().invite(admin, &from(json!({ "role": Role::Viewer, "repo": "lib" }))).await.unwrap();
        let session = service.access().join(invitation.path.rsplit('/').next().unwrap(), "member", PASSWORD).await.unwrap();
        service.access().set_role(admin, "member", &from(json!({ "role": Role::Maintainer, "repo": "lbi" }))).await.unwrap();

        world.mend(merge("lbi", "lib")).await;
        let member = service.access().session_actor(&session).await.unwrap().unwrap();
        assert!(member.can(Ability::Decide, service.repos().list(admin).await.unwrap()[0].id));
        let report = service.reports().report(admin, &from(json!({ "repo": "lib" }))).await.unwrap();
        // It was drawn from one half of the repo, so it is shown, and does not speak for the whole.
        assert_eq!((report.audits.len(), report.audit_of(&report.filter)), (1, None));
    }
}
