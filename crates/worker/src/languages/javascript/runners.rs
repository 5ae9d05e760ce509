//! JavaScript's test runners: which one a test or a project has, and how each is started.

use casebook_model::{pattern, text::Pattern};

use super::{imports::modules, package::Package, test_file::tests};
use crate::languages::{
    source_text::{Syntax, quoted},
    workbench::Project,
};

/// How many scripts that call each other are followed.
const DEEPEST_SCRIPT: usize = 3;
/// In milliseconds. Our own limit comes first.
const NO_TIMEOUT: u32 = 3_600_000;
pub const VITEST_SETTINGS: &str = "casebook.vitest.config.mjs";
const JEST_SETTINGS: &str = r#"{"rootDir": ".", "transform": {"\\.[cm]?[jt]sx?$": "@swc/jest"}, "moduleNameMapper": {"^(\\..*)\\.js$": ["$1.js", "$1"]}}"#;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Runner {
    NodeTest,
    Vitest,
    Jest,
    Mocha,
    Tape,
    Ava,
    /// A file that checks as it runs.
    None,
}

/// The part of a project's `test` script that starts its runner. Linters and coverage are left out.
pub struct ProjectRunner {
    pub runner: Runner,
    /// Of the package that has the script.
    pub folder: String,
    /// Such as `NODE_ENV=test `.
    variables: String,
    arguments: String,
}

impl Runner {
    /// The program, which is also its package's name.
    pub fn program(self) -> &'static str {
        match self {
            Self::NodeTest | Self::None => "node",
            Self::Vitest => "vitest",
            Self::Jest => "jest",
            Self::Mocha => "mocha",
            Self::Tape => "tape",
            Self::Ava => "ava",
        }
    }

    pub fn of_module(module: &str) -> Option<Self> {
        match module.trim_start_matches("@fast-check/") {
            "node:test" => Some(Self::NodeTest),
            "jest" | "@jest/globals" => Some(Self::Jest),
            name => [Self::Vitest, Self::Mocha, Self::Tape, Self::Ava].into_iter().find(|it| it.program() == name),
        }
    }

    /// By the file's imports or, where it uses globals, by the project's runner and by which globals they are.
    pub fn of_file(project: &Project<'_>, code: &str) -> Self {
        let syntax = Syntax::javascript(code);
        let modules = modules(&syntax);
        if let Some(runner) = modules.iter().find_map(|module| Self::of_module(module)) {
            return runner;
        }
        let tests = tests(&syntax);
        if tests.is_empty() && !code.contains("describe(") {
            return Self::None;
        }

        let has_global_expect =
            code.contains("expect(") && !modules.iter().any(|it| it.contains("chai") || it.contains("expect"));
        let is_beyond_mocha =
            has_global_expect || tests.iter().any(|test| syntax.field(test.call, "function") == "test");
        match ProjectRunner::of(project).map(|own| own.runner) {
            Some(runner @ (Self::Jest | Self::Vitest)) => runner,
            _ if is_beyond_mocha => Self::Jest,
            _ => Self::Mocha,
        }
    }

    /// Each prints TAP, but jest, which prints JSON.
    fn reporter(self) -> &'static str {
        match self {
            Self::NodeTest => "--test-reporter=tap",
            Self::Vitest => "--run --reporter=tap-flat --coverage.enabled=false",
            Self::Jest => "--json --coverage=false",
            Self::Mocha => "--reporter tap --exit",
            Self::Ava => "--tap",
            Self::Tape | Self::None => "",
        }
    }

    /// Runs one file, with none of the project's settings. `file` starts with `./`.
    pub fn command_alone(self, file: &str, is_typed: bool) -> String {
        let settings = match self {
            Self::Vitest => format!("--globals --config {VITEST_SETTINGS}"),
            Self::Jest => format!("--config {}", quoted(JEST_SETTINGS)),
            Self::Mocha => "--no-config --no-package".into(),
            _ => String::new(),
        };
        let needs_loader = is_typed && ![Self::Vitest, Self::Jest].contains(&self);
        self.command(if needs_loader { "NODE_OPTIONS=--import=tsx " } else { "" }, &settings, file)
    }

    fn command(self, variables: &str, settings: &str, file: &str) -> String {
        let file = quoted(file);
        let start = format!("{variables}{} {settings} {}", self.program(), self.reporter());
        match self {
            Self::Vitest => format!("{start} --testTimeout={NO_TIMEOUT} {file}"),
            Self::Jest => format!("{start} --testTimeout={NO_TIMEOUT} --runTestsByPath {file}"),
            Self::Mocha => format!("{start} --timeout {NO_TIMEOUT} {file}"),
            Self::NodeTest | Self::Ava => format!("{start} {file}"),
            Self::Tape => format!("{variables}node {settings} {file}"),
            Self::None => Self::as_one_test(&format!("{start} {file}")),
        }
    }

    /// For a command whose exit code is all that there is to go by.
    pub fn as_one_test(command: &str) -> String {
        format!("if {command}; then echo 'ok 1 - all tests'; else echo 'not ok 1 - all tests'; false; fi")
    }
}

