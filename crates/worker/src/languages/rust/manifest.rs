//! What a crate's `Cargo.toml` says, and the copy of it with which a test is built.

use std::collections::BTreeSet;

use casebook_model::{pattern, text::Pattern};
use toml::{Table, Value};

use crate::languages::{
    source_text::{folder_of, stem_of},
    workbench::{Needs, Project},
};

pub const MANIFEST: &str = "Cargo.toml";
/// A report is untrusted, so these alone are added to a crate merely because a test names them.
pub const WIDELY_USED: [&str; 2] = ["serde", "serde_json"];
const DEV_DEPENDENCIES: [&str; 2] = ["dev-dependencies", "dev_dependencies"];

pub struct Manifest<'a> {
    project: &'a Project<'a>,
    table: Table,
}

/// As code spells a crate's name.
pub fn identifier(name: &str) -> String {
    name.replace('-', "_")
}

pub fn library_name(table: &Table) -> Option<String> {
    let name = |part: &str| table.get(part)?.get("name")?.as_str();
    name("lib").or(name("package")).map(identifier)
}

impl<'a> Manifest<'a> {
    pub fn of(project: &'a Project<'a>) -> Self {
        Self { project, table: project.manifest().parse().unwrap_or_default() }
    }

    pub fn library_name(&self) -> String {
        library_name(&self.table).unwrap_or_default()
    }

    fn setting(&self, part: &str, name: &str) -> Option<&Value> {
        self.table.get(part)?.get(name)
    }

