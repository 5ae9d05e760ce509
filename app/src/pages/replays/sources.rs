//! Proposals of where repos' code is, for an admin to approve.

use casebook_api::{repos::settings::Section, versions};
use casebook_model::{
    ids::ProposalId,
    jobs::{Job, JobKind, JobState},
    proof::{
        code_source::CodeSource,
        sources::{Proposal, ProposalState},
    },
};
use casebook_service::{ProposalAnswer, Sources};
use serde::Deserialize;

use super::Heading;
use crate::prelude::*;

#[derive(Deserialize)]
struct Address {
    /// The last proposal on the page whose news is asked for.
    since: Option<i64>,
    approved: Option<i64>,
}

pub async fn show(visit: Visit) -> Reply {
    let service = visit.service();
    let actor = &visit.actor;
    let Address { since, approved } = visit.guest.query()?;
    let sources = Arc::new(service.sources().list(actor, None).await?);
    let trouble = service.replay_workers().worker_trouble().await?;
    if visit.guest.wants_live_part
        && let Some(since) = since
    {
        return Ok(visit.fragment(|| view! { <News sources trouble since /> }));
    }
    let repos = service.repos().list(actor).await?;
    let managed = repos.into_iter().filter(|it| actor.can(Ability::Manage, it.id)).map(|it| it.name).collect();
    Ok(visit.page("Sources", || view! { <SourcesPage sources trouble managed approved /> }))
}

pub async fn answer(visit: Visit, form: Typed) -> Handled {
    let service = visit.service();
    let actor = &visit.actor;
    let approved = match form.get("do") {
        "search" => service.sources().request_repo_job(actor, form.get("repo"), JobKind::Sources).await.map(|()| 0)?,
        verb @ ("approve" | "dismiss") => {
            let answer = ProposalAnswer { proposals: form.ids("proposal", ProposalId)?, approve: verb == "approve" };
            let answered = service.sources().answer_proposals(actor, &answer).await?.proposals;
            answered.iter().filter(|it| it.state == ProposalState::Approved).count()
        }
        _ => return Err(Failure::invalid("the form names no action")),
    };
    Ok(Outcome::go(to::sources().with_some("approved", (approved > 0).then_some(approved))))
}

fn proposals_at(sources: &Sources, state: ProposalState) -> Vec<Proposal> {
    sources.proposals.iter().filter(|it| it.state == state).cloned().collect()
}

/// `managed` are the repos whose proposals the viewer can answer, and `approved` is how many they just did.
#[component]
fn SourcesPage(
    sources: Arc<Sources>,
    trouble: Option<String>,
    managed: Vec<String>,
    approved: Option<i64>,
) -> impl IntoView {
    let waiting = proposals_at(&sources, ProposalState::Proposed);
    let since = sources.proposals.iter().map(|it| it.id.0).max();
    let is_settled = waiting.is_empty() && sources.unsearched.is_empty() && sources.searches.is_empty();
    let folded = |name: &'static str, state: ProposalState| {
        let rows = Some(proposals_at(&sources, state)).filter(|it| !it.is_empty())?;
        Some(view! { <Fold title=format!("{name} ({})", rows.len())><Proposals name rows /></Fold> })
    };
    let since = since.unwrap_or_default();
    let news = view! { <News sources=sources.clone() trouble since /> };
    view! {
        <Heading current="Sources" />
        {approved.map(|count| view! {
            <div class="notice" role="status">
                <p>{format!("Approved {}. Workers replay the best findings first.", counted(count, "source"))}</p>
                <Link look="button" to=to::replays() text="Watch the replays" />
            </div>
        })}
        <LivePart address=to::sources().with("since", since)>{news}</LivePart>
        {is_settled.then(|| view! {
            <EmptyState title="No source waits for approval"><a href=to::replays()>"See how far replay has come"</a></EmptyState>
        })}
        {(!waiting.is_empty()).then(|| view! { <Waiting rows=waiting managed /> })}
        <Unfound sources=sources.clone() />
        {folded("Approved for one module", ProposalState::Approved)}
        {folded("Dismissed", ProposalState::Dismissed)}
    }
}

/// The list itself stays as it is, so that a click approves what was read.
#[component]
fn News(sources: Arc<Sources>, trouble: Option<String>, since: i64) -> impl IntoView {
    let looking = (sources.unsearched.len() + sources.searches.iter().filter(|job| job.error.is_none()).count()) as i64;
    let fresh = sources.proposals.iter().filter(|it| it.id.0 > since).count() as i64;
    let words = [
        (looking > 0).then(|| format!("The code of {} has yet to be looked for.", counted(looking, "repo"))),
        (fresh > 0).then(|| format!("{} since this page was loaded.", counted(fresh, "new result"))),
    ];
    let words = words.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let reload = (fresh > 0).then(|| view! { <Link look="button" to=to::sources() text="Show them" /> });
    view! {
        <Notice tone=Tone::Warn text=trouble />
        {(!words.is_empty()).then(|| view! { <div class="notice" role="status"><p>{words}</p>{reload}</div> })}
    }
}

