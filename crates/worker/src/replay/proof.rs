//! Taking one finding as far as it goes: a failure, a patch that removes it, and a regression test, on the version
//! that it is about and then on the latest.

use std::rc::Rc;

use anyhow::{Context, Result, bail};
use casebook_formats::{patch, project};
use casebook_model::{
    findings::{regression_test::RegressionTest, replay_summary::PatchOutcome},
    proof::{
        Evidence, Placement, Recipe,
        assess::Assessment,
        attempt::{Attempt, Ending, TestAttempts, TestKind},
        cross_test::MOST_DUPLICATE_CANDIDATES,
        order::ReplayOrder,
        project::Project,
        trial::Trial,
    },
};

use super::{
    Builder, Origin, Subject,
    bisect::{Found, bisect},
    contract,
    derive::path_for,
    environment::Environment,
    fitting::Fitter,
    runner::{Runner, Stage},
    signs,
    versions::Code,
};
use crate::corpus::Corpus;

const SEEDS: [Option<u32>; 3] = [Some(0), Some(1), Some(2)];
/// How often a plain test runs where no property has shown the failure to be steady, and how often again before a
/// bug is called fixed.
const REPEATS: usize = 5;
const OF_THE_REPORT: [TestKind; 4] = [TestKind::Script, TestKind::Property, TestKind::Regression, TestKind::Derived];

pub fn gather(builder: &Builder<'_>, order: &ReplayOrder, origin: &Origin) -> Result<Evidence> {
    order.recipe.validate().map_err(anyhow::Error::msg)?;
    let choice = builder.choose(origin, order.context.ran_at)?;
    let evidence = Evidence { assumed: choice.assumed, ..gather_on(builder, order, &choice.code)? };
    let is_doubted = Assessment::of(&evidence, false).reproducibility.is_some_and(|it| it < 3);
    if choice.is_undated && is_doubted && !builder.replayer.settings.skip_latest {
        // It may be true of a release that has been mended since.
        for code in builder.earlier(&choice.code) {
            let Ok(earlier) = gather_on(builder, order, &code) else { continue };
            if Assessment::of(&earlier, false).fixed_in_latest == Some(true) {
                let version = code.revision().unwrap_or_default();
                let why =
                    format!("No version is recorded, so {version} was assumed: it fails, and the latest does not");
                return Ok(Evidence { assumed: Some(why), ..earlier });
            }
        }
    }
    Ok(evidence)
}

/// With what a Python suite's own `prepare` fetches, if the repo has none and that works.
pub fn environment(builder: &Builder<'_>, subject: Subject<'_>, code: &Code) -> Result<Rc<Environment>> {
    let suite = subject.context.suite.as_ref().filter(|_| casebook_model::proof::modules::is_python(subject.claim));
    let recorded = suite.and_then(|it| it.prepare.clone()).filter(|_| subject.recipe.prepare.is_none());
    let prepared =
        recorded.map(|it| builder.environment(code, &Recipe { prepare: Some(it), ..subject.recipe.clone() }));
    prepared.and_then(Result::ok).map_or_else(|| builder.environment(code, subject.recipe), Ok).map(Rc::new)
}

/// A folder is its own latest version, unless the repo has a source.
fn latest_of(builder: &Builder<'_>, subject: Subject<'_>, code: &Code) -> Result<Code> {
    if builder.replayer.settings.skip_latest {
        bail!("it was not asked for");
    }
    match code {
        Code::Folder(_) if subject.recipe.has_source() => {
            builder.newest(&builder.choose(&subject.origin(None)?, None)?.code)
        }
        _ => builder.newest(code),
    }
}

fn gather_on(builder: &Builder<'_>, order: &ReplayOrder, code: &Code) -> Result<Evidence> {
    let subject = Subject::from(order);
    let tested = environment(builder, subject, code)?;
    let latest = latest_of(builder, subject, code).and_then(|newest| {
        let built = if newest == *code { tested.clone() } else { environment(builder, subject, &newest)? };
        Ok((newest, built))
    });
    let (mut notes, mut extras) = (tested.notes.clone(), None);
    if let Code::Release { name, version, .. } = code {
        let fetched = builder
            .extras(name, version)
            .inspect_err(|why| notes.push(format!("Its docs and tests could not be fetched: {why:#}")));
        extras = fetched.ok().map(Rc::new);
    }
    let environments = Vec::from_iter([&tested].into_iter().chain(latest.iter().map(|it| &it.1)).chain(&extras));
    let runner = Runner::new(builder, subject, order.fix.test.as_ref(), &environments)?;
    let evidence = Evidence { fix_version: order.fix_version, notes, ..Evidence::default() };
    let mut proof = Proof { runner, order, evidence, times: 1, script_times: 1, derived: None };
    let stage = Stage::reported(&tested);
    let patched = proof.on_tested(&stage)?;
    proof.look_around(&stage, patched.as_ref(), extras.as_ref())?;
    let (last, built) = latest.as_ref().map_or((code.clone(), tested.clone()), Clone::clone);
    if let Err(why) = latest.and_then(|(newest, built)| proof.on_latest((code, &stage), (&newest, &built))) {
        proof.evidence.no_latest = proof.evidence.latest.is_none().then(|| format!("{why:#}"));
        proof.evidence.notes.extend(proof.evidence.latest.is_some().then(|| format!("{why:#}")));
    }
    proof.keep_derived();
    let (code, built) = if proof.evidence.latest.is_some() { (&last, &built) } else { (code, &tested) };
    if let Err(why) = proof.fit(code, built) {
        proof.evidence.notes.push(format!("The fix was not fitted to the project's source: {why:#}"));
    }
    Ok(proof.evidence)
}

