//! Running Node.js, and a project's test runner.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use casebook_model::proof::test_results::TestResult;

use super::{
    arranging::{self, TEST_NAME},
    installing::{install_dependencies, lend_tools, tools_for},
    linters, output,
    package::{MANIFEST, Package},
    runners::{ProjectRunner, Runner, VITEST_SETTINGS},
};
use crate::{
    languages::{
        source_text::quoted,
        workbench::{Arrangement, Built, Formatter, Linter, Needs, Project, Shell, SuiteCommands, TestCode, Tools},
    },
    sandbox::toolchains::ask,
};

/// The first that lets our harness load a module without an import, and `require` load an ES module.
const OLDEST: (u64, u64) = (20, 19);
const BUILD: &str = "npm run build --ignore-scripts=false";

pub struct Node;

/// Puts the programs of the package, of those around it, and of the lent tools on `PATH`.
pub fn with_programs(project: &Project<'_>, command: &str) -> String {
    let folders =
        Package::with_outer(project).into_iter().map(|package| quoted(&format!("{}node_modules/.bin", package.folder)));
    let folders: String = folders.map(|folder| format!("\"$SCRATCH/tree/\"{folder}:")).collect();
    format!("export PATH={folders}\"$SCRATCH/node_modules/.bin:$PATH\"; {command}")
}

impl Tools for Node {
    fn version(&self) -> Result<String> {
        static VERSION: LazyLock<Option<String>> = LazyLock::new(|| ask("node", &["--version"]));
        let cure = "get it, with npm, from https://nodejs.org";
        let version = VERSION.as_ref().with_context(|| format!("Node.js is not installed here; {cure}"))?;
        let version = semver::Version::parse(version.trim_start_matches('v'))?;
        let (major, minor) = OLDEST;
        ensure!(
            (version.major, version.minor) >= OLDEST,
            "Node.js {version} is too old, and {major}.{minor} is needed; {cure}"
        );
        Ok(format!("Node.js {version}"))
    }

    fn manifest(&self) -> &'static str {
        MANIFEST
    }

    fn runs_loose_files(&self) -> bool {
        true
    }

    fn package_name(&self, manifest: &str) -> Option<String> {
        serde_json::from_str::<serde_json::Value>(manifest).ok()?["name"].as_str().map(str::to_owned)
    }

    fn downloads(&self) -> &'static str {
        "home/.npm"
    }

    fn variables(&self, scratch: &str, _downloads: &str) -> Vec<(&'static str, String)> {
        let quiet =
            ["NPM_CONFIG_AUDIT", "NPM_CONFIG_FUND", "NPM_CONFIG_UPDATE_NOTIFIER"].map(|name| (name, "false".into()));
        let rest = [("NPM_CONFIG_IGNORE_SCRIPTS", "true"), ("NPM_CONFIG_LOGLEVEL", "error"), ("CI", "true")];
        let logs = ("NPM_CONFIG_LOGS_DIR", format!("{scratch}/tmp"));
        quiet.into_iter().chain(rest.map(|(name, value)| (name, value.into()))).chain([logs]).collect()
    }

    fn prepare(&self, shell: &mut Shell<'_>, project: &Project<'_>, needs: &Needs) -> Result<()> {
        install_dependencies(shell, project, needs)?;
        let root = Package::installing(project);
        if root.is_workspace() && root.script("build").is_some() && Package::of(project).is_generated() {
            // The other packages of its workspace are generated too.
            shell.build_ahead(&format!("cd \"$SCRATCH/tree/\"{} && {BUILD}", quoted(root.folder)))?;
        }
        Ok(())
    }

    fn arrangements(&self, project: &Project<'_>, test: &TestCode<'_>) -> Vec<Arrangement> {
        arranging::arrangements(project, test)
    }

    fn in_place(&self, project: &Project<'_>, file: &str) -> Arrangement {
        Arrangement { needs: arranging::needs(project, true), test_file: file.into(), ..Arrangement::default() }
    }

    fn build(&self, shell: &mut Shell<'_>, project: &Project<'_>, arrangement: &Arrangement) -> Result<Built> {
        let Arrangement { needs, test_file, is_script, .. } = arrangement;
        if Package::of(project).is_generated() {
            let built = shell.build(&format!("{BUILD} >&2"))?;
            if !built.has_succeeded() {
                return Ok(Built::Failed(built));
            }
        }

        let code = project.read(test_file).unwrap_or_default();
        let runner = Runner::of_file(project, &code);
        let is_projects_file = !test_file.contains(TEST_NAME) && project.has(test_file);
        let has_our_settings = project.read(&project.path(VITEST_SETTINGS)).is_some();
        let own =
            ProjectRunner::of(project).filter(|own| !has_our_settings && (own.runner == runner || is_projects_file));
        let is_typed = own.is_none()
            && (test_file.ends_with("ts")
                || Package::of(project).entry().ends_with("ts")
                || project.target_file().is_some_and(|it| it.ends_with("ts")));
        let tools = tools_for(project, &code, if own.is_some() { Runner::None } else { runner }, is_typed);
        lend_tools(shell, project, needs, tools)?;

        let file = format!("./{}", project.relative(test_file));
        let command = match own {
            _ if *is_script => format!("node {} {}", if is_typed { "--import=tsx" } else { "" }, quoted(&file)),
            Some(own) => own.file_command(test_file),
            // vitest writes its compiled settings into the nearest such folder, and the lent one cannot be written.
            None => format!("mkdir -p node_modules; {}", runner.command_alone(&file, is_typed)),
        };
        Ok(Built::Command(with_programs(project, &command)))
    }

    fn suite(&self, project: &Project<'_>, _needs: &Needs, _changed: &[String]) -> Result<SuiteCommands> {
        let package = Package::of(project);
        let has_script = package.script("test").is_some_and(|script| !script.contains("no test specified"));
        let command = match ProjectRunner::of(project) {
            Some(own) => own.suite_command(&project.package),
            None if has_script => Runner::as_one_test("npm test"),
            None => "node --test --test-reporter=tap".into(),
        };
        let build = if package.is_generated() { format!("{BUILD} && ") } else { String::new() };
        let is_whole = !Package::installing(project).is_workspace();
        Ok(SuiteCommands { commands: vec![with_programs(project, &format!("{build}{command}"))], is_whole })
    }

    fn results(&self, output: &str, has_succeeded: bool) -> Vec<TestResult> {
        output::results(output, has_succeeded)
    }

    fn formatter(&self, project: &Project<'_>, path: &str) -> Option<Formatter> {
        linters::formatter(project, path)
    }

    fn linters(&self, project: &Project<'_>, _needs: &Needs, changed: &[String]) -> Result<Vec<Linter>> {
        linters::linters(project, changed)
    }
}
