//! Installing a package's dependencies, and the tools that its tests are lent. No package's scripts are run.

use anyhow::{Context, Result, ensure};
use casebook_model::{pattern, proof::language::KnownLanguage, text::Pattern};
use chrono::NaiveDate;
use serde_json::Value;

use super::{
    Node,
    imports::{Kind, imports, modules, package_of},
    package::{MANIFEST, Package},
    runners::Runner,
};
use crate::{
    folder,
    languages::{
        source_text::{Syntax, quoted},
        workbench::{Needs, Project, Shell, Tools},
    },
};

/// A report is untrusted, so these alone are installed merely because a test imports them.
const TOOLS: [&str; 10] = [
    "fast-check",
    "@fast-check/vitest",
    "@fast-check/jest",
    "@fast-check/ava",
    "vitest",
    "@jest/globals",
    "mocha",
    "tape",
    "ava",
    "chai",
];
/// A range of versions, as against a git host, a folder or a workspace.
static IN_REGISTRY: Pattern = pattern!(r"^(npm:.*|[\w\s.*^~<>=|+-]*)$");

pub fn is_tool(package: &str) -> bool {
    TOOLS.contains(&package)
}

/// npm takes the newest version of that day which says that it runs on this Node.js.
fn npm_install(shell: &Shell<'_>, start: &str, arguments: &str, day: Option<NaiveDate>) -> Result<()> {
    let command = format!("{start}npm install --legacy-peer-deps {arguments}");
    if let Some(day) = day
        && shell.fetch(&format!("{command} --before={day}T23:59:59Z")).is_ok()
    {
        return Ok(());
    }
    shell.fetch(&command).map(drop)
}

pub fn install_dependencies(shell: &Shell<'_>, project: &Project<'_>, needs: &Needs) -> Result<()> {
    let package = Package::installing(project);
    ensure!(package.json.is_object(), "{} has no {MANIFEST} that can be read", project.variant.version());
    if needs.is_whole
        && let Some(command) = own_installer(project, &package)
    {
        return shell.fetch(&format!("{}{command}", change_folder(&package))).map(drop);
    }

    let is_installable = |range: &str| IN_REGISTRY.is_match(range) || range.starts_with("file:");
    if !needs.is_whole {
        return install_with(shell, project, &package, |name, _| needs.libraries.contains(name));
    }
    // A tool for releases or changelogs may well depend on a git host.
    install_with(shell, project, &package, |_, range| is_installable(range)).or_else(|_| {
        let text = tests_and_settings(project);
        install_with(shell, project, &package, |name, range| is_installable(range) && serves_tests(name, &text))
    })
}

fn change_folder(package: &Package<'_>) -> String {
    format!("cd \"$SCRATCH/tree/\"{} && ", quoted(package.folder))
}

/// The text of the project's code, and of the settings of its tools.
fn tests_and_settings(project: &Project<'_>) -> String {
    let counts = |path: &&str| KnownLanguage::of_path(path).is_some() || path.contains("rc") && !path.ends_with(".md");
    let script = Package::of(project).script("test").unwrap_or_default().to_owned();
    project.paths().filter(counts).filter_map(|path| project.read(path)).chain([script]).collect()
}

fn serves_tests(dependency: &str, tests_and_settings: &str) -> bool {
    static TOOL: Pattern =
        pattern!(r"eslint|prettier|babel|biome|typescript|jest|vitest|^(xo|mocha|tape|ava|tsx|ts-node)$");
    let is_named = ["'", "\""].iter().any(|quote| tests_and_settings.contains(&format!("{quote}{dependency}")));
    is_named || TOOL.is_match(dependency)
}

/// With those of its devDependencies that are wanted, by their names and ranges.
fn install_with(
    shell: &Shell<'_>,
    project: &Project<'_>,
    package: &Package<'_>,
    is_wanted: impl Fn(&str, &str) -> bool,
) -> Result<()> {
    let mut json = package.json.clone();
    if let Some(Value::Object(list)) = json.get_mut("devDependencies") {
        list.retain(|name, range| is_wanted(name, range.as_str().unwrap_or_default()));
    }
    // A user of the package would bring these.
    for (name, range) in package.json["peerDependencies"].as_object().into_iter().flatten() {
        if let Value::Null | Value::Object(_) = json["devDependencies"]
            && json["devDependencies"][name].is_null()
        {
            json["devDependencies"][name] = range.clone();
        }
    }
    let kinds = ["dependencies", "devDependencies", "optionalDependencies"];
    if !package.is_workspace() && kinds.iter().all(|kind| json[kind].as_object().is_none_or(|list| list.is_empty())) {
        return Ok(());
    }

    let path = format!("{}{MANIFEST}", package.folder);
    let write = |text: &str| folder::write(&shell.scratch, &format!("tree/{path}"), Some(text));
    write(&json.to_string())?;
    let day = if package.has_file("package-lock.json") { None } else { project.variant.environment.day };
    npm_install(shell, &change_folder(package), "--no-save", day)?;
    write(&project.read(&path).unwrap_or_default())
}

