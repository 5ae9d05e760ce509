use casebook_api::jobs::SetupTask;
use casebook_model::{
    access::{Actor, Role},
    ids::FindingId,
    jobs::JobKind,
    proof::sources::{Proposal, ProposalState, SourceSearch},
};
use casebook_service::ProposalAnswer;
use serde_json::{Value, json};

use crate::world::{World, bug, from, refusal, with};

async fn about(world: &World, repo: &str, module: &str) -> FindingId {
    let finding =
        with(bug(module), json!({ "target": format!("{module}.{module}"), "script": format!("import {module}") }));
    world.upload(json!({ "version": 1, "repo": repo, "findings": [finding] })).await.finding_ids[0]
}

/// Does every search as a worker would who finds each module under the first name that it is given.
async fn search_all(world: &World, worker: &Actor) -> Vec<SourceSearch> {
    let mut searches = Vec::new();
    while let Some(job) = world.service.sources().lease_setup(worker).await.unwrap() {
        let SetupTask::Search(search) = job.task else { panic!("no check was asked for") };
        let guesses = search.wanted.iter().map(|it| {
            let source = it
                .standard()
                .map_or_else(|| json!({ "package": it.candidates[0] }), |name| json!({ "standard": name }));
            json!({ "module": it.module, "source": source, "requirements": it.requirements, "why": "It fits." })
        });
        let result = json!({ "secret": job.lease.secret, "outcome": { "found": Vec::from_iter(guesses) } });
        world.service.sources().finish_setup(worker, job.lease.job, from(result)).await.unwrap();
        searches.push(*search);
    }
    searches
}

async fn waiting(world: &World) -> Vec<Proposal> {
    let all = world.service.sources().list(&world.admin, None).await.unwrap().proposals;
    all.into_iter().filter(|it| it.state == ProposalState::Proposed).collect()
}

fn answer(proposals: &[Proposal], approve: bool) -> ProposalAnswer {
    ProposalAnswer { proposals: proposals.iter().map(|it| it.id).collect(), approve }
}

async fn recipe(world: &World, id: FindingId) -> Value {
    let recipe = world.service.proof().replay_order(&world.admin, id).await.unwrap().recipe;
    json!([recipe.package.or(recipe.git), recipe.requirements])
}

