//! Running one of a finding's checks on one state of the code, by whatever means its language has.

use std::{cell::OnceCell, collections::BTreeMap, rc::Rc, time::Duration};

use anyhow::{Result, bail};
use casebook_formats::patch::{FileChange, Tree};
use casebook_model::{
    campaigns::work::fails_in,
    findings::regression_test::RegressionTest,
    pattern,
    proof::{
        Contract, Supplied,
        attempt::{Attempt, Ending, TestKind},
        failure::{Observed, Weighed, failed_tests, weigh_command, weigh_python},
        modules,
        suite::Suite,
    },
    text::Pattern,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Builder, Subject,
    bench::{Bench, Execution},
    environment::{Environment, RECIPE_FILE, has_commands},
    session::Session,
    suite_bench::SuiteBench,
};
use crate::process::{Finished, Limits};

const SHOWN_HEAD: usize = 1_500;
const SHOWN_TAIL: usize = 4_500;

/// An environment, perhaps with a patch.
pub struct Stage {
    pub environment: Rc<Environment>,
    changes: Vec<FileChange>,
    /// It is the code that the finding is about, on which every seed counts and failures are shrunk. Elsewhere, one
    /// failure as claimed is answer enough.
    is_reported: bool,
    /// Where the session sees its tree.
    tree: OnceCell<String>,
}

impl Stage {
    pub fn new(environment: &Rc<Environment>, changes: Vec<FileChange>) -> Self {
        Self { environment: environment.clone(), changes, is_reported: false, tree: OnceCell::new() }
    }

    pub fn reported(environment: &Rc<Environment>) -> Self {
        Self { is_reported: true, ..Self::new(environment, Vec::new()) }
    }

    pub fn changes(&self, path: &str) -> bool {
        self.changes.iter().any(|it| it.path == path)
    }

    pub fn all_changes(&self) -> &[FileChange] {
        &self.changes
    }

    pub fn version(&self) -> String {
        format!("{}{}", self.environment.version, if self.changes.is_empty() { "" } else { " + patch" })
    }
}

/// The test that a finding names but does not bring: one of the repo's, or of its campaign's suite.
#[derive(Serialize)]
struct OwnTest {
    file: String,
    name: String,
    /// Written over the tree, so that a patch which weakens the test fixes nothing.
    files: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Inspection {
    codes: Vec<(TestKind, String)>,
    supplied: Vec<Supplied>,
    contract: Option<Contract>,
}

pub struct Runner<'a> {
    pub builder: &'a Builder<'a>,
    pub subject: Subject<'a>,
    /// For Python. Other languages run by commands.
    session: Option<Session<'a>>,
    /// The code of each check, with any missing imports supplied.
    pub codes: BTreeMap<TestKind, String>,
    pinned: Option<&'a RegressionTest>,
    /// The file of the target, whose constants Hypothesis may use.
    pub target_file: Option<String>,
    /// For each check, the best of its failures so far. The first ones are shrunk.
    pub failures: BTreeMap<TestKind, Weighed>,
}

fn shown(output: &str) -> String {
    static OUR_FOLDERS: Pattern = pattern!(r"(\.\./)*/?(code|stage/patched)/\d+/(tree|deps)/|/scratch/tmp\w+/work/");
    let output = OUR_FOLDERS.replace_all(output.trim_end(), "").replace('\0', "␀");
    if output.len() <= SHOWN_HEAD + SHOWN_TAIL {
        return output;
    }
    let (head, tail) = (output.floor_char_boundary(SHOWN_HEAD), output.ceil_char_boundary(output.len() - SHOWN_TAIL));
    format!("{}\n[…]\n{}", &output[..head], &output[tail..])
}