/// For a project that has another installer's lock file.
fn own_installer(project: &Project<'_>, package: &Package<'_>) -> Option<&'static str> {
    if package.has_file("pnpm-lock.yaml") || package.has_file("pnpm-workspace.yaml") {
        return Some(
            "npx --yes pnpm@10 install --no-frozen-lockfile --ignore-scripts --config.manage-package-manager-versions=false",
        );
    }
    if !package.is_workspace() {
        return None;
    }
    let lock = project.read(&format!("{}yarn.lock", package.folder))?;
    Some(match lock.contains("__metadata:") {
        true => {
            "YARN_NODE_LINKER=node-modules YARN_IGNORE_PATH=1 YARN_NPM_REGISTRY_SERVER=$(npm config get registry) \
             YARN_HTTPS_PROXY=$HTTPS_PROXY npx --yes --package @yarnpkg/cli-dist yarn install --no-immutable --mode=skip-build"
        }
        false => "npx --yes yarn@1 install --ignore-scripts --ignore-engines",
    })
}

/// Lets a test import and start the tools that it needs. Node looks for them in the folder above the tree.
pub fn lend_tools(shell: &mut Shell<'_>, project: &Project<'_>, needs: &Needs, mut wanted: Vec<String>) -> Result<()> {
    wanted.retain(|name| !needs.is_whole || Package::declared(project, name).is_none());
    wanted.sort();
    wanted.dedup();
    if wanted.is_empty() {
        return Ok(());
    }
    let specifiers = wanted.iter().map(|name| quoted(&format!("{name}@{}", tool_range(project, name))));
    let specifiers = Vec::from_iter(specifiers).join(" ");
    let day = project.tests.subject.context.ran_at.map(|at| at.date_naive());

    let builder = shell.builder;
    let key = ("lent packages", &specifiers, day, Node.version()?, builder.replayer.sandbox.index_settings());
    let (entry, ()) = builder.replayer.cache.built(&key, |scratch| {
        folder::write(scratch, &format!("tree/{MANIFEST}"), Some("{}"))?;
        let shell = Shell::preparing(builder, &Node, scratch, "");
        npm_install(&shell, "", &specifiers, day).with_context(|| format!("cannot install {specifiers}"))?;
        folder::remove_all(&folder::below(scratch, Node.downloads())?);
        Ok(())
    })?;

    let packages = format!("{}/tree/node_modules", shell.borrow(entry, "packages"));
    let link = shell.scratch.join("node_modules");
    let _ = std::fs::remove_file(&link);
    std::os::unix::fs::symlink(packages, link)?;

    // A runner's plugin must import the project's copy of that runner, and so must lie where the project's packages do.
    if wanted.iter().any(|name| name.starts_with("@fast-check/")) {
        shell.build("mkdir -p node_modules && cp -R \"$SCRATCH/node_modules/@fast-check\" node_modules/")?;
    }
    Ok(())
}

/// The tools that the finding's tests import, and those that this runner needs.
pub fn tools_for(project: &Project<'_>, code: &str, runner: Runner, is_typed: bool) -> Vec<String> {
    let imported = modules(&Syntax::javascript(&format!("{}\n{code}", project.all_test_code())));
    let mut tools: Vec<&str> = imported.iter().map(|module| package_of(module)).filter(|name| is_tool(name)).collect();
    if tools.iter().any(|name| name.starts_with("@fast-check/")) {
        tools.push("fast-check");
    }
    match runner {
        Runner::Jest => tools.extend(["jest", "@swc/jest", "@swc/core"]),
        Runner::NodeTest | Runner::None => {}
        _ => tools.push(runner.program()),
    }
    if is_typed && ![Runner::Jest, Runner::Vitest].contains(&runner) {
        tools.push("tsx");
    }
    tools.into_iter().map(str::to_owned).collect()
}

/// The versions that have what the tests use.
fn tool_range(project: &Project<'_>, tool: &str) -> String {
    static GONE_IN_FAST_CHECK_4: Pattern = pattern!(
        r"\bfc\.(char|ascii\w*|hexa\w*|base64|unicode\w*|fullUnicode\w*|char16bits|string16bits|stringOf|bigUintN?|bigIntN|uuidV)\(|withDeletedKeys"
    );
    let code = project.all_test_code();
    let has_default_import = |name: &str| {
        let imports = imports(&Syntax::javascript(&code));
        imports.iter().any(|import| import.module == name && import.kind == Kind::Default)
    };
    let declared = Package::declared(project, tool).filter(|range| IN_REGISTRY.is_match(range));
    let vitest = Package::declared(project, "vitest").unwrap_or_default();
    let has_vitest_before_4 = vitest.trim_start_matches(['^', '~']).starts_with(['0', '1', '2', '3']);
    match tool {
        "fast-check" if GONE_IN_FAST_CHECK_4.is_match(&code) => "<4".into(),
        "fast-check" if has_default_import(tool) => match declared {
            Some(range) if !project.variant.environment.is_release => range,
            _ => "<5".into(),
        },
        "@fast-check/vitest" if has_vitest_before_4 => "<0.3".into(),
        "chai" if has_default_import(tool) || code.contains("require(") => "<5".into(),
        // With `*`, npm would take the latest whatever Node.js that needs.
        _ => ">=0.0.1".into(),
    }
}