    /// That of the workspace, if the crate takes it from there.
    pub fn edition(&self) -> String {
        static IN_WORKSPACE: Pattern = pattern!(r#"(?m)^(?:package\.)?edition\s*=\s*"(\d+)""#);
        let of_workspace = |folder: &str| {
            let text = self.project.read(&format!("{folder}{MANIFEST}"))?;
            Some(IN_WORKSPACE.captures(&text)?[1].to_owned())
        };
        match self.setting("package", "edition") {
            None => "2015".into(),
            Some(Value::String(edition)) => edition.clone(),
            Some(_) => {
                let above = self.project.packages().into_iter().filter(|it| self.project.package.starts_with(it));
                above.rev().find_map(of_workspace).unwrap_or("2021".into())
            }
        }
    }

    /// `None` if the crate is only a program.
    pub fn library_root(&self) -> Option<String> {
        let path = self.setting("lib", "path").and_then(Value::as_str).unwrap_or("src/lib.rs");
        Some(self.project.path(path.trim_start_matches("./"))).filter(|path| self.project.has(path))
    }

    pub fn root(&self) -> String {
        self.library_root().unwrap_or(self.project.path("src/main.rs"))
    }

    /// With those for some platforms alone.
    fn dependencies(&self, kinds: &[&str]) -> Vec<(&String, &Value)> {
        let platforms = self.table.get("target").and_then(Value::as_table).into_iter().flat_map(Table::values);
        let tables = platforms.filter_map(Value::as_table).chain([&self.table]);
        tables.flat_map(|table| kinds.iter().filter_map(|kind| table.get(*kind)?.as_table())).flatten().collect()
    }

    pub fn dev_dependencies(&self) -> Vec<String> {
        self.dependencies(&DEV_DEPENDENCIES).into_iter().map(|(name, _)| name.clone()).collect()
    }

    /// Whether a test with these features can use the crate of that name.
    pub fn provides(&self, name: &str, features: &BTreeSet<String>) -> bool {
        let is_there = |(known, about): (&String, &Value)| {
            identifier(known) == identifier(name) && (about.get("optional").is_none() || features.contains(known))
        };
        self.dependencies(&["dependencies", DEV_DEPENDENCIES[0], DEV_DEPENDENCIES[1]]).into_iter().any(is_there)
    }

    /// Those that are off unless a user asks for them.
    pub fn optional_features(&self) -> BTreeSet<String> {
        let table = self.table.get("features").and_then(Value::as_table).cloned().unwrap_or_default();
        let written = table.to_string();
        let optional =
            self.dependencies(&["dependencies"]).into_iter().filter(|(_, about)| about.get("optional").is_some());
        let implied = optional.map(|(name, _)| name).filter(|name| !written.contains(&format!("\"dep:{name}\"")));
        let mut features: BTreeSet<String> = table.keys().chain(implied).cloned().collect();

        let mut enabled = vec!["default".to_owned()];
        while let Some(feature) = enabled.pop() {
            if features.remove(&feature) {
                let more = table.get(&feature).and_then(Value::as_array).into_iter().flatten();
                enabled.extend(more.filter_map(Value::as_str).map(str::to_owned));
            }
        }
        features
    }

    /// Those without which cargo leaves the file out, or the file leaves its tests out.
    pub fn features_of_test_file(&self, file: &str) -> Vec<String> {
        static GATE: Pattern = pattern!(r"(?m)^#!\[cfg\(.*|^#\[cfg\(all\(test, feature.*");
        let name = self.test_target(file).map(Value::from);
        let targets = self.table.get("test").and_then(Value::as_array).into_iter().flatten();
        let required =
            targets.filter(|target| target.get("name") == name.as_ref()).filter_map(|it| it.get("required-features"));

        let text = self.project.read(file).unwrap_or_default();
        let gates = GATE.find_iter(&text).map(|gate| gate.as_str().to_owned()).filter(|gate| !gate.contains("not("));
        let named: String = gates.chain(required.map(Value::to_string)).collect();
        self.optional_features().into_iter().filter(|feature| named.contains(&format!("\"{feature}\""))).collect()
    }

    /// Each with its name and its path in the repo.
    fn listed_targets(&self, kind: &str) -> Vec<(String, String)> {
        let named = |target: &Value| {
            let name = target.get("name")?.as_str()?;
            let path = target.get("path").and_then(Value::as_str).map_or(format!("tests/{name}.rs"), str::to_owned);
            Some((name.to_owned(), self.project.path(path.trim_start_matches("./"))))
        };
        self.table.get(kind).and_then(Value::as_array).into_iter().flatten().filter_map(named).collect()
    }

    /// The name of the test target that has this file. `None` for a file of the library or of a program.
    pub fn test_target(&self, file: &str) -> Option<String> {
        let listed = self.listed_targets("test");
        if let Some((name, _)) = listed.iter().find(|(_, path)| path == file) {
            return Some(name.clone());
        }
        let in_tests = file.strip_prefix(&self.project.path("tests/"))?;
        let top = in_tests.split(['/', '.']).next().unwrap_or_default();
        let declares_it = |(_, path): &&(String, String)| {
            let is_beside = file.starts_with(folder_of(path)) && folder_of(path) != self.project.path("tests/");
            is_beside || self.project.read(path).is_some_and(|text| text.contains(&format!("mod {top};")))
        };
        Some(listed.iter().find(declares_it).map_or(top, |(name, _)| name).to_owned())
    }

    /// cargo's flags for the target that has this file.
    pub fn target_flags(&self, file: &str) -> Vec<String> {
        let listed_program = self.listed_targets("bin").into_iter().find(|(_, path)| path == file).map(|it| it.0);
        let is_main = self.library_root().is_none() || file == self.project.path("src/main.rs");
        let package = self.setting("package", "name").and_then(Value::as_str).unwrap_or_default();
        match (self.test_target(file), listed_program) {
            (Some(test), _) => vec!["--test".into(), test],
            (None, Some(program)) => vec!["--bin".into(), program],
            _ if folder_of(file) == self.project.path("src/bin/") => vec!["--bin".into(), stem_of(file).into()],
            _ if is_main => vec!["--bin".into(), package.into()],
            _ => vec!["--lib".into()],
        }
    }

    /// Its text, with only the dev-dependencies that are needed. A published crate lists its tests one by one, so a
    /// `new_test` is listed too: its path, and the edition that it is written in.
    pub fn for_test(&self, needs: &Needs, new_test: Option<(&str, &str)>) -> String {
        let mut table = self.table.clone();
        if !needs.is_whole {
            self.keep_dev_dependencies(&mut table, &needs.libraries);
        }
        for name in WIDELY_USED.into_iter().filter(|name| needs.libraries.contains(*name)) {
            if !self.provides(name, &needs.features)
                && let Value::Table(list) = table.entry(DEV_DEPENDENCIES[0]).or_insert(Table::new().into())
            {
                let features = if name == "serde" { vec!["derive"] } else { Vec::new() };
                let about = [("version".to_owned(), "1".into()), ("features".to_owned(), features.into())];
                list.insert(name.into(), Table::from_iter(about).into());
            }
        }

        if let Some((path, edition)) = new_test
            && !self.listed_targets("test").iter().any(|(_, listed)| listed == path)
            && let Value::Array(tests) = table.entry("test").or_insert(Value::Array(Vec::new()))
        {
            let about = [("name", stem_of(path)), ("path", self.project.relative(path)), ("edition", edition)];
            tests.push(Table::from_iter(about.map(|(name, value)| (name.to_owned(), value.into()))).into());
        }
        table.to_string()
    }

    /// Its text, with one more dependency in a folder of its own.
    pub fn with_dependency(&self, name: &str, folder: &str) -> String {
        let mut table = self.table.clone();
        if let Value::Table(list) = table.entry("dependencies").or_insert(Table::new().into()) {
            list.insert(name.into(), Table::from_iter([("path".to_owned(), folder.into())]).into());
        }
        table.to_string()
    }

    /// One that a feature names must stay too, or cargo refuses the manifest.
    fn keep_dev_dependencies(&self, table: &mut Table, wanted: &BTreeSet<String>) {
        let features = self.table.get("features").map(Value::to_string).unwrap_or_default();
        let is_normal = |name: &str| self.dependencies(&["dependencies"]).iter().any(|(known, _)| *known == name);
        let is_kept =
            |name: &str| wanted.contains(name) || (features.contains(&format!("\"{name}/")) && !is_normal(name));
        let thin_out = |table: &mut Table| {
            for kind in DEV_DEPENDENCIES {
                if let Some(Value::Table(list)) = table.get_mut(kind) {
                    list.retain(|name, _| is_kept(name));
                }
            }
        };

        thin_out(table);
        if let Some(Value::Table(platforms)) = table.get_mut("target") {
            platforms.iter_mut().filter_map(|(_, platform)| platform.as_table_mut()).for_each(thin_out);
        }
    }
}