stories! {
    async fn nothing_guessed_is_replayed_until_an_admin_approves_it(world) {
        let (service, admin) = (&world.service, &world.admin);
        let (own, standard) = (about(world, "lib", "lib").await, about(world, "json", "json").await);
        let misfiled = about(world, "json", "lib").await;
        let (worker, reviewer) = (world.actor("w", Role::Worker, None).await, world.actor("r", Role::Reviewer, None).await);
        assert_eq!(service.sources().list(admin, None).await.unwrap().unsearched, ["json", "lib"]);
        let searches = search_all(world, &worker).await;
        let names: Vec<&String> = searches.iter().flat_map(|it| &it.wanted).flat_map(|it| &it.candidates).collect();
        assert_eq!(names, ["lib", "lib"]);
        assert!(search_all(world, &worker).await.is_empty());

        assert_eq!(service.proof().lease_replay(&worker).await.unwrap().unwrap().order.finding, standard);
        assert!(service.proof().lease_replay(&worker).await.unwrap().is_none());
        let proposals = waiting(world).await;
        assert_eq!(proposals.iter().map(|it| (it.repo.as_str(), it.is_main)).collect::<Vec<_>>(), [("json", false), ("lib", true)]);
        assert_eq!(refusal(service.sources().answer_proposals(&reviewer, &answer(&proposals, true)).await).0, 403);

        let request = answer(&proposals, true);
let sources = service.sources();
        let (a, b) = tokio::join!(sources.answer_proposals(admin, &request), sources.answer_proposals(admin, &request));
        assert_eq!(a.unwrap().proposals.len() + b.unwrap().proposals.len(), 2);
        assert_eq!(service.repos().settings(admin, "lib").await.unwrap().replay.package.as_deref(), Some("lib"));
        assert_eq!(service.repos().settings(admin, "json").await.unwrap().replay.package, None);
        for id in [own, misfiled] {
            assert_eq!(service.proof().lease_replay(&worker).await.unwrap().unwrap().order.finding, id);
            assert_eq!(recipe(world, id).await, json!(["lib", []]));
        }
    }

    async fn what_an_admin_typed_or_dismissed_outranks_a_guess(world) {
        let (service, admin) = (&world.service, &world.admin);
        let (typed, dismissed) = (about(world, "lib", "lib").await, about(world, "other", "other").await);
        search_all(world, admin).await;
        let stale = waiting(world).await;
        service.sources().set_recipe(admin, "lib", &from(json!({ "git": "https://git.invalid/private" }))).await.unwrap();
        assert!(service.sources().answer_proposals(admin, &answer(&stale[..1], true)).await.unwrap().proposals.is_empty());
        service.sources().answer_proposals(admin, &answer(&stale[1..], false)).await.unwrap();
        let misfiled = about(world, "other", "lib").await;
        search_all(world, admin).await;

        assert_eq!(waiting(world).await.iter().map(|it| it.guess.module.as_str()).collect::<Vec<_>>(), ["lib"]);
        assert_eq!(recipe(world, typed).await, json!(["https://git.invalid/private", []]));
        // One repo's readers must not get to run another's private code.
        assert_eq!([recipe(world, dismissed).await, recipe(world, misfiled).await], [json!([null, []]), json!([null, []])]);
        service.sources().set_recipe(admin, "lib", &from(json!({ "package": "lib-internal" }))).await.unwrap();
        let reviewer = world.actor("r", Role::Reviewer, None).await;
        assert_eq!(service.proof().replay_order(&reviewer, misfiled).await.unwrap().recipe.package, None);
        assert_eq!(recipe(world, misfiled).await, json!(["lib-internal", []]));

        for (module, name, requirements) in [("lib", "lib", json!([])), ("lib", "json", json!([])), ("json", "json", json!(["strangers-code"]))] {
            let forged = json!([{ "module": module, "source": { "standard": name }, "requirements": requirements, "why": "" }]);
            assert_eq!(refusal(service.sources().propose_sources(admin, "other", &from::<Vec<_>>(forged)).await).0, 422);
        }
    }

    async fn a_public_package_that_a_replay_lacked_is_proposed_and_costs_no_score(world) {
        let (id, service, admin) = (about(world, "lib", "lib").await, &world.service, &world.admin);
        service.sources().set_recipe(admin, "lib", &from(json!({ "package": "lib" }))).await.unwrap();
        let score = world.row(id).await.score;
        let blamed = json!({ "check": "script", "ending": "broken", "duration_ms": 1, "output": "" });
        service.proof().add_replay(admin, id, from(json!({ "before": { "version": "1", "attempts": [blamed] } }))).await.unwrap();
        for module in ["yaml", "yaml", "agents_own_helper"] {
            let attempt = json!({ "check": "script", "ending": "lacking", "lacks": module, "duration_ms": 1, "output": "" });
            let replay = service.proof().add_replay(admin, id, from(json!({ "before": { "version": "1", "attempts": [attempt] } }))).await.unwrap();
            assert_eq!(replay.assessment.why.contains("Install `PyYAML`"), module == "yaml");
        }
        assert_eq!((world.row(id).await.score, recipe(world, id).await), (score, json!(["lib", []])));
        service.sources().answer_proposals(admin, &answer(&waiting(world).await, true)).await.unwrap();
        assert_eq!(json!(service.proof().lease_replay(admin).await.unwrap().unwrap().order.recipe.requirements), json!(["pyyaml"]));
    }

    async fn a_setup_check_is_done_by_a_worker_and_is_outdated_by_new_settings(world) {
        let (_, service, admin) = (about(world, "lib", "lib").await, &world.service, &world.admin);
        assert!(service.replay_workers().worker_trouble().await.unwrap().unwrap().contains("--worker"));
        service.sources().request_repo_job(admin, "lib", JobKind::Setup).await.unwrap();
        let job = service.sources().lease_setup(admin).await.unwrap().unwrap();
        assert!(matches!(&job.task, SetupTask::Check(order) if order.claim.package().as_deref() == Some("lib")));
        assert_eq!(service.replay_workers().worker_trouble().await.unwrap(), None);
        let report = json!({ "steps": [{ "step": "fetch", "passed": false, "detail": "No source" }], "log": "All of it" });
        service.sources().finish_setup(admin, job.lease.job, from(json!({ "secret": job.lease.secret, "outcome": { "checked": report } }))).await.unwrap();

        service.sources().set_recipe(admin, "lib", &from(json!({ "package": "lib" }))).await.unwrap();
        let status = service.sources().setup_status(admin, "lib").await.unwrap();
        assert!(status.job.is_none() && status.check.unwrap().is_outdated);
        assert_eq!(service.sources().setup_log(admin, "lib").await.unwrap().bytes, b"All of it");
    }
}
