//! Joining the files of one run, so that an execution that several describe is counted once.

use std::collections::{BTreeSet, HashMap, HashSet};

use casebook_model::{
    findings::{
        claim::Claim,
        property::{Outcome, plain_name},
    },
    ingest::run::Finding,
    text::clipped,
};

use crate::{
    files::digest,
    tools::{Content, Execution, Form},
};

/// Beyond so many places for one name, each is written out whole.
const MOST_COMPARED: usize = 200;

/// A failing input without the layout that differs between files.
fn input_of(claim: &Claim) -> Option<String> {
    Some(claim.failing_input.as_ref()?.split(|c: char| c.is_whitespace() || c == ',').collect())
}

/// The finding for a tool's failure, with an id that is the same in every file that tells of it.
pub fn finding_of(claim: Claim) -> Finding {
    let which = input_of(&claim).or_else(|| claim.signature.clone()).unwrap_or_default();
    Finding {
        id: Some(digest(&format!("{:?} {which}", claim.target.as_deref().map(plain_name)))),
        claim,
        ..Finding::default()
    }
}

/// Whether files of two forms can be describing one execution.
fn agree(a: &Execution, b: &Execution) -> bool {
    let inputs = |it: &Execution| it.failures.iter().filter_map(input_of).collect::<BTreeSet<_>>();
    let ours = inputs(a);
    let theirs = inputs(b);
    let never_ran = |it: &Execution| {
        it.result.outcome == Outcome::Skipped && it.result.cases.passed.is_none() && !it.was_expected_to_fail
    };
    // Counts alone cannot show that a test gave up, failed after generating, or was expected to fail.
    let same_outcome = a.result.outcome == b.result.outcome
        || ((a.outcome_is_inferred || b.outcome_is_inferred) && !never_ran(a) && !never_ran(b));
    same_outcome
        && a.result.counts_agree(&b.result)
        && (ours.is_empty() || theirs.is_empty() || !ours.is_disjoint(&theirs))
}

fn absorb(ours: &mut Execution, mut theirs: Execution) {
    let is_expected_failure = [&*ours, &theirs].iter().any(|it| it.result.outcome == Outcome::Skipped);
    ours.result.absorb(&theirs.result);
    ours.outcome_is_inferred &= theirs.outcome_is_inferred;
    if is_expected_failure {
        return ours.fail_as_expected();
    }
    // Of two spellings, that which shows the suites is the better.
    let name = std::cmp::max_by_key(&theirs.result.name, &ours.result.name, |name| name.len()).clone();
    [&mut *ours, &mut theirs].into_iter().for_each(|it| rename(it, &name));
    for failure in theirs.failures {
        let input = input_of(&failure);
        match ours.failures.iter_mut().find(|it| input.is_none() || input_of(it).is_none_or(|own| Some(own) == input)) {
            Some(known) if known.failing_input.is_none() && input.is_some() => *known = failure,
            Some(known) => {
                if known.signature == failure.general_signature {
                    // Only this file gives the cause.
                    known.title = failure.title;
                    known.signature = failure.signature;
                    known.general_signature = failure.general_signature;
                }
                known.scope = known.scope.take().or(failure.scope);
                known.seed = known.seed.take().or(failure.seed);
                known.replay_command = known.replay_command.take().or(failure.replay_command);
                known.output =
                    std::cmp::max_by_key(known.output.take(), failure.output, |text| text.as_ref().map(String::len));
            }
            None => ours.failures.push(failure),
        }
    }
}

fn rename(execution: &mut Execution, name: &str) {
    for claim in &mut execution.failures {
        claim.title = claim.title.replacen(&execution.result.name, name, 1);
        claim.target = Some(name.into());
        claim.property = Some(name.into());
    }
    execution.result.name = name.into();
}

/// The shortest end of `scope`, in whole parts, that no other ends with.
fn own_end<'a>(scope: &'a str, all: &BTreeSet<String>) -> &'a str {
    let mut ends = scope.rmatch_indices('/').map(|(at, _)| &scope[at + 1..]);
    let is_own = |end: &&str| {
        all.iter().all(|other| {
            other.ends_with(scope) || scope.ends_with(other.as_str()) || !other.ends_with(&format!("/{end}"))
        })
    };
    ends.find(is_own).unwrap_or(scope)
}