impl<'a> Runner<'a> {
    /// It is quickest if `environments` has all that it will run on. The first says how checks are run.
    pub fn new(
        builder: &'a Builder<'a>,
        subject: Subject<'a>,
        pinned: Option<&'a RegressionTest>,
        environments: &[&Rc<Environment>],
    ) -> Result<Self> {
        let claim = subject.claim;
        let has_commands = environments.first().is_some_and(|it| has_commands(&it.recipe));
        let is_python = !has_commands && modules::is_python(claim);
        if !has_commands && !is_python && (subject.context.suite.is_none() || claim.property.is_none()) {
            let language = claim.language.as_deref().unwrap_or_default().to_lowercase();
            bail!(
                "{language} needs the repo's commands; set `test` and `test_file` in its settings or in its {RECIPE_FILE}"
            );
        }
        let mut session = is_python.then(|| Session::new(builder)).transpose()?;
        environments.iter().for_each(|it| _ = session.as_mut().map(|session| session.mount(it)));
        let given = [
            (TestKind::Script, claim.script.clone()),
            (TestKind::Property, claim.property_test.clone()),
            (TestKind::Regression, pinned.map(|test| test.code.clone())),
        ];
        let codes = given.into_iter().filter_map(|(check, code)| Some((check, code?))).collect();
        Ok(Self { builder, subject, session, codes, pinned, target_file: None, failures: BTreeMap::new() })
    }

    pub fn is_python(&self) -> bool {
        self.session.is_some()
    }

    fn limits(&self, environment: &Environment, check: TestKind) -> Limits {
        let settings = &self.builder.replayer.settings;
        let seconds = match check {
            _ if !self.is_python() => 120,
            TestKind::Script => 20,
            _ => 60,
        };
        let configured = environment.recipe.timeout_seconds.map(|seconds| Duration::from_secs(seconds.into()));
        let time = settings.timeout.or(configured).unwrap_or(Duration::from_secs(seconds));
        Limits { time: if check == TestKind::Suite { time * 10 } else { time }, memory_mib: settings.memory_mib }
    }

    /// Where the harness sees an environment's tree with these changes.
    pub fn place_of(&mut self, environment: &Rc<Environment>, changes: &[FileChange]) -> Option<String> {
        self.session.as_mut()?.tree(environment, changes).ok()
    }

    /// Puts a request to the Python harness, within the limits of `check`.
    pub fn ask<T: DeserializeOwned>(
        &mut self,
        stage: &Stage,
        check: TestKind,
        mut request: Value,
    ) -> Result<(Finished, Option<T>)> {
        let (environment, claim, limits) =
            (&stage.environment, self.subject.claim, self.limits(&stage.environment, check));
        let Some(session) = &mut self.session else { bail!("the finding is not in Python") };
        let tree = match stage.tree.get() {
            Some(tree) => tree,
            None => session.tree(environment, &stage.changes).map(|tree| stage.tree.get_or_init(|| tree))?,
        };
        request["paths"] = json!(environment.python_path(claim, tree, &session.mount(environment)));
        (request["tree"], request["own"]) = (json!(tree), json!(environment.own_modules(claim)));
        session.ask(&request, limits)
    }

    /// Supplies the imports that the code lacks, and finds the target.
    pub fn inspect(&mut self, stage: &Stage) -> Result<(Vec<Supplied>, Option<Contract>)> {
        let claim = self.subject.claim;
        let targets = if claim.signature.is_some() { Vec::new() } else { claim.target_paths() };
        let request = json!({ "task": "inspect", "codes": Vec::from_iter(&self.codes), "targets": targets });
        // A target that hangs or crashes on import shows again in the checks themselves.
        let Some(found) = self.ask::<Inspection>(stage, TestKind::Property, request)?.1 else {
            return Ok((Vec::new(), None));
        };
        self.codes = found.codes.into_iter().collect();
        self.target_file = found.contract.as_ref().map(|it| it.path.clone());
        Ok((found.supplied, found.contract))
    }

