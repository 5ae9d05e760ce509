//! Renaming, merging and deleting repos, and undoing imports.

use casebook_api::repos::removal::Consequences;
use casebook_model::{access::Role, findings::review::Stage, jobs::JobKind};
use casebook_service::Removal;
use serde_json::{Value, json};

use crate::{
    formats::{backup_of, populate},
    world::{World, bug, from, refusal, run, with},
};

pub fn paid(repo: &str, id: &str, functions: &[&str], dollars: f64) -> Value {
    let more = json!({ "repo": repo, "spend": [{ "cost_usd": dollars }], "properties": [{ "name": "p", "outcome": "passed", "cases": { "passed": 10 } }] });
    with(run(id, functions.iter().map(|it| bug(it))), more)
}

pub fn delete(repo: &str) -> Removal {
    Removal::Delete { repo: repo.into() }
}

pub fn merge(repo: &str, into: &str) -> Removal {
    Removal::Merge { repo: repo.into(), into: into.into() }
}

impl World {
    /// Also checks that the running sums are then those of the rows.
    pub async fn mend(&self, removal: Removal) -> Consequences {
        let shown = self.service.repos().consequences(&self.admin, &removal).await.unwrap();
        assert_eq!(self.service.repos().remove(&self.admin, &removal, &shown.version).await.unwrap(), shown);
        assert_eq!(self.service.reports().overview(&self.admin, None).await.unwrap().totals, self.totals().await);
        shown
    }

    /// Runs, findings, groups and dollars.
    async fn sums(&self) -> [i64; 4] {
        let it = self.totals().await;
        [it.runs, it.findings, it.groups, it.cost_usd.unwrap_or_default().dollars() as i64]
    }

    pub async fn repo_names(&self) -> Vec<String> {
        self.service.repos().list(&self.admin).await.unwrap().into_iter().map(|it| it.name).collect()
    }
}