/// Where tests in several places have one name, puts the end of each one's scope before it.
fn tell_apart(contents: &mut [Content]) {
    // Files of different forms spell a scope differently, so only those of one form can show a clash.
    let mut scopes: HashMap<String, HashMap<Form, BTreeSet<String>>> = HashMap::new();
    for (form, it) in contents.iter().flat_map(|content| content.executions.iter().map(|it| (content.form, it))) {
        scopes.entry(plain_name(&it.result.name)).or_default().entry(form).or_default().insert(it.scope.clone());
    }
    for Content { form, executions, .. } in contents {
        for it in executions.iter_mut().filter(|it| !it.scope.is_empty()) {
            let by_form = &scopes[&plain_name(&it.result.name)];
            if by_form.values().any(|all| all.len() > 1) {
                let end =
                    if by_form[form].len() > MOST_COMPARED { &it.scope } else { own_end(&it.scope, &by_form[form]) }
                        .to_owned();
                rename(it, &clipped(&format!("{end} > {}", it.result.name), 490));
                for claim in &mut it.failures {
                    claim.scope = claim.scope.take().filter(|scope| scope.ends_with(&end)).or(Some(end.clone()));
                }
            }
        }
    }
}

/// pytest counts its expected failures without naming them. They are the failures that only statistics or observations
/// show, if there are no more of those.
fn excuse_expected_failures(all: &mut Content) {
    let mut unconfirmed = Vec::from_iter(
        all.executions.iter_mut().filter(|it| it.result.outcome == Outcome::Failed && it.outcome_is_inferred),
    );
    if unconfirmed.len() <= all.unnamed_expected_failures {
        unconfirmed.iter_mut().for_each(|it| it.fail_as_expected());
    }
}

/// Files, by number and form.
type Files = Vec<(usize, Form)>;

/// All the contents as one, with every failure turned into a finding.
pub fn merged(mut contents: Vec<Content>) -> Content {
    tell_apart(&mut contents);
    let mut all = Content::new(Form::Text);
    // For each test, its executions so far: where each is, and the files that have told of it.
    let mut told: HashMap<String, Vec<(usize, Files)>> = HashMap::new();
    for (file, mut content) in contents.into_iter().enumerate() {
        for execution in std::mem::take(&mut content.executions) {
            let known = told.entry(plain_name(&execution.result.name)).or_default();
            let by_mark = known.iter().position(|(at, files)| {
                files.iter().all(|it| it.0 != file) && all.executions[*at].result.is_same_execution(&execution.result)
            });
            let by_likeness = || {
                known.iter().rposition(|(at, files)| {
                    files.iter().all(|it| it.1 != content.form) && agree(&all.executions[*at], &execution)
                })
            };
            match by_mark.or_else(by_likeness) {
                Some(index) => {
                    known[index].1.push((file, content.form));
                    absorb(&mut all.executions[known[index].0], execution);
                }
                None => {
                    known.push((all.executions.len(), vec![(file, content.form)]));
                    all.executions.push(execution);
                }
            }
        }
        all.extend(content);
    }
    excuse_expected_failures(&mut all);
    use_saved_seeds(&mut all);
    let failures = all.executions.iter_mut().flat_map(|it| std::mem::take(&mut it.failures));
    all.findings.extend(failures.map(finding_of));
    let mut ids = HashSet::new();
    all.findings.retain(|finding| finding.id.clone().is_none_or(|id| ids.insert(id)));
    all
}

/// proptest's saved seeds complete the failures that replayed them.
fn use_saved_seeds(all: &mut Content) {
    let seeds = std::mem::take(&mut all.saved_seeds);
    if all.executions.iter().all(|it| it.failures.is_empty()) {
        // With no failure, the seeds were there before, and each was logged as one more passing case.
        for execution in all.executions.iter_mut().filter(|it| it.counts_replays) {
            let passed = &mut execution.result.cases.passed;
            *passed = passed.map(|passed| (passed - seeds.len() as i64).max(0));
        }
    }
    for failure in all.executions.iter_mut().flat_map(|it| &mut it.failures).filter(|it| it.seed.is_none()) {
        failure.seed =
            seeds.iter().find(|saved| input_of(saved) == input_of(failure)).and_then(|saved| saved.seed.clone());
    }
}