    fn own_test(&self, environment: &Environment) -> Option<OwnTest> {
        let (claim, tree) = (self.subject.claim, &environment.files);
        let name = claim.property.as_deref()?.split('[').next()?.rsplit([':', '.']).next()?;
        let mut files = self.subject.context.suite.as_ref().map(|it| it.files.clone()).unwrap_or_default();
        let defines = |(path, text): &(String, String)| path.ends_with(".py") && text.contains(&format!("def {name}("));
        let mut found: Vec<(String, String)> = files.clone().into_iter().filter(defines).collect();
        if found.is_empty() {
            let tests = tree.paths.iter().filter(|path| path.ends_with(".py") && path.contains("test"));
            found = tests.filter_map(|path| Some((path.clone(), tree.read(path)?))).filter(defines).collect();
        }
        let is_named =
            |it: &&(String, String)| claim.property.iter().chain(&claim.target).any(|name| name.contains(&it.0));
        let (file, text) = found.iter().find(is_named).or(found.first().filter(|_| found.len() == 1))?.clone();
        files.insert(file.clone(), text);
        Some(OwnTest { file, name: name.into(), files })
    }

    /// The text in which a Python check's test stands.
    pub fn source_of(&self, check: TestKind, environment: &Environment) -> Option<String> {
        let own = || self.own_test(environment).and_then(|mut it| it.files.remove(&it.file));
        self.codes.get(&check).cloned().or_else(|| (check == TestKind::Property).then(own).flatten())
    }

    /// One attempt for each seed, up to the first that cannot end. None if there is no way to run this check.
    pub fn run(&mut self, stage: &Stage, check: TestKind, seeds: &[Option<u32>]) -> Result<Vec<Attempt>> {
        let (environment, claim) = (&*stage.environment, self.subject.claim);
        let recipe = &environment.recipe;
        let code = self.codes.get(&check).cloned();
        let (file, command) = match check {
            TestKind::Suite => (&None, &recipe.suite),
            TestKind::Property if code.is_none() && claim.property.is_some() => (&None, &recipe.property),
            _ if code.is_none() => return Ok(Vec::new()),
            TestKind::Script => (&recipe.script_file, &recipe.script),
            _ => (&recipe.test_file, &recipe.test),
        };
        let (builder, limits) = (self.builder, self.limits(environment, check));
        if let Some(command) = command {
            // A bench for each, so that nothing that one check leaves behind can sway another.
            let bench = Bench::new(builder, environment)?;
            bench.change(&stage.changes)?;
            file.as_ref().zip(code).map(|(file, code)| bench.write(file, &code)).transpose()?;
            let (script, with_tools) = (&format!("exec 1>&2\n{command}"), self.is_python());
            return self.repeat(stage, check, seeds, |_, seed| {
                let (arguments, variables, seed) = (Vec::new(), Vec::new(), seed.into());
                let done = bench.run(Execution { script, arguments, variables, claim, seed, with_tools, limits })?;
                Ok((weigh_command(check, done.exit_code, &done.stderr, claim), done))
            });
        }
        match &self.subject.context.suite {
            _ if check == TestKind::Suite => Ok(Vec::new()),
            _ if self.is_python() => self.run_python(stage, check, seeds, code),
            Some(suite) => self.run_kept(stage, check, seeds, suite),
            None => Ok(Vec::new()),
        }
    }

    fn run_python(
        &mut self,
        stage: &Stage,
        check: TestKind,
        seeds: &[Option<u32>],
        code: Option<String>,
    ) -> Result<Vec<Attempt>> {
        let own_test = code.is_none().then(|| self.own_test(&stage.environment)).flatten();
        if code.is_none() && own_test.is_none() {
            return Ok(Vec::new());
        }
        let (claim, task) = (self.subject.claim, if check == TestKind::Script { "script" } else { "test" });
        let own = stage.environment.own_modules(claim);
        let mut request = json!({ "task": task, "code": code, "own_test": own_test, "target_file": self.target_file });
        self.repeat(stage, check, seeds, |runner, seed| {
            let shrinks = stage.is_reported && runner.failures.get(&check).is_none_or(|it| it.ending != Ending::Failed);
            (request["seed"], request["shrink"]) = (json!(seed), json!(shrinks));
            let (done, seen) = runner.ask::<Observed>(stage, check, request.clone())?;
            let abrupt = || Weighed::new(Ending::FailedOtherwise, "the interpreter ended abruptly".to_owned());
            let weighed = seen.map_or_else(abrupt, |seen| weigh_python(check, &seen, claim, &own));
            if shrinks && matches!(weighed.ending, Ending::Failed | Ending::FailedOtherwise) {
                runner.failures.insert(check, weighed.clone());
            }
            Ok((weighed, done))
        })
    }

