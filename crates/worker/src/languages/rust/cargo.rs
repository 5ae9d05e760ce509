//! Running cargo, rustfmt and clippy.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use casebook_model::proof::test_results::TestResult;
use serde::Deserialize;

use super::{
    arranging::{self, TEST_FILE, uses_crate},
    manifest::{MANIFEST, Manifest, identifier, library_name},
    output,
    watching::CALLS_CRATE,
};
use crate::{
    folder,
    languages::{
        source_text::{folder_of, quoted},
        workbench::{Arrangement, Built, Formatter, Linter, Needs, Project, Shell, SuiteCommands, TestCode, Tools},
    },
    sandbox::toolchains::ask,
};

/// The crates that a test is lent where its project does not have them, each with its version. Each is built once, for
/// all projects.
const LENT: [(&str, &str); 6] = [
    ("proptest", "1"),
    ("proptest-derive", "0"),
    ("test-strategy", "0"),
    ("quickcheck", "1"),
    ("quickcheck_macros", "1"),
    ("rand", "0"),
];
/// An old crate may deny warnings that it did not have in its day.
const RUSTFLAGS: &str = "--cap-lints=warn";

pub struct Cargo;

/// A line of what cargo prints with `--message-format=json`.
#[derive(Deserialize)]
struct Message {
    executable: Option<String>,
    #[serde(default)]
    filenames: Vec<String>,
    target: Target,
}

#[derive(Deserialize)]
struct Target {
    name: String,
}

fn messages(printed: &str) -> impl DoubleEndedIterator<Item = Message> {
    printed.lines().filter_map(|line| serde_json::from_str(line).ok())
}

/// With those that every build has.
fn flags(needs: &Needs) -> String {
    let features = needs.features.iter().map(|feature| format!(" --features {}", quoted(feature)));
    format!("--offline --ignore-rust-version{}", features.collect::<String>())
}

fn clippy(project: &Project<'_>, needs: &Needs) -> String {
    let library = if Manifest::of(project).library_root().is_some() { "--lib" } else { "" };
    format!("cargo clippy {library} --bins --tests --keep-going --no-deps --message-format=short {}", flags(needs))
}

impl Tools for Cargo {
    fn version(&self) -> Result<String> {
        static VERSION: LazyLock<Option<String>> = LazyLock::new(|| ask("rustc", &["--version"]));
        let version = VERSION.as_ref().context("Rust is not installed here; get it from https://rustup.rs")?;
        Ok(version.split(" (").next().unwrap_or(version).into())
    }

