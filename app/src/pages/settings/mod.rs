//! A repo's settings: one form for each section.

mod forge;
pub mod policy;
mod replay;
pub mod setup;
pub mod stop;

use casebook_api::repos::settings::{RepoSettings, Section};
use casebook_model::{
    ids::RepoId,
    ingest::ci::CiSettings,
    repo::Repo,
    upstream::{policy::Policy, proposed_settings::ProposedSettings},
};
use leptos::either::EitherOf4;
use serde::Deserialize;

use self::{forge::ForgeFields, policy::PolicyFields, replay::ReplayFields, setup::SetupPanel, stop::StopNotice};
use crate::prelude::*;

#[derive(Deserialize)]
struct Address {
    section: Option<Section>,
}

fn section(visit: &Visit) -> Result<Section, Failure> {
    Ok(visit.guest.query::<Address>()?.section.unwrap_or(Section::Replay))
}

pub async fn show(visit: Visit, Path(repo): Path<String>) -> Reply {
    let service = visit.service();
    let actor = &visit.actor;
    let section = section(&visit)?;
    let settings = service.repos().settings(actor, &repo).await?;
    let id = Repo::named(&repo, service.repos().list(actor).await?).map(|it| it.id);
    let status = service.sources().setup_status(actor, &repo).await?;
    let trouble = service.replay_workers().worker_trouble().await?;
    let is_going = status.job.is_some();
    let may_ask = actor.scope(Ability::Review).covers(id);
    let name = repo.clone();
    let check = move || view! { <SetupPanel repo=name status trouble may_ask /> };
    if visit.guest.wants_live_part {
        return Ok(visit.fragment(check));
    }
    let proposed = service.upstream().proposed_settings(actor, &repo).await?;

    Ok(visit.page(&format!("Settings of {repo}"), || {
        view! {
            <SettingsHeading repo=repo.clone() current=section.label() />
            {(section == Section::Replay).then(|| match is_going {
                true => Either::Left(view! { <LivePart>{check()}</LivePart> }),
                false => Either::Right(check()),
            })}
            <SectionForm repo id section settings proposed />
        }
    }))
}

pub async fn save(visit: Visit, Path(repo): Path<String>, form: Typed) -> Handled {
    let service = visit.service();
    let actor = &visit.actor;
    let section = section(&visit)?;
    let saved = match section {
        Section::Replay => service.sources().set_recipe(actor, &repo, &replay::read(&form)?).await?,
        Section::Policy => service.repos().set_policy(actor, &repo, &policy::read(&form)?).await?,
        Section::Forge => service.upstream().set_forge(actor, &repo, forge::read(&form)?).await?,
        Section::Ci => {
            service
                .repos()
                .set_ci(actor, &repo, &CiSettings { default_branch: form.get("default_branch").into() })
                .await?
        }
    };
    Ok(Outcome::show(
        to::section(&repo, section),
        Receipt::Notice([&["Saved.".into()], &saved.warnings[..]].concat().join(" ")),
    ))
}

pub const MANAGE_TAB: &str = "Rename, merge, delete";

#[component]
pub fn SettingsHeading(repo: String, current: &'static str) -> impl IntoView {
    let manage = viewer().can_everywhere(Ability::Manage).then(|| (MANAGE_TAB, to::manage(&repo)));
    let tabs = Section::ALL.iter().map(|it| (it.label(), to::section(&repo, *it))).chain(manage).collect();
    view! { <h1>"Settings of "<RepoLink name=&repo /></h1><Tabs name="Settings" tabs current /> }
}

#[component]
fn SectionForm(
    repo: String,
    id: Option<RepoId>,
    section: Section,
    settings: RepoSettings,
    proposed: ProposedSettings,
) -> impl IntoView {
    let proposal = match section {
        Section::Replay | Section::Ci => None,
        Section::Policy => proposed.source_url.is_some().then_some("The link to the project's rules"),
        Section::Forge => proposed.forge.is_some().then_some("The forge"),
    };
    let policy =
        Policy { source_url: proposed.source_url.or(settings.policy.source_url.clone()), ..settings.policy.clone() };
    let forge = proposed.forge.unwrap_or(settings.forge.clone());
    let (values, ability, scope, reach) = match section {
        Section::Replay => (Typed::of(&settings.replay), Ability::Manage, id, ""),
        Section::Policy => (Typed::of(&policy), Ability::Decide, id, ""),
        Section::Forge => (Typed::of(&forge), Ability::Manage, None, " for all repos"),
        Section::Ci => (Typed::of(&settings.ci), Ability::Manage, id, ""),
    };
    let may_save = viewer().actor.as_ref().is_some_and(|it| it.scope(ability).covers(scope));
    let action = to::section(&repo, section);
    let seen = vec![settings.version(section)];
    let stop = match (section, settings.stop) {
        (Section::Policy, Some(stop)) => Some(view! { <StopNotice repo=repo.clone() stop may_lift=may_save /> }),
        _ => None,
    };
    view! {
        {stop}
        <Notice text=(!may_save).then(|| format!("Changing these needs {}{reach}.", ability.holders())) />
        <Notice text=proposal.map(|what| format!("{what} below is proposed from the repo's own files, and is not saved yet.")) />
        <Form action layout=Layout::Fields values seen is_locked=!may_save>
            {match section {
                Section::Replay => EitherOf4::A(ReplayFields()),
                Section::Policy => EitherOf4::B(PolicyFields()),
                Section::Forge => EitherOf4::C(view! { <ForgeFields repo saved=forge /> }),
                Section::Ci => EitherOf4::D(view! { <Field label="Default branch" name="default_branch" hint="A failing test counts as fixed only when it passes on this branch." required=true /> }),
            }}
            {may_save.then(|| view! { <div class="actions"><button class="primary">"Save"</button></div> })}
        </Form>
    }
}