impl ProjectRunner {
    /// That of the nearest package that has one.
    pub fn of(project: &Project<'_>) -> Option<Self> {
        static STEP: Pattern = pattern!(
            r#"^(?:cross-env )?((?:\w+=(?:"[^"]*"|'[^']*'|\S*) )*)(?:.*?[ /])??(?:_?(vitest|jest|mocha|tape|ava)(?:\.js)?(?: (.*))?|(?:node|tsx)( (?:.* )?--test\b.*))$"#
        );
        let of_step = |package: &Package<'_>, step: &str| {
            let found = STEP.captures(step.split(" | ").next()?.trim())?;
            let runner = found.get(2).map_or(Some(Runner::NodeTest), |name| Runner::of_module(name.as_str()))?;
            let loader = if step.contains("tsx --") { "--import tsx" } else { "" };
            let arguments = format!("{loader}{}", found.get(3).or(found.get(4)).map_or("", |it| it.as_str()));
            Some(Self { runner, folder: package.folder.into(), variables: found[1].into(), arguments })
        };
        let packages = Package::with_outer(project);
        packages.iter().find_map(|package| steps(package, "test", 0).iter().find_map(|step| of_step(package, step)))
    }

    fn change_folder(&self) -> String {
        format!("cd \"$SCRATCH/tree/\"{} && ", quoted(&self.folder))
    }

    /// For all the tests of the package in this folder.
    pub fn suite_command(&self, package: &str) -> String {
        static REPORTER: Pattern = pattern!(r"(--(test-)?reporters?(-destination)?|-R)[ =]\S+|--(watch|coverage)\b\S*");
        let Self { runner, folder, variables, arguments } = self;
        let arguments = REPORTER.replace_all(arguments, "");
        let can_filter = [Runner::Jest, Runner::Vitest].contains(runner) && folder != package;
        let filter = if can_filter { quoted(&package[folder.len()..]) } else { String::new() };
        let start = format!("{}{variables}{}", self.change_folder(), runner.program());
        match runner {
            Runner::NodeTest => format!("{start} {} {arguments}", runner.reporter()),
            _ => format!("{start} {arguments} {} {filter}", runner.reporter()),
        }
    }

    /// For one of the project's files, with the loaders and settings that the script names.
    pub fn file_command(&self, path: &str) -> String {
        static SETTING: Pattern = pattern!(
            r"(?:^| )(?:(?:-r|-c|-u|--(?:require|import|loader|compilers|config|ui|file))[ =]\S+|--(?:experimental|harmony|globals|env)\S*)"
        );
        let settings: String = SETTING.find_iter(&self.arguments).map(|found| found.as_str()).collect();
        let file = format!("./{}", &path[self.folder.len()..]);
        self.change_folder() + &self.runner.command(&self.variables, &settings, &file)
    }
}

/// The commands of a script, with those of the scripts that it calls.
fn steps(package: &Package<'_>, script: &str, depth: usize) -> Vec<String> {
    static CALL: Pattern =
        pattern!(r"(?:npm run|npm run-script|(?:pnpm|yarn)(?: run)?|run-[sp]|npm-run-all)(?: -[\w-]+)*((?: [\w:-]+)+)");
    let mut all = Vec::new();
    for step in package.script(script).unwrap_or_default().split("&&").map(str::trim) {
        let names = CALL.captures(step).and_then(|found| found.get(1)).map_or("", |names| names.as_str());
        if depth < DEEPEST_SCRIPT {
            all.extend(names.split_whitespace().flat_map(|name| steps(package, name, depth + 1)));
        }
        all.push(step.to_owned());
    }
    all
}