#[component]
fn ProposalsForm(#[prop(into)] name: String, about: Vec<Proposal>, children: Children) -> impl IntoView {
    let hidden = about.iter().map(|it| ("proposal", it.id.to_string())).collect();
    let seen = about.iter().map(|it| versions::proposal(it.id, it.state)).collect();
    view! { <Form action=to::sources() name layout=Layout::Row hidden seen>{children()}</Form> }
}

#[component]
fn Waiting(rows: Vec<Proposal>, managed: Vec<String>) -> impl IntoView {
    let about: Vec<Proposal> = rows.iter().filter(|it| managed.contains(&it.repo)).cloned().collect();
    let label = format!("Approve all {}", about.len());
    let all = (about.len() > 1).then(|| view! {
        <ProposalsForm name="all" about><button class="primary" name="do" value="approve">{label}</button></ProposalsForm>
    });
    view! {
        <section>
            <div class="heading"><h2>"Waiting for an admin"</h2>{all}</div>
            <p class="muted">"Each source is a guess at where a repo's code is, made from the repo's name and its reports. None of this code has been run. Approving one lets workers install and run that package, in their sandbox."</p>
            <Proposals name="Proposals" rows />
        </section>
    }
}

#[component]
fn SettingsLink(#[prop(into)] repo: String) -> impl IntoView {
    view! { <Link to=to::section(&repo, Section::Replay) text=repo /> }
}

#[component]
fn LookAgain(#[prop(into)] repo: String) -> impl IntoView {
    let name = format!("Look again for {repo}");
    viewer().can_somewhere(Ability::Review).then(|| {
        view! {
            <Form action=to::sources() layout=Layout::Row hidden=vec![("repo", repo)]>
                <button class="quiet" name="do" value="search" aria-label=name>"Look again"</button>
            </Form>
        }
    })
}

#[component]
fn ProposedSource(it: Proposal) -> impl IntoView {
    let guess = it.guess;
    let source = match &guess.source {
        Some(CodeSource::Package(name)) => Either::Left(view! { <b>{name.clone()}</b> }),
        other => Either::Right(other.as_ref().map(CodeSource::describe)),
    };
    let more = (!guess.requirements.is_empty()).then(|| {
        format!("{} {}", if guess.source.is_some() { " with" } else { "Also" }, guess.requirements.join(", "))
    });
    let part = (!it.is_main && !guess.module.is_empty()).then(|| format!(" For findings about `{}`.", guess.module));
    view! {
        <p>{source}{more}{guess.builds.then(|| view! { " "<span class="caution">"No prebuilt wheel: installing this package runs its build code"</span> })}</p>
        <p class="muted small"><Spans text=guess.why + &part.unwrap_or_default() /></p>
    }
}

#[component]
fn Proposals(name: &'static str, rows: Vec<Proposal>) -> impl IntoView {
    let may_answer = viewer().can_somewhere(Ability::Manage);
    let actions =
        |it: &Proposal| {
            let answers = [
                (ProposalState::Approved, "approve", "Approve", ""),
                (ProposalState::Dismissed, "dismiss", "Dismiss", "quiet"),
            ];
            let buttons = answers.map(|(state, verb, label, look)| {
                let name = format!("{label} {} for {}", it.guess.describe(), it.repo);
                (it.state != state)
                    .then(|| view! { <button class=look name="do" value=verb aria-label=name>{label}</button> })
            });
            match it.state {
            ProposalState::NotFound => Either::Left(view! { <LookAgain repo=&it.repo /> }),
            _ => Either::Right(may_answer.then(|| view! {
                <ProposalsForm name=format!("proposal{}", it.id) about=vec![it.clone()]>{buttons}</ProposalsForm>
            })),
        }
        };
    let columns = Columns::of(&rows)
        .plain("Repo", |it| view! { <SettingsLink repo=&it.repo /> })
        .plain("Source", |it| view! { <ProposedSource it=it.clone() /> })
        .count("Findings", |it| Some(it.findings))
        .plain("Action", actions);
    (!rows.is_empty()).then(|| view! { <div class="proposals"><Table name columns /></div> })
}

#[component]
fn Unfound(sources: Arc<Sources>) -> impl IntoView {
    let failure = |job: &Job| {
        let retry = if job.state == JobState::Failed { "" } else { " It will be tried again." };
        let text = format!(": {}{retry}", sentence(job.error.as_deref()?));
        Some(
            view! { <div class="notice warn"><p><SettingsLink repo=&job.repo /><Spans text /></p><LookAgain repo=&job.repo /></div> },
        )
    };
    let failures: Vec<_> = sources.searches.iter().filter_map(failure).collect();
    let unknown: Vec<_> = sources.unknown.iter().map(|repo| view! { " "<SettingsLink repo /> }).collect();
    let rows = proposals_at(&sources, ProposalState::NotFound);
    (!rows.is_empty() || !failures.is_empty() || !unknown.is_empty()).then(|| view! {
        <section>
            <h2>"Not found"</h2>
            <p class="muted">"Give a git URL or a package in the repo's settings."</p>
            {failures}
            <Proposals name="Not found" rows />
            {(!unknown.is_empty()).then(|| view! { <p>"The reports of these repos name no Python module to look for:"{unknown}</p> })}
        </section>
    })
}
