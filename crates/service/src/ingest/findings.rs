//! Storing the findings of an upload: scored, grouped, and with what was said of them elsewhere.

use casebook_api::{findings::Joined, history::Change};
use casebook_model::{
    access::Ability,
    findings::{
        grouping::{EXEMPLARS, Exemplar, Match, SAME},
        review::{Fact, Facts, Regression, Stamp},
    },
    ids::{FindingId, GroupId},
    ingest::{
        ci::BranchKind,
        fixed::{News, Position, Ruling, TestRun},
        run::Finding,
    },
    proof::checker::ImportedCheck,
};
use casebook_store::{Addition, FindingState, KnownFinding, NewEvent, NewFinding, Numbered, Origin, Subject};

use super::{Intake, earlier, intake::Keyed, key_of};
use crate::{
    Result,
    findings::{edit::not_found, fixed},
};

/// Identifies a finding. Keys are stored, so what goes into them must not change.
///
/// A report is known by its file and its title; line ends and a byte order mark do not count.
pub(super) fn content_key(Finding { claim, source, .. }: &Finding) -> String {
    match source {
        Some(source) => {
            let text = casebook_formats::decode::text(&source.bytes)
                .unwrap_or_else(|_| casebook_store::sha256(&source.bytes).into());
            key_of(&(&source.name, text.trim(), &claim.title))
        }
        None => key_of(&(&claim.title, claim.severity, &claim.types, claim.texts())),
    }
}

/// An id is unique only within its run, so a loose finding goes by its branch, or else by its content.
pub(super) fn finding_key(finding: &Finding, in_run: bool) -> String {
    match (&finding.fix_branch, &finding.id) {
        (Some(branch), _) => key_of(&("branch", branch)),
        (None, Some(id)) if in_run => key_of(id),
        _ => content_key(finding),
    }
}

/// Whether an upload from `origin` means this stored finding, given that their keys agree.
fn is_meant(known: &KnownFinding, origin: &Origin, finding: &Finding) -> bool {
    match known.run.zip(origin.run) {
        // A branch stays the same finding when it is rebased.
        _ if finding.fix_branch.is_some() => true,
        Some((known, given)) => known == given,
        None => known.revision.as_ref().zip(origin.revision.as_ref()).is_none_or(|(known, given)| known == given),
    }
}