    /// The property by the suite that found it, and a pinned test in the place of that suite's files.
    fn run_kept(
        &mut self,
        stage: &Stage,
        check: TestKind,
        seeds: &[Option<u32>],
        suite: &Suite,
    ) -> Result<Vec<Attempt>> {
        let (claim, repo, limits) =
            (self.subject.claim, self.subject.repo, self.limits(&stage.environment, TestKind::Suite));
        let (suite, pinned) = match (check, self.pinned) {
            (TestKind::Property, _) => (suite.clone(), None),
            (TestKind::Regression, Some(test)) => {
                (Suite { files: [(test.path.clone(), String::new())].into(), ..suite.clone() }, Some(test))
            }
            _ => return Ok(Vec::new()),
        };
        // The patch and the pinned test come after `prepare`, which has the network.
        let staged = SuiteBench::new(self.builder, &stage.environment, &suite)?;
        staged.bench.change(
            &stage.changes.iter().filter(|it| !suite.files.contains_key(&it.path)).cloned().collect::<Vec<_>>(),
        )?;
        pinned.map(|test| staged.bench.write(&test.path, &test.code)).transpose()?;
        self.repeat(stage, check, seeds, |_, seed| {
            let it = staged.run(repo, seed.into(), &[], limits)?;
            let whole = weigh_command(check, it.done.exit_code, &it.log, claim);
            let weighed =
                match claim.property.as_deref().filter(|_| pinned.is_none()).map(|name| fails_in(&it.run, name)) {
                    Some(Some(true)) => Weighed::new(Ending::Failed, None),
                    Some(Some(false)) => Weighed::new(Ending::Passed, None),
                    Some(None) if whole.ending != Ending::Lacking => {
                        Weighed::new(Ending::Broken, "the suite gave no result for it".to_owned())
                    }
                    _ => whole,
                };
            Ok((weighed, Finished { stderr: it.log, ..it.done }))
        })
    }

    fn repeat(
        &mut self,
        stage: &Stage,
        check: TestKind,
        seeds: &[Option<u32>],
        mut once: impl FnMut(&mut Self, u32) -> Result<(Weighed, Finished)>,
    ) -> Result<Vec<Attempt>> {
        let mut attempts = Vec::new();
        for &seed in seeds {
            let (weighed, done) = once(self, seed.unwrap_or(0))?;
            let Weighed { ending, why, raised, lacks, .. } =
                done.stopped.map_or(weighed, |it| Weighed::new(Ending::Stopped, it));
            let on_seed = seed.map(|it| format!(" on seed {it}")).unwrap_or_default();
            self.builder
                .log(&format!("{}: {} {}{on_seed}", stage.version(), check.label(), ending.label()), &done.stderr);
            attempts.push(Attempt {
                check,
                seed,
                ending,
                why,
                duration_ms: done.duration.as_millis().try_into().unwrap_or(u32::MAX),
                failed_tests: if check == TestKind::Suite { failed_tests(&done.stderr) } else { Vec::new() },
                output: shown(&done.stderr),
                cause: raised.map(|it| it.cause()),
                lacks,
            });
            let is_answered = ending == Ending::Failed && check == TestKind::Property && !stage.is_reported;
            if is_answered || matches!(ending, Ending::Stopped | Ending::Lacking) {
                break;
            }
        }
        Ok(attempts)
    }
}
