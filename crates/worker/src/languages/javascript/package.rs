//! What a `package.json` says, and which file an import means.

use serde_json::Value;

use crate::languages::workbench::Project;

pub const MANIFEST: &str = "package.json";
const ENDINGS: [&str; 9] = ["", ".js", ".ts", ".mjs", ".cjs", ".mts", ".json", "/index.js", "/index.ts"];
const DEPENDENCIES: [&str; 4] = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];

pub struct Package<'a> {
    project: &'a Project<'a>,
    /// With its last `/`.
    pub folder: &'a str,
    pub json: Value,
}

impl<'a> Package<'a> {
    pub fn of(project: &'a Project<'a>) -> Self {
        Self::at(project, &project.package)
    }

    fn at(project: &'a Project<'a>, folder: &'a str) -> Self {
        let text = project.read(&format!("{folder}{MANIFEST}")).unwrap_or_default();
        Self { project, folder, json: serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default() }
    }

    /// The project's package, and those whose folders hold it. The nearest is first.
    pub fn with_outer(project: &'a Project<'a>) -> Vec<Self> {
        let folders = project.packages().into_iter().rev().filter(|folder| project.package.starts_with(folder));
        folders.map(|folder| Self::at(project, folder)).collect()
    }

    /// The package from which this one's dependencies are installed: itself, or its workspace's root.
    pub fn installing(project: &'a Project<'a>) -> Self {
        Self::with_outer(project).into_iter().find(Self::is_workspace).unwrap_or(Self::of(project))
    }

    pub fn is_workspace(&self) -> bool {
        !self.json["workspaces"].is_null() || self.has_file("pnpm-workspace.yaml")
    }

    pub fn has_file(&self, name: &str) -> bool {
        self.project.has(&format!("{}{name}", self.folder))
    }

    pub fn name(&self) -> &str {
        self.json["name"].as_str().unwrap_or_default()
    }

    pub fn is_module(&self) -> bool {
        self.json["type"] == "module"
    }

    pub fn script(&self, name: &str) -> Option<&str> {
        self.json["scripts"][name].as_str()
    }

    /// The range of versions that it, or a package around it, asks of that dependency.
    pub fn declared(project: &Project<'_>, dependency: &str) -> Option<String> {
        let range = |package: &Package<'_>| {
            DEPENDENCIES.iter().find_map(|kind| package.json[kind][dependency].as_str().map(str::to_owned))
        };
        Package::with_outer(project).iter().find_map(range)
    }

    /// The path that it gives for its main file, which a build may have to make.
    fn stated_entry(&self) -> String {
        let mut export = &self.json["exports"];
        while let Some(next) = [".", "node", "import", "require", "default"].iter().find_map(|key| export.get(key)) {
            export = next;
        }
        normalised(&format!("{}{}", self.folder, export.as_str().or(self.json["main"].as_str()).unwrap_or("index.js")))
    }

    /// Whether its code must be built before a test can import it.
    pub fn is_generated(&self) -> bool {
        let is_stated = !self.json["main"].is_null() || !self.json["exports"].is_null();
        is_stated && self.script("build").is_some() && existing(self.project, &self.stated_entry()).is_none()
    }

    /// The file that an import of its name means.
    pub fn entry(&self) -> String {
        let stated = self.stated_entry();
        let source =
            || if self.is_generated() { None } else { existing(self.project, &format!("{}src/index", self.folder)) };
        existing(self.project, &stated).or_else(source).unwrap_or(stated)
    }

    /// Node lets a package import itself by name only through its `exports`.
    pub fn can_import_itself(&self) -> bool {
        !self.json["exports"].is_null() && self.entry() == self.stated_entry()
    }

    /// The file of this package that a specifier means in that folder. `None` for other packages.
    pub fn resolve(&self, folder: &str, specifier: &str) -> Option<String> {
        let after_name = if self.name().is_empty() { None } else { specifier.strip_prefix(self.name()) };
        let path = match after_name {
            Some("") => self.folder.to_owned(),
            Some(rest) if rest.starts_with('/') => format!("{}{rest}", self.folder),
            _ if specifier.starts_with('.') => format!("{folder}{specifier}"),
            _ => return None,
        };
        let path = normalised(&path);
        if path == self.folder.trim_end_matches('/') || path == self.entry() {
            return Some(self.entry());
        }
        existing(self.project, &path)
    }
}

fn existing(project: &Project<'_>, path: &str) -> Option<String> {
    let typed = path.strip_suffix("js").map(|stem| format!("{stem}ts"));
    ENDINGS.iter().map(|ending| format!("{path}{ending}")).chain(typed).find(|path| project.has(path))
}

/// Without `.` and `..`, but for any that lead out of the repo.
fn normalised(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !["", "."].contains(part)) {
        match parts.last() {
            Some(last) if part == ".." && *last != ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// As an import in that folder would name the file.
pub fn relative_path(folder: &str, file: &str) -> String {
    let from: Vec<&str> = folder.split_terminator('/').collect();
    let to: Vec<&str> = file.split('/').collect();
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    let up = if shared == from.len() { "./".into() } else { "../".repeat(from.len() - shared) };
    format!("{up}{}", to[shared..].join("/"))
}