impl Intake<'_> {
    pub(super) async fn findings(&mut self, origin: &Origin, findings: &[&Keyed<'_>]) -> Result<()> {
        for keyed in findings {
            let is_known =
                |key: &String| self.known.get(key).into_iter().flatten().any(|it| is_meant(it, origin, keyed.finding));
            let key =
                keyed.earlier_key.as_ref().filter(|key| is_known(key) && !is_known(&keyed.key)).unwrap_or(&keyed.key);
            if *key != keyed.key {
                self.warn(earlier::KEPT.into());
            }
            let mut same_key = self.known.remove(key).unwrap_or_default();
            let meant = (0..same_key.len())
                .filter(|&at| is_meant(&same_key[at], origin, keyed.finding))
                .max_by_key(|&at| same_key[at].run.is_some());
            let mut known = match meant {
                Some(at) => same_key.remove(at),
                None => self.new_finding(origin, keyed).await?,
            };
            let mut changed = self.complete(origin, &mut known, keyed.finding).await?;
            if let (Some(branch), Some(_)) = (&keyed.finding.fix_branch, meant) {
                changed |= self.follow_branch(origin, &mut known, branch, &keyed.finding.claim).await?;
            }
            match (meant, changed) {
                (None, _) => self.receipt.findings.new += 1,
                (Some(_), true) => self.receipt.findings.updated += 1,
                (Some(_), false) => self.receipt.findings.unchanged += 1,
            }
            self.receipt.finding_ids.push(known.id);
            self.comparison.reported.push((known.id, keyed.finding.claim.title.clone()));
            same_key.push(known);
            self.known.insert(key.clone(), same_key);
            self.findings_left -= 1;
        }
        Ok(())
    }

    async fn new_finding(
        &mut self,
        origin: &Origin,
        Keyed { finding, key, fingerprint, ratings, .. }: &Keyed<'_>,
    ) -> Result<KnownFinding> {
        let twin = self
            .neighbours
            .matches(self.db, fingerprint)
            .await?
            .into_iter()
            .next()
            .filter(|it| it.likeness.percent >= SAME);
        let twin = match twin {
            None => self.report_with_test(&finding.claim).await?,
            found => found,
        };
        let (group, cluster, joined, regression) = match twin {
            Some(Match { group, cluster, exemplars, nearest, likeness }) => {
                let regression = self.regression(origin, group).await?;
                (group, (exemplars < EXEMPLARS).then_some(cluster), Joined::Matched { nearest, likeness }, regression)
            }
            None => {
                let group = GroupId(self.next_id(Numbered::Groups).await?);
                (group, Some(group), Joined::First, None)
            }
        };
        let mut state = FindingState {
            id: FindingId(self.next_id(Numbered::Findings).await?),
            repo: origin.repo,
            group,
            cluster,
            joined,
            facts: Facts::default(),
            ratings: ratings.clone(),
            has_patch: finding.claim.patch.is_some(),
            fix_version: 0,
            replay: None,
        };
        self.added.findings.push(state.id);
        self.comparison.stored(&state, state.joined == Joined::First || regression.is_some());
        if state.joined == Joined::First {
            self.db.add_reserved_group(&state);
        } else {
            self.grown.insert(group);
        }
        self.db.add_finding(origin, NewFinding { key, finding, fingerprint, state: &state });
        if let Some(cluster) = cluster {
            self.neighbours
                .add(self.db, Exemplar { finding: state.id, cluster, group, fingerprint: fingerprint.clone() });
        }
        self.log(Subject::Finding(state.repo, state.id), Change::Reported);
        if let Some(value) = regression {
            let stamp = self.stamp(&state, Change::Regressed { revision: value.revision.clone() }).await?;
            state.facts.regression = Some(Fact { stamp, value });
            self.put(&state).await?;
        }
        Ok(KnownFinding {
            id: state.id,
            key: key.into(),
            run: origin.run,
            revision: origin.revision.clone(),
            imported_scores: finding.imported_scores.clone(),
            verdict_offered: false,
            submission: None,
        })
    }

    async fn regression(&mut self, origin: &Origin, group: GroupId) -> Result<Option<Regression>> {
        let Some(revision) = self.comparison.sighted_at(origin.revision.as_ref()) else { return Ok(None) };
        if self.fixed.is_none() {
            self.fixed = Some(self.db.fixed_groups(self.repo).await?.into_iter().collect());
        }
        if !self.fixed.as_ref().is_some_and(|fixed| fixed.contains(&group)) {
            return Ok(None);
        }
        let run = TestRun {
            branch: BranchKind::Default,
            revision: Some(revision.clone()),
            passed: false,
            is_confirmed: false,
            at: origin.seen_at,
        };
        let news = News { run, position: Position::Unknown, is_replay: false };
        let ruling = fixed::ruling(self.db, self.repo, group, &news, None).await?;
        Ok((ruling == Ruling::Regressed).then_some(Regression { revision }))
    }

    /// Adds what the upload knows and the store does not. True if there was any.
    async fn complete(&mut self, origin: &Origin, known: &mut KnownFinding, finding: &Finding) -> Result<bool> {
        let adopt =
            known.run.is_none() && (origin.run.is_some() || (known.revision.is_none() && origin.revision.is_some()));
        if adopt {
            self.db.adopt_finding(known.id, origin).await?;
            known.run = origin.run;
            known.revision = origin.revision.clone();
            self.added.completed += i64::from(origin.campaign.is_some() || origin.revision.is_some());
        }
        let rescored = finding.imported_scores.iter().any(|score| !known.imported_scores.contains(score))
            && self.may_rescore(known, finding).await?;
        if rescored {
            let before = known.imported_scores.clone();
            known.imported_scores.retain(|old| finding.imported_scores.iter().all(|new| new.name != old.name));
            known.imported_scores.extend(finding.imported_scores.iter().cloned());
            self.db
                .put_imported_scores(known.id, &known.imported_scores, finding.imported_rationale.as_deref())
                .await?;
            self.log(Subject::Finding(origin.repo, known.id), Change::ScoresImported);
            self.note_addition(
                known.id,
                Addition::Scores { finding: known.id, before, after: known.imported_scores.clone() },
            );
        }
        if let Some(check) = &finding.check {
            self.check(known.id, check).await?;
        }
        Ok(self.answers(known, finding).await? || adopt || rescored)
    }

    /// Takes a check that was made elsewhere, once.
    async fn check(&mut self, id: FindingId, check: &ImportedCheck) -> Result<()> {
        if !self.db.states(&[id]).await?.iter().all(|state| self.actor.can(Ability::Review, state.repo)) {
            self.warn("checks were left out, because they need the reviewer role or higher".into());
        } else if self.take_once(id, key_of(&(id, check.conclusion, &check.label, check.at))).await? {
            let check = check.kept_for(id);
            self.db.add_check(&check);
            self.note_addition(id, Addition::Check(Box::new(check)));
            self.receipt.checks += 1;
        }
        Ok(())
    }

    /// Not if the finding has moved out of the uploader's reach, or if it has had these scores before.
    async fn may_rescore(&mut self, known: &KnownFinding, finding: &Finding) -> Result<bool> {
        if !self.db.states(&[known.id]).await?.iter().all(|state| self.actor.can(Ability::Upload, state.repo)) {
            return Ok(false);
        }
        self.take_once(known.id, key_of(&(known.id, &known.imported_scores))).await?;
        self.take_once(known.id, key_of(&(known.id, &finding.imported_scores))).await
    }

    /// Takes a verdict given elsewhere, and each upstream outcome, once.
    async fn answers(&mut self, known: &mut KnownFinding, finding: &Finding) -> Result<bool> {
        let verdict = if known.verdict_offered { None } else { finding.verdict };
        let submission = finding.submission.clone().filter(|new| known.submission.as_ref() != Some(new));
        if verdict.is_none() && submission.is_none() {
            return Ok(false);
        }
        // It may have been moved to a repo that this upload has not locked.
        let repo = self.db.states(&[known.id]).await?.pop().ok_or_else(|| not_found(known.id))?.repo;
        self.db.lock_repos(&[repo]).await?;
        let mut state = self.db.states(&[known.id]).await?.pop().ok_or_else(|| not_found(known.id))?;
        if !self.actor.can(Ability::Review, state.repo) {
            self.warn(
                "verdicts and upstream outcomes were left out, because they need the reviewer role or higher".into(),
            );
            return Ok(false);
        }
        let submission = match submission {
            Some(it) if self.take_once(known.id, key_of(&(known.id, &it))).await? => Some(it),
            _ if verdict.is_none() => return Ok(false),
            _ => None,
        };
        if let Some(value) = verdict {
            known.verdict_offered = true;
            self.receipt.verdicts += 1;
            self.db.set_verdict_offered(known.id, true).await?;
            let stamp = self.stamp(&state, Change::Verdict { value, imported: true }).await?;
            self.note_addition(known.id, Addition::Verdict { finding: known.id, event: stamp.event });
            state.facts.verdict.get_or_insert(Fact { stamp, value });
        }
        if let Some(value) = submission {
            known.submission = Some(value.clone());
            self.receipt.outcomes += 1;
            let stamp = self.stamp(&state, Change::Submission { value: value.clone() }).await?;
            let event = stamp.event;
            let before = state.facts.submission.replace(Fact { stamp, value }).map(Box::new);
            self.note_addition(known.id, Addition::Submission { finding: known.id, event, before });
        }
        self.put(&state).await.map(|()| true)
    }

    pub(super) async fn stamp(&mut self, state: &FindingState, change: Change) -> Result<Stamp> {
        let subject = Subject::Finding(state.repo, state.id);
        let event = self
            .db
            .add_numbered_event(NewEvent { at: self.now, by: &self.actor.name, subject, change: &change, note: None })
            .await?;
        Ok(Stamp { event, finding: state.id, by: self.actor.name.clone(), identity: None, at: self.now })
    }

    pub(super) async fn put(&mut self, state: &FindingState) -> Result<()> {
        self.fixed = None;
        self.db.put_state(state).await?;
        self.grown.insert(state.group);
        // An import only adds facts, so the other members need not be read.
        let mut facts = self.db.group(state.group).await?.facts;
        facts.absorb(&state.facts);
        Ok(self.db.put_group_facts(state.group, &facts).await?)
    }
}