stories! {
    async fn a_renamed_repo_still_answers_to_its_old_name(world) {
        let (service, admin) = (&world.service, &world.admin);
        let ids = world.upload(paid("lib", "a", &["head"], 1.0)).await.finding_ids;
        world.upload(paid("other", "a", &[], 1.0)).await;
        service.reports().start_audit(admin, from(json!({ "filter": { "repo": "lib" }, "size": 1 }))).await.unwrap();
        let (worker, owner) = (world.actor("ci", Role::Worker, Some("lib")).await, world.actor("owner", Role::Admin, Some("lib")).await);
        assert_eq!(refusal(service.repos().rename_repo(&owner, "lib", "mine").await).0, 403);
        assert!(refusal(service.repos().rename_repo(admin, "lib", "Other").await).1.contains("merge into it"));
        for name in ["library", "lib", "Library"] {
            service.repos().rename_repo(admin, "lib", name).await.unwrap();
            assert_eq!(world.upload_as(&worker, paid("lib", "a", &["head"], 1.0)).await.unwrap().runs.unchanged, 1);
            assert_eq!((world.repo_names().await, world.search("repo:lib").await), (vec![name.into(), "other".into()], ids.clone()));
            assert_eq!(service.reports().report(admin, &from(json!({ "repo": "lib" }))).await.unwrap().audits.len(), 1);
        }
    }

    async fn a_deletion_names_each_verdict_and_is_refused_if_there_is_one_more(world) {
        let (service, admin) = (&world.service, &world.admin);
        let ids = world.upload(paid("lib", "a", &["head", "tail", "gone"], 5.0)).await.finding_ids;
        let theirs = world.upload(paid("other", "b", &["come", "stay"], 2.0)).await.finding_ids;
        world.confirm(admin, ids[2]).await.unwrap();
        let moved = service.review().move_to_repo(admin, ids[2], "other").await.unwrap();
        service.review().move_to_repo(admin, theirs[0], "lib").await.unwrap();
        let early = service.repos().consequences(admin, &delete("lib")).await.unwrap();
        world.reject(&world.actor("bo", Role::Reviewer, Some("lib")).await, ids[0], "unreachable").await.unwrap();
        assert_eq!(refusal(service.repos().remove(admin, &delete("lib"), &early.version).await).0, 409);

        let shown = world.mend(delete("lib")).await;
        assert_eq!((shown.runs, shown.findings, shown.cost_usd.unwrap().dollars()), (1, 3, 5.0));
        assert!(shown.work.iter().any(|it| it.finding == ids[0] && it.by == "bo (token)" && it.what.starts_with("rejected")));
        assert_eq!((world.sums().await, world.repo_names().await), ([1, 2, 2, 2], vec!["other".into()]));
        let kept = service.findings().detail(admin, ids[2]).await.unwrap();
        assert_eq!((kept.row.stage, kept.row.run, kept.history.len()), (Stage::Confirmed, None, 3));
        assert_eq!(service.ingest().runs(admin, &Default::default(), None).await.unwrap().runs[0].figures.findings, 1);
        assert_eq!(refusal(service.review().undo(admin, moved.action.unwrap()).await).0, 409);
    }

    async fn a_merge_counts_once_what_both_had_and_keeps_every_verdict(world) {
        let ours = world.upload(paid("lib", "both", &["head", "tail", "middle"], 5.0)).await.finding_ids;
        let theirs = world.upload(paid("lbi", "both", &["head", "tail", "middle"], 5.0)).await.finding_ids;
        let later = world.upload(paid("lbi", "own", &["head", "fresh"], 2.0)).await.finding_ids;
        for id in [theirs[0], theirs[1], ours[1]] {
            world.confirm(&world.admin, id).await.unwrap();
        }
        let request = from(json!({ "name": "ci", "role": "worker", "repo": "lbi" }));
        let token = world.service.access().create_token(&world.admin, &request).await.unwrap().token;
        let shown = world.mend(merge("lbi", "lib")).await;
        assert_eq!((shown.runs, shown.findings, shown.work.len()), (1, 2, 0));
        assert_eq!((world.sums().await, world.repo_names().await), ([2, 6, 4, 7], vec!["lib".into()]));
        for id in [theirs[0], theirs[1], ours[1], later[0]] {
            assert_eq!(world.stage(id).await, Stage::Confirmed);
        }
        let properties = world.service.ingest().properties(&world.admin, None).await.unwrap();
        assert_eq!(Vec::from_iter(properties.iter().map(|it| it.cases.passed)), [Some(20)]);
        let worker = world.service.access().token_actor(&token).await.unwrap();
        for again in [paid("lbi", "both", &["head", "tail", "middle"], 5.0), paid("lib", "own", &["head", "fresh"], 2.0)] {
            assert_eq!(world.upload_as(&worker, again).await.unwrap().import, None);
        }
        assert_eq!(world.row(world.upload(paid("lib", "third", &["fresh"], 1.0)).await.finding_ids[0]).await.group_size, 2);
    }

    async fn a_merge_keeps_what_only_one_copy_knew(world) {
        let (service, admin) = (&world.service, &world.admin);
        let judged = with(bug("head"), json!({ "verdict": { "verdict": "confirmed" } }));
        let fuller = with(paid("lbi", "both", &[], 5.0), json!({ "campaign": "spring", "findings": [judged, bug("tail"), bug("middle")] }));
        let stray = world.upload(fuller).await;
        let good = world.upload(run("both", ["head", "tail", "middle"].map(bug))).await;
        service.proof().add_replay(admin, stray.finding_ids[1], crate::proofs::proof()).await.unwrap();
        service.reports().start_audit(admin, from(json!({ "filter": { "repo": "lbi" }, "size": 3 }))).await.unwrap();
        world.upload(paid("lbi", "nightly", &["x"], 1.0)).await;
        world.upload(paid("lib", "nightly", &["y"], 2.0)).await;

        world.mend(merge("lbi", "lib")).await;
        let report = service.reports().report(admin, &Default::default()).await.unwrap();
        assert_eq!((world.sums().await, report.totals.figures.valid, world.search("is:proved").await.len()), ([3, 5, 5, 8], 1, 1));
        assert_eq!((report.audits[0].size, report.audits[0].reviewed, world.search("campaign:spring").await.len()), (3, 1, 3));
        assert_eq!(report.totals.figures.cases.passed, Some(30));
        assert_eq!(world.mend(Removal::UndoImport(stray.import.unwrap())).await.findings, 0);
        assert_eq!(world.mend(Removal::UndoImport(good.import.unwrap())).await.findings, 3);
    }

    async fn undoing_an_import_leaves_what_others_brought(world) {
        let first = world.upload(paid("lib", "a", &["head"], 5.0)).await;
        let mut rest = Vec::new();
        for id in ["b", "c"] {
            rest.extend(world.upload(paid("lib", id, &["head"], 1.0)).await.finding_ids);
        }
        world.confirm(&world.admin, first.finding_ids[0]).await.unwrap();
        let stray = world.upload(paid("typo", "a", &["x"], 3.0)).await.import.unwrap();
        let owner = world.actor("owner", Role::Admin, Some("lib")).await;
        assert_eq!(world.service.repos().imports(&owner, None).await.unwrap().imports.len(), 3);
        assert_eq!(refusal(world.service.repos().consequences(&owner, &Removal::UndoImport(stray)).await).0, 404);
        world.mend(Removal::UndoImport(stray)).await;
        assert_eq!(world.repo_names().await, ["lib"]);

        assert_eq!(world.mend(Removal::UndoImport(first.import.unwrap())).await.work[0].what, "confirmed");
        assert_eq!((world.sums().await, world.stage(rest[0]).await), ([2, 2, 1, 2], Stage::Unreviewed));
        let again = world.upload(paid("lib", "a", &["head"], 5.0)).await;
        assert_eq!((again.runs.new, world.sums().await), (1, [3, 3, 1, 7]));
    }

    async fn a_group_that_loses_its_exemplars_is_still_joined(world) {
        let twins = (0..5).map(|id| with(bug("head"), json!({ "id": id.to_string() })));
        let first = world.upload(run("five", twins)).await.import.unwrap();
        world.report([bug("head")]).await;
        world.mend(Removal::UndoImport(first)).await;
        assert_eq!(world.row(world.upload(run("later", [bug("head")])).await.finding_ids[0]).await.group_size, 2);
    }

    async fn the_sample_stays_if_a_verdict_on_it_was_not_shown(world) {
        let (repos, admin) = (world.service.repos(), &world.admin);
        world.service.ingest().load_sample(admin).await.unwrap();
        let shown = repos.consequences(admin, &Removal::Sample).await.unwrap();
        assert_eq!((shown.findings, shown.work.len()), (world.totals().await.findings, 0));
        world.confirm(admin, world.search("").await[0]).await.unwrap();
        assert_eq!(refusal(repos.remove(admin, &Removal::Sample, &shown.version).await).0, 409);
        assert_eq!((world.mend(Removal::Sample).await.work.len(), world.totals().await.findings), (1, 0));
    }

    async fn a_merge_of_a_repo_that_uses_every_feature_loses_no_row_and_a_deletion_leaves_none(world) {
        populate(world).await;
        world.mend(Removal::Sample).await;
        world.upload(paid("heir", "z", &[], 1.0)).await;
        let rows = async || {
            let backup = String::from_utf8(backup_of(&world.url).await).unwrap();
            let tables = backup.split(r#"{"table":{"name":""#).skip(1).map(|it| (it.split('"').next().unwrap().to_owned(), it.matches("\n[").count()));
            std::collections::BTreeMap::from_iter(tables)
        };
        let jobs = async || Vec::from_iter(world.service.jobs().list(&world.admin, None).await.unwrap().iter().filter(|it| it.kind != JobKind::Survey).map(|it| it.id));
        let (before, sums, queued) = (rows().await, world.sums().await, jobs().await);
        world.mend(merge("lib", "heir")).await;
        let shrunk = Vec::from_iter(rows().await.into_iter().filter(|(table, count)| *count < before[table]).map(|it| it.0));
        // Each of these is worked out anew.
        let derived = ["cluster_keys", "finding_groups", "jobs", "repo_setups", "repos", "run_tallies", "source_proposals", "stage_tallies"];
        assert!(shrunk.iter().all(|it| derived.contains(&it.as_str())), "{shrunk:?}");
        assert_eq!((world.sums().await, jobs().await), (sums, queued));

        for repo in world.repo_names().await {
            world.mend(delete(&repo)).await;
        }
        let left = rows().await;
        for table in ["blobs", "findings", "runs", "cluster_keys", "jobs", "audits", "properties", "former_names", "run_marks"] {
            // The one job left is that of a mail.
            assert_eq!(left[table], usize::from(table == "jobs"), "{table}");
        }
    }
}