struct Proof<'a> {
    runner: Runner<'a>,
    order: &'a ReplayOrder,
    evidence: Evidence,
    /// How often a plain test is run.
    times: usize,
    script_times: usize,
    derived: Option<RegressionTest>,
}

fn failing(side: &TestAttempts) -> Vec<TestKind> {
    OF_THE_REPORT.into_iter().filter(|check| side.fails(*check)).collect()
}

impl Proof<'_> {
    fn attempts(&mut self, stage: &Stage, checks: &[TestKind]) -> Result<Vec<Attempt>> {
        let mut attempts = Vec::new();
        for &check in checks {
            let seeds = match check {
                TestKind::Property => SEEDS.to_vec(),
                TestKind::Regression | TestKind::Derived => vec![None; self.times],
                TestKind::Script => vec![None; self.script_times],
                TestKind::Suite => vec![None],
            };
            attempts.extend(self.runner.run(stage, check, &seeds)?);
        }
        Ok(attempts)
    }

    fn side(&mut self, stage: &Stage, checks: &[TestKind]) -> Result<TestAttempts> {
        Ok(TestAttempts { version: stage.version(), attempts: self.attempts(stage, checks)? })
    }

    /// What became of the diff on this environment, and the stage with it if it applies.
    fn place(&self, environment: &Rc<Environment>) -> (Option<Placement>, Option<Stage>) {
        let hint = self.evidence.contract.as_ref().map(|contract| contract.path.as_str());
        match self.order.fix.patch.as_deref().map(|diff| patch::apply(diff, &environment.files, hint)) {
            None => (None, None),
            Some(Err(why)) => (Some(Placement::Refused { why: why.to_string() }), None),
            Some(Ok(it)) => {
                let placement = Placement::Applied { clean: it.git_patch(), repairs: it.repairs };
                (Some(placement), Some(Stage::new(environment, it.changes)))
            }
        }
    }

    /// Gives the stage with the patch, if that applies.
    fn on_tested(&mut self, stage: &Stage) -> Result<Option<Stage>> {
        let (builder, claim) = (self.runner.builder, &self.order.claim);
        if self.runner.is_python() {
            self.evidence.runtime = Some(builder.tools()?.runtime.clone());
            let is_other = |wanted: &&str| builder.python().is_ok_and(|it| !it.is(wanted));
            let other = builder.wanted_python.filter(is_other).filter(|_| builder.replayer.settings.python.is_none());
            self.evidence
                .notes
                .extend(other.map(|it| format!("The run used Python {it}, which is not installed here")));
            (self.evidence.supplied, self.evidence.contract) = self.runner.inspect(stage)?;
        }
        self.evidence.contract =
            self.evidence.contract.take().or_else(|| contract::search(claim, &stage.environment.files));

        let mut before = self.side(stage, &[TestKind::Script, TestKind::Property])?;
        self.times = if before.always_fails(TestKind::Property) { 1 } else { REPEATS };
        if before.has(TestKind::Script, Ending::Failed) && !before.has(TestKind::Property, Ending::Failed) {
            self.script_times = REPEATS;
            before.attempts.splice(0..0, self.runner.run(stage, TestKind::Script, &[None; REPEATS - 1])?);
        }
        before.attempts.extend(self.attempts(stage, &[TestKind::Regression])?);
        if !self.runner.codes.is_empty() && before.attempts.is_empty() {
            bail!("the repo has no command for the report's code; set `script` or `test` in its settings");
        }
        let is_missing =
            |package: &String| before.attempts.iter().flat_map(|it| &it.lacks).any(|it| it.to_lowercase() == *package);
        if let Some(package) = claim.package().filter(|it| is_missing(it) && failing(&before).is_empty()) {
            bail!("{} has no module `{package}`, so it is not the code that the finding is about", before.version);
        }

        let (patch, patched) = self.place(&stage.environment);
        let has_run = |check: &TestKind| before.of(*check).iter().any(|it| it.has_failed() || it.has_passed());
        let checks: Vec<TestKind> = OF_THE_REPORT.into_iter().filter(has_run).chain([TestKind::Suite]).collect();
        let mut after = patched.as_ref().map(|it| self.side(it, &checks)).transpose()?;
        let trial = Trial { before: &before, patch: patch.as_ref(), after: after.as_ref() };
        let derived = self.derive(stage, trial)?;
        before.attempts.extend(derived);
        if let Some((after, patched)) = after.as_mut().zip(patched.as_ref()) {
            before.attempts.extend(self.attempts(stage, &[TestKind::Suite])?);
            after.attempts.extend(self.attempts(patched, &[TestKind::Derived])?);
        }
        (self.evidence.before, self.evidence.patch, self.evidence.after) = (Some(before), patch, after);
        Ok(patched)
    }

    /// Gathers the signs on the tested version, and exchanges patches with rivals.
    fn look_around(&mut self, stage: &Stage, patched: Option<&Stage>, extras: Option<&Rc<Environment>>) -> Result<()> {
        let corpus = Corpus::of([&stage.environment].into_iter().chain(extras).map(|it| &it.files));
        let mut signs = signs::look_up(&corpus, &self.order.claim, self.evidence.contract.as_ref());
        let (recipe, trial) = (&stage.environment.recipe, self.evidence.trial().context("nothing was run")?);
        if self.runner.is_python() && trial.before.has(TestKind::Property, Ending::Failed) {
            signs.failure_rate = self.runner.failure_rate(stage)?;
        }
        if let Some(patched) = patched.filter(|_| trial.judge_patch().0 == PatchOutcome::Fixes) {
            if self.runner.is_python() && recipe.suite.is_none() {
                signs.nearby_tests = self.runner.nearby_tests(&corpus, (stage, patched), extras)?;
            }
            let holding = [TestKind::Regression, TestKind::Derived].into_iter().find(|check| trial.holds(*check));
            let test = holding.and_then(|check| self.runner.codes.get(&check).cloned());
            // A kept suite runs only the finding's own test.
            if let Some(test) = test.filter(|_| self.runner.is_python() || recipe.test.is_some()) {
                for rival in self.order.rivals.iter().take(MOST_DUPLICATE_CANDIDATES) {
                    self.evidence.exchanges.extend(self.runner.exchange((stage, patched), &test, rival)?);
                }
            }
        }
        self.evidence.signs = Some(signs);
        Ok(())
    }

    /// Gives the attempts in which the derived test fails, if there is one.
    fn derive(&mut self, stage: &Stage, trial: Trial<'_>) -> Result<Vec<Attempt>> {
        let is_wanted = self.runner.is_python() && self.order.fix.test.is_none();
        let Some(witness) = trial.witness().filter(|_| is_wanted) else { return Ok(Vec::new()) };
        let has_script = witness != TestKind::Script
            && trial.before.has(TestKind::Script, Ending::Failed)
            && trial.mends(TestKind::Script);
        let mut first_refusal = None;
        for source in [witness].into_iter().chain(has_script.then_some(TestKind::Script)) {
            match self.runner.derive(stage, source, self.times)? {
                Ok(it) => {
                    self.derived = Some(it.test);
                    return Ok(it.attempts);
                }
                Err(why) => _ = first_refusal.get_or_insert(why.to_string()),
            }
        }
        self.evidence.notes.extend(first_refusal.map(|why| format!("No regression test could be derived: {why}")));
        Ok(Vec::new())
    }

    fn on_latest(&mut self, tested: (&Code, &Stage), (newest, environment): (&Code, &Rc<Environment>)) -> Result<()> {
        let mut before = self.evidence.before.clone().context("nothing was run")?;
        if environment.version == before.version {
            before.attempts.retain(|it| it.check != TestKind::Suite);
            self.evidence.latest = Some(before);
            return Ok(());
        }
        let checks = failing(&before);
        if checks.is_empty() {
            bail!("nothing fails on the tested version");
        }
        let stage = Stage::new(environment, Vec::new());
        self.evidence.latest = Some(self.side(&stage, &checks)?);
        let mut versions = Vec::new();
        if self.is_fixed() == Some(true) {
            // A branch's bug is not fixed on a line that never had it.
            let later = self.runner.builder.between(tested.0, newest).inspect_err(|_| self.evidence.latest = None);
            versions = later
                .with_context(|| format!("{} passes, but is not known to be a later version", environment.version))?;
            self.confirm_fixed(tested.1, &stage)?;
        }
        match self.is_fixed() {
            Some(true) => {
                self.find_fix(&versions, newest, &checks);
                Ok(())
            }
            Some(false) => self.patch_latest(&stage, checks),
            None => Ok(()),
        }
    }

    fn is_fixed(&self) -> Option<bool> {
        Assessment::of(&self.evidence, false).fixed_in_latest
    }

    /// Runs the plainest failing check again on both versions. Only a result that differs is added to the evidence.
    fn confirm_fixed(&mut self, tested: &Stage, latest: &Stage) -> Result<()> {
        let Some((before, later)) = self.evidence.before.as_mut().zip(self.evidence.latest.as_mut()) else {
            return Ok(());
        };
        let Some(check) = failing(before).pop() else { return Ok(()) };
        let seeds = vec![before.of(check).iter().find(|it| it.has_failed()).and_then(|it| it.seed); REPEATS];
        before.attempts.extend(self.runner.run(tested, check, &seeds)?.into_iter().find(|it| !it.has_failed()));
        let is_back = |it: &Attempt| before.of(check).iter().any(|old| it.fails_like(old));
        later.attempts.extend(self.runner.run(latest, check, &seeds)?.into_iter().find(is_back));
        Ok(())
    }

    fn patch_latest(&mut self, stage: &Stage, mut checks: Vec<TestKind>) -> Result<()> {
        let (patch, patched) = self.place(&stage.environment);
        if let Some(patched) = patched {
            checks.push(TestKind::Suite);
            let suite = self.attempts(stage, &[TestKind::Suite])?;
            self.evidence.latest.iter_mut().for_each(|side| side.attempts.extend(suite.clone()));
            self.evidence.latest_after = Some(self.side(&patched, &checks)?);
        }
        self.evidence.latest_patch = patch;
        Ok(())
    }

    fn find_fix(&mut self, versions: &[Code], newest: &Code, checks: &[TestKind]) {
        let (builder, subject) = (self.runner.builder, self.runner.subject);
        let Found { first, unknown } = bisect(versions.len(), |index| {
            let stage = Stage::new(&environment(builder, subject, &versions[index]).ok()?, Vec::new());
            let side = self.side(&stage, checks).ok()?;
            self.evidence.trial()?.is_fixed_on(&side)
        });
        self.evidence.fixed_in = versions.get(first).unwrap_or(newest).revision().map(str::to_owned);
        let doubt = versions.get(first - unknown).filter(|_| unknown > 0).and_then(Code::revision);
        let note = |it| format!("The fix may be as early as {it}, since not every version could be tested");
        self.evidence.notes.extend(doubt.map(note));
    }

    /// The derived test is kept only if it holds.
    fn keep_derived(&mut self) {
        self.evidence.derived_test = self.derived.take();
        let holds = Assessment::of(&self.evidence, true).regression_test_holds;
        self.evidence.derived_test.take_if(|_| !holds);
    }

    /// Reads the project's source of this version, and fits a patch to it that works.
    fn fit(&mut self, code: &Code, built: &Rc<Environment>) -> Result<()> {
        let (builder, it) = (self.runner.builder, Assessment::of(&self.evidence, true));
        let works = it.patch == PatchOutcome::Fixes && it.patch_on_latest.is_none_or(|it| it == PatchOutcome::Fixes);
        let patched = self.place(built).1.filter(|_| works && it.fixed_in_latest != Some(true));
        let (source, default_branch) = match code {
            Code::Release { name, version, .. } if patched.is_some() => (Rc::new(builder.source(name, version)?), None),
            Code::Commit { url, .. } => (built.clone(), builder.mirror(url)?.1.default_branch()),
            Code::Folder(_) => (built.clone(), None),
            _ => return Ok(()),
        };
        anyhow::ensure!(!source.files.paths.is_empty(), "{} has no source distribution", built.version);
        self.evidence.project =
            Some(Project { default_branch, ..project::read(&source.files) }).filter(|it| it.validate().is_ok());
        let Some(patched) = patched else { return Ok(()) };
        let derived = self.evidence.derived_test.clone().map(|it| {
            let name = it.path.rsplit('/').next().unwrap_or_default().trim_end_matches(".py");
            RegressionTest { path: path_for(name, &source.files.paths), ..it }
        });
        let test = self.order.fix.test.clone().or(derived).filter(|_| it.regression_test_holds);
        let mut fitter =
            Fitter { runner: &mut self.runner, patched: &patched, source: &source, notes: &mut self.evidence.notes };
        self.evidence.fitting = Some(fitter.fit(test)?);
        Ok(())
    }
}