    fn manifest(&self) -> &'static str {
        MANIFEST
    }

    fn package_name(&self, manifest: &str) -> Option<String> {
        library_name(&manifest.parse().ok()?)
    }

    fn downloads(&self) -> &'static str {
        "home/.cargo"
    }

    fn variables(&self, scratch: &str, downloads: &str) -> Vec<(&'static str, String)> {
        vec![
            ("CARGO_HOME", downloads.into()),
            ("CARGO_TARGET_DIR", format!("{scratch}/build")),
            ("CARGO_PROFILE_DEV_DEBUG", "0".into()),
            ("CARGO_PROFILE_TEST_DEBUG", "0".into()),
            ("CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback".into()),
            ("RUSTFLAGS", RUSTFLAGS.into()),
            ("RUSTC_BOOTSTRAP", CALLS_CRATE.into()),
            ("RUSTDOCFLAGS", RUSTFLAGS.into()),
            ("PROPTEST_DISABLE_FAILURE_PERSISTENCE", "1".into()),
        ]
    }

    fn prepare(&self, shell: &mut Shell<'_>, project: &Project<'_>, needs: &Needs) -> Result<()> {
        ensure!(project.has(&project.path(MANIFEST)), "{} has no {MANIFEST}", project.variant.version());
        let manifest = Manifest::of(project);
        let write = |path: &str, text: &str| folder::write(&shell.scratch, &format!("tree/{path}"), Some(text));
        write(&project.path(MANIFEST), &manifest.for_test(needs, None))?;
        shell.fetch("cargo fetch")?;

        // cargo goes by the times of files, and an archive's are older than what was built of another version.
        shell.build("find \"$SCRATCH/tree\" -type f -exec touch {} +")?;
        let flags = flags(needs);
        if needs.is_whole {
            return shell.build_ahead(&format!("cargo test --no-run {flags}; {}", clippy(project, needs)));
        }

        // Dev-dependencies are built only for a test.
        let test_file = project.path(TEST_FILE);
        write(&project.path(MANIFEST), &manifest.for_test(needs, Some((&test_file, "2021"))))?;
        write(&test_file, "")?;
        shell.build_ahead(&format!("cargo test --no-run --test casebook_test {flags}"))
    }

    fn arrangements(&self, project: &Project<'_>, test: &TestCode<'_>) -> Vec<Arrangement> {
        arranging::arrangements(project, test)
    }

    fn in_place(&self, project: &Project<'_>, file: &str) -> Arrangement {
        arranging::in_place(project, file)
    }

    fn build(&self, shell: &mut Shell<'_>, project: &Project<'_>, arrangement: &Arrangement) -> Result<Built> {
        let Arrangement { needs, test_file, names, .. } = arrangement;
        let manifest = Manifest::of(project);
        let code = project.read(test_file).unwrap_or_default();

        let mut lent = String::new();
        for (name, version) in LENT {
            if uses_crate(&code, name)
                && !manifest.provides(name, &needs.features)
                && manifest.library_name() != identifier(name)
            {
                lent += &self.lend(shell, name, version)?;
            }
        }
        let target = Vec::from_iter(manifest.target_flags(test_file).iter().map(|flag| quoted(flag))).join(" ");
        let built = shell.build(&format!(
            "cargo rustc --profile test {target} {} --message-format=json-render-diagnostics -- -A warnings {lent}",
            flags(needs)
        ))?;

        let program = messages(&built.stdout).rev().find_map(|message| message.executable);
        let program = match program {
            Some(program) if built.has_succeeded() => program,
            _ => return Ok(Built::Failed(built)),
        };
        let names = Vec::from_iter(names.iter().map(|name| quoted(name))).join(" ");
        Ok(Built::Command(format!(
            "CARGO_MANIFEST_DIR=\"$PWD\" PROPTEST_RNG_SEED=\"$CASEBOOK_SEED\" {} --test-threads=1 {names}",
            quoted(&program)
        )))
    }

    fn suite(&self, project: &Project<'_>, needs: &Needs, _changed: &[String]) -> Result<SuiteCommands> {
        let command = format!("PROPTEST_RNG_SEED=0 cargo test --no-fail-fast {}", flags(needs));
        // An example or one test file that no longer compiles keeps all from running.
        let commands = vec![command.clone(), format!("{command} --lib")];
        let is_workspace =
            |folder: &str| project.read(&format!("{folder}{MANIFEST}")).is_some_and(|it| it.contains("members"));
        Ok(SuiteCommands { commands, is_whole: !project.packages().into_iter().any(is_workspace) })
    }

    fn results(&self, output: &str, has_succeeded: bool) -> Vec<TestResult> {
        output::results(output, has_succeeded)
    }

    fn formatter(&self, project: &Project<'_>, path: &str) -> Option<Formatter> {
        let is_settings = |file: &str| file.ends_with("rustfmt.toml") && path.starts_with(folder_of(file));
        let command = format!("rustfmt --edition {}", quoted(&Manifest::of(project).edition()));
        path.ends_with(".rs").then(|| Formatter {
            name: "rustfmt",
            command,
            is_set_up: project.paths().any(is_settings),
        })
    }

    fn linters(&self, project: &Project<'_>, needs: &Needs, _changed: &[String]) -> Result<Vec<Linter>> {
        ensure!(
            ask("cargo", &["clippy", "--version"]).is_some(),
            "clippy is not installed; run `rustup component add clippy`"
        );
        Ok(vec![Linter { name: "clippy", command: clippy(project, needs), complaints: output::complaints }])
    }
}

impl Cargo {
    /// Gives rustc's flags for the crate.
    fn lend(&self, shell: &mut Shell<'_>, name: &str, version: &str) -> Result<String> {
        let builder = shell.builder;
        let sandbox = &builder.replayer.sandbox;
        let key = ("lent crate", name, version, self.version()?, sandbox.isolates(), sandbox.index_settings());
        let (entry, file): (_, String) = builder.replayer.cache.built(&key, |scratch| {
            let manifest = format!(
                "package = {{ name = \"lender\", edition = \"2021\" }}\ndependencies.{name} = \"{version}\"\n[workspace]\n"
            );
            folder::write(scratch, "tree/Cargo.toml", Some(&manifest))?;
            folder::write(scratch, "tree/src/lib.rs", Some(""))?;
            let mut shell = Shell::preparing(builder, self, scratch, "");
            shell.fetch("cargo fetch").with_context(|| format!("cannot fetch {name}"))?;

            // The project may have the very same version of one of its dependencies, and rustc must tell the two apart.
            shell.set("RUSTFLAGS", format!("{RUSTFLAGS} -C metadata={name}"));
            let built = shell.build("cargo build --offline --message-format=json-render-diagnostics")?;
            builder.log(&format!("Building {name}"), &built.stderr);
            let library = messages(&built.stdout).rfind(|message| identifier(&message.target.name) == identifier(name));
            let path = library.and_then(|it| it.filenames.into_iter().next()).with_context(|| format!("{name} does not build"))?;
            Ok(path[folder_of(&path).len()..].to_owned())
        })?;

        let folder = format!("{}/build/debug/deps", shell.borrow(entry, name));
        let library = format!("{}={folder}/{file}", identifier(name));
        Ok(format!(" -L {} --extern {}", quoted(&format!("dependency={folder}")), quoted(&library)))
    }
}
