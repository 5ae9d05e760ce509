//! Running go, gofmt and vet, and where a Go test can be put to run.

use std::{collections::BTreeSet, sync::LazyLock};

use anyhow::{Context, Result, ensure};
use casebook_formats::patch::FileChange;
use casebook_model::{pattern, proof::test_results::TestResult, text::Pattern};

use super::{output, test_file::package_name};
use crate::{
    languages::{
        source_text::{folder_of, quoted},
        workbench::{
            Arrangement, Built, Formatter, Linter, Needs, Project, Shell, SuiteCommands, TestCode, Tools, copy_part,
            written,
        },
    },
    sandbox::toolchains::ask,
};

const MANIFEST: &str = "go.mod";
/// A report is untrusted, so this alone is added to a module merely because a test imports it.
const RAPID: &str = "pgregory.net/rapid";
/// In a module with more packages, only the tests of the changed ones are run.
const MOST_PACKAGES: usize = 30;
/// How many inputs a fuzz target gets in one run, after its seeds.
const FUZZ_INPUTS: u32 = 20_000;
const FUZZING: &str = "fuzz";
const OFFLINE: &str = "export GOPROXY=off;";

pub struct GoTools;

pub fn module_path(manifest: &str) -> Option<String> {
    static MODULE: Pattern = pattern!(r#"(?m)^module\s+"?([^\s"]+)"#);
    Some(MODULE.captures(manifest)?[1].to_owned())
}

/// As go names the package of this file.
fn package_pattern(project: &Project<'_>, file: &str) -> String {
    quoted(&format!("./{}", folder_of(project.relative(file))))
}

fn package_patterns(project: &Project<'_>, files: &[String]) -> String {
    let sources = files.iter().filter(|file| file.ends_with(".go") && file.starts_with(&project.package));
    Vec::from_iter(BTreeSet::from_iter(sources.map(|file| package_pattern(project, file)))).join(" ")
}

/// Go downloads a whole module's dependencies quickly, and builds only what a test uses, so all tests share one build.
fn needs(project: &Project<'_>) -> Needs {
    let code = project.all_test_code();
    let lacks_rapid = code.contains(RAPID) && !project.manifest().contains(RAPID);
    Needs {
        package: project.package.clone(),
        is_whole: true,
        libraries: lacks_rapid.then(|| RAPID.to_owned()).into_iter().collect(),
        features: code.contains("testing.F").then(|| FUZZING.to_owned()).into_iter().collect(),
    }
}

/// A folder that holds the package which the test says it is in: its author's, the target's, or else any.
fn home(project: &Project<'_>, test: &TestCode<'_>) -> Option<String> {
    let wanted = package_name(test.code).trim_end_matches("_test");
    let is_of_package = |path: &String| {
        path.ends_with(".go")
            && project.read(path).is_some_and(|text| package_name(&text).trim_end_matches("_test") == wanted)
    };
    let all = project.paths_in_package().into_iter().map(str::to_owned);
    let beside = all.clone().filter(|path| test.path.is_some_and(|own| folder_of(own) == folder_of(path)));
    beside.chain(project.target_file()).chain(all).find(is_of_package).map(|path| folder_of(&path).to_owned())
}

impl Tools for GoTools {
    fn version(&self) -> Result<String> {
        static VERSION: LazyLock<Option<String>> = LazyLock::new(|| ask("go", &["env", "GOVERSION"]));
        let version = VERSION.as_ref().context("Go is not installed here; get it from https://go.dev/dl")?;
        Ok(version.replacen("go", "Go ", 1))
    }

    fn manifest(&self) -> &'static str {
        MANIFEST
    }

    fn package_name(&self, manifest: &str) -> Option<String> {
        module_path(manifest)
    }

    fn downloads(&self) -> &'static str {
        "home/go"
    }

    fn variables(&self, scratch: &str, downloads: &str) -> Vec<(&'static str, String)> {
        vec![
            ("GOPATH", downloads.into()),
            ("GOCACHE", format!("{scratch}/build")),
            ("GOTOOLCHAIN", "local".into()),
            ("GOFLAGS", "-modcacherw -buildvcs=false".into()),
        ]
    }

    fn prepare(&self, shell: &mut Shell<'_>, project: &Project<'_>, needs: &Needs) -> Result<()> {
        ensure!(project.has(&project.path(MANIFEST)), "{} has no {MANIFEST}", project.variant.version());
        if !shell.scratch.join("build").exists() {
            self.copy_standard_library(shell)?;
        }
        let is_vendored = project.has(&project.path("vendor/modules.txt"));
        if !is_vendored {
            shell.fetch("go mod download")?;
        }
        for library in &needs.libraries {
            let vendor = if is_vendored { " && rm -r vendor && go mod download" } else { "" };
            shell.fetch(&format!("go get {library}{vendor}"))?;
        }

        let target = package_pattern(project, &project.target_file().unwrap_or(project.package.clone()));
        let fuzzed = if needs.features.contains(FUZZING) {
            format!("; go test -c -o /dev/null -fuzz=. {target}")
        } else {
            String::new()
        };
        shell.build_ahead(&format!("{OFFLINE} go test -c -o /dev/null {target}; go vet {target}{fuzzed}"))
    }

    /// Among the project's own tests, a test may clash with a name, or else need a helper.
    fn arrangements(&self, project: &Project<'_>, test: &TestCode<'_>) -> Vec<Arrangement> {
        let is_program = test.is_script && test.code.contains("func main(");
        let home = match home(project, test) {
            Some(home) if !is_program => home,
            _ => project.path("casebook/"),
        };
        let test_file = format!("{home}{}.go", if is_program { "main" } else { "casebook_test" });
        let arrangement = |removed: Vec<FileChange>| Arrangement {
            needs: needs(project),
            files: [removed, vec![written(&test_file, test.code)]].concat(),
            test_file: test_file.clone(),
            names: Vec::new(),
            is_script: is_program,
        };

        let own_tests = project.paths().filter(|path| path.ends_with("_test.go") && folder_of(path) == home);
        let removed: Vec<FileChange> = own_tests.map(|path| FileChange { after: None, ..written(path, "") }).collect();
        if removed.is_empty() {
            vec![arrangement(removed)]
        } else {
            vec![arrangement(removed), arrangement(Vec::new())]
        }
    }

    fn in_place(&self, project: &Project<'_>, file: &str) -> Arrangement {
        Arrangement { needs: needs(project), test_file: file.into(), ..Arrangement::default() }
    }

    fn build(&self, shell: &mut Shell<'_>, project: &Project<'_>, arrangement: &Arrangement) -> Result<Built> {
        const PROGRAM: &str = "\"$SCRATCH/program\"";
        let Arrangement { test_file, names, is_script, needs, .. } = arrangement;
        let package = package_pattern(project, test_file);
        // One of the project's own, to which a fix adds a seed, runs on its seeds alone.
        let fuzzed = names.iter().find(|name| {
            name.starts_with("Fuzz") && (needs.features.contains(FUZZING) || project.tests.pinned.is_none())
        });
        let compile = match fuzzed {
            _ if *is_script => "build",
            Some(_) => "test -c -vet=off -fuzz=.",
            None => "test -c -vet=off",
        };
        let built = shell.build(&format!("{OFFLINE} rm -f {PROGRAM}; go {compile} -o {PROGRAM} {package}"))?;
        if !built.has_succeeded() {
            return Ok(Built::Failed(built));
        }
        if *is_script {
            return Ok(Built::Command(PROGRAM.into()));
        }

        let selection = if names.is_empty() { ".".into() } else { quoted(&format!("^({})$", names.join("|"))) };
        let mut command = format!("cd {package} && {PROGRAM} -test.v -test.parallel=1 -test.run={selection}");
        if let Some(name) = fuzzed {
            command += &format!(
                " && if [ -z \"$CASEBOOK_OBSERVING\" ]; then {PROGRAM} -test.v -test.parallel=1 -test.run='^$' -test.fuzz={} \
                 -test.fuzztime={FUZZ_INPUTS}x -test.fuzzminimizetime=5s -test.fuzzcachedir=\"$CASEBOOK_OUT/fuzz\"; fi",
                quoted(&format!("^{name}$"))
            );
        }
        Ok(Built::Command(command))
    }

    fn suite(&self, project: &Project<'_>, _needs: &Needs, changed: &[String]) -> Result<SuiteCommands> {
        let sources = project.paths_in_package().into_iter().filter(|path| path.ends_with(".go"));
        let is_small = BTreeSet::from_iter(sources.map(folder_of)).len() <= MOST_PACKAGES;
        let packages = if is_small { "./...".into() } else { package_patterns(project, changed) };
        let command = format!("{OFFLINE} go test -v -vet=off -count=1 ${{CASEBOOK_OBSERVING:+-parallel=1}} {packages}");
        Ok(SuiteCommands { commands: vec![command], is_whole: is_small && project.packages().len() == 1 })
    }

    fn results(&self, output: &str, has_succeeded: bool) -> Vec<TestResult> {
        output::results(output, has_succeeded)
    }

    fn formatter(&self, _project: &Project<'_>, path: &str) -> Option<Formatter> {
        path.ends_with(".go").then(|| Formatter { name: "gofmt", command: "gofmt".into(), is_set_up: true })
    }

    fn linters(&self, project: &Project<'_>, _needs: &Needs, changed: &[String]) -> Result<Vec<Linter>> {
        let command = format!("{OFFLINE} go vet {}", package_patterns(project, changed));
        Ok(vec![Linter { name: "go vet", command, complaints: output::complaints }])
    }
}

impl GoTools {
    /// Go compiles its own library when it is first used. That is done once, for all projects.
    fn copy_standard_library(&self, shell: &Shell<'_>) -> Result<()> {
        const PACKAGES: &str = "testing testing/quick testing/internal/testdeps";
        let builder = shell.builder;
        let key = ("Go's library", self.version()?, builder.replayer.sandbox.isolates());
        let (entry, ()) = builder.replayer.cache.built(&key, |scratch| {
            Shell::preparing(builder, self, scratch, "").build_ahead(&format!("go build {PACKAGES}; go vet {PACKAGES}"))
        })?;
        copy_part(&entry.folder, "build", &shell.scratch)
    }
}
