//! The property inventory.

pub mod one;

use std::collections::BTreeMap;

use casebook_api::ingest::PropertyRow;
use casebook_model::{findings::property::Assurance, ids::PropertyId, ingest::source::Source};
use casebook_service::PropertyPage;
use serde::Deserialize;

use super::{download::attachment, runs::with_cases};
use crate::prelude::*;

const PAGE: usize = 500;

#[derive(Deserialize)]
struct Address {
    after: Option<PropertyId>,
    /// Lists the plain tests instead.
    #[serde(default)]
    plain: bool,
}

pub fn assurance_label(it: Assurance) -> Label {
    Label::stage(it.word(), it.label())
}

pub async fn list(visit: Visit) -> Reply {
    let repo = visit.guest.here.get("repo").map(str::to_owned);
    let Address { after, plain } = visit.guest.query()?;
    let service = visit.service();
    let has = async |plain: bool| {
        service
            .ingest()
            .property_page(&visit.actor, repo.as_deref(), Some(plain), None, 1)
            .await
            .map(|it| !it.rows.is_empty())
    };
    let has_properties = has(false).await?;
    let has_plain = has(true).await?;
    let plain = has_plain && (plain || !has_properties);
    let PropertyPage { rows, next } =
        service.ingest().property_page(&visit.actor, repo.as_deref(), Some(plain), after, PAGE).await?;
    let of_repo = to::properties().with_some("repo", repo.as_ref());
    let (words, other) = match plain {
        true => (
            "Nothing shows that these tests generate inputs. A property test is listed here too, until its tool prints a count of test cases.",
            has_properties.then_some((of_repo, "See the properties")),
        ),
        false => (
            "Plain tests, which generate no inputs, are listed separately.",
            Some((of_repo.with("plain", true), "See the plain tests")),
        ),
    };
    let part = after.or(next).map(|_| {
        format!(
            "This page has {}, by repo and name. Counts and sorting cover only these.",
            counted(rows.len() as i64, "property")
        )
    });
    let next = next.map(|id| visit.guest.here.clone().with("after", id));
    let noun = if plain { "Plain tests" } else { "Properties" };
    let title = repo.as_ref().map_or(noun.into(), |repo| format!("{noun} of {repo}"));
    let has_exportable = rows.iter().any(|row| row.name.contains("::prop_"));
    let exported = if has_exportable { repo.clone() } else { None };
    Ok(visit.page(&title, || {
        view! {
            <h1>{title.clone()}</h1>
            {has_plain.then(|| view! { <p class="muted">{words}" "{other.map(|(to, text)| view! { <Link to text /> })}</p> })}
            {part.map(|text| view! { <p class="muted">{text}</p> })}
            <section><Inventory rows with_repo=repo.is_none() /></section>
            {next.map(|to| view! { <p><Link to text="More properties" /></p> })}
            {exported.map(|repo| view! { <PropcheckExport repo /> })}
        }
    }))
}

pub async fn export(visit: Visit, files: Files, form: Typed) -> Reply {
    let store =
        visit.service().ingest().export_to_propcheck(&visit.actor, form.get("repo"), &files.only_file().await?).await?;
    Ok(attachment(Source { name: "properties.json".into(), bytes: store.into_bytes() }))
}

/// Counts by assurance, and a warning where passes give none.
#[component]
pub fn Assurances(all: Vec<Assurance>) -> impl IntoView {
    let mut counts: BTreeMap<Assurance, i64> = BTreeMap::new();
    all.into_iter().for_each(|it| *counts.entry(it).or_default() += 1);
    let hollow = [Assurance::Vacuous, Assurance::Tautological, Assurance::Blind, Assurance::Uncalibrated];
    let hollow: i64 = hollow.iter().filter_map(|it| counts.get(it)).sum();
    let warning = format!(
        "For {} of these properties, a pass says little about the code. A pass counts only if the test gets enough valid inputs, can fail, and has caught a bug that was planted on purpose.",
        thousands(hollow)
    );
    let entry = |(it, count)| view! { <li><Badge label=assurance_label(it) />" "<b>{thousands(count)}</b></li> };
    view! {
        <ul class="legend">{counts.into_iter().map(entry).collect_view()}</ul>
        <Notice tone=Tone::Warn text=(hollow > 0).then_some(warning) />
    }
}

#[component]
fn KindOf(property: PropertyRow) -> impl IntoView {
    let is_guessed = property.kind.is_some() && property.kind_guessed;
    view! {
        <FigureText figure=Figure::text(property.kind.map(|it| it.label())).or("unknown") />
        {is_guessed.then(|| view! { <span class="muted" title="Guessed from its name">"?"</span> })}
    }
}

#[component]
fn StatusOf(property: PropertyRow) -> impl IntoView {
    let verified = property.human_verified.then(|| Label::tag("human-verified"));
    let risks = property.risk_tags.iter().map(|tag| Label::tag(tag.replace('_', " ")));
    view! { {property.status.label()}<Badges labels=verified.into_iter().chain(risks).collect() /> }
}

#[component]
fn Inventory(rows: Vec<PropertyRow>, with_repo: bool) -> impl IntoView {
    if rows.is_empty() {
        return Either::Left(view! {
            <EmptyState title="No properties yet">
                <a href=to::import()>"Import test output"</a>" from Hypothesis, proptest, fast-check, rapid or propcheck."
            </EmptyState>
        });
    }
    let name = |it: &PropertyRow| {
        view! {
            <Link to=to::property(it.id) text=&it.name />
            {it.description.clone().map(|text| view! { <div class="muted">{text}</div> })}
        }
    };
    let repo = |it: &PropertyRow| view! { <Link to=to::properties().with("repo", &it.repo) text=&it.repo /> };
    let columns = Columns::of(&rows)
        .text("Property", |it| it.name.clone(), name)
        .when(with_repo, |all| all.text("Repo", |it| it.repo.clone(), repo))
        .text(
            "Last result",
            |it| (it.assurance as u8).to_string(),
            |it| view! { <Badge label=assurance_label(it.assurance) /> },
        )
        .text("Status", |it| it.status.to_string(), |it| view! { <StatusOf property=it.clone() /> })
        .text("Kind", |it| format!("{:?}{:?}", it.strength, it.kind), |it| view! { <KindOf property=it.clone() /> })
        .count("Times run", |it| Some(it.executions))
        .count("Times skipped", |it| Some(it.skipped));
    Either::Right(view! {
        <Assurances all=rows.iter().map(|it| it.assurance).collect() />
        <Table name="Properties" columns=with_cases(columns, |it| it.cases) sortable=true />
    })
}

#[component]
fn PropcheckExport(repo: String) -> impl IntoView {
    view! {
        <section>
            <h2>"Send statuses back to propcheck"</h2>
            <Form action=to::propcheck() has_files=true hidden=vec![("repo", repo)]>
                <Field label="Your .propcheck/properties.json" name="file" kind=Kind::File required=true />
                <button>"Download the file with Casebook's statuses"</button>
            </Form>
        </section>
    }
}
