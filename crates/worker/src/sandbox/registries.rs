//! The package registries that the user's pip, uv, npm, cargo and Go are set up for.
//!
//! A task is given the few settings that lead there, and none of the files that they came from, which hold tokens too.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow};
use casebook_model::{pattern, text::Pattern};
use configparser::ini::Ini;
use reqwest::Url;

use super::proxy::{AllowedHost, Gateway, private_registry};

#[rustfmt::skip]
const VARIABLES: &[&str] = &[
    "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_NO_INDEX", "PIP_FIND_LINKS", "PIP_TRUSTED_HOST", "PIP_CERT",
    "PIP_CONSTRAINT", "PIP_ONLY_BINARY", "PIP_PREFER_BINARY", "PIP_TIMEOUT", "PIP_DEFAULT_TIMEOUT", "PIP_RETRIES",
    "UV_DEFAULT_INDEX", "UV_HTTP_TIMEOUT", "UV_HTTP_RETRIES", "UV_SYSTEM_CERTS", "UV_NATIVE_TLS",
    "NPM_CONFIG_REGISTRY", "NODE_EXTRA_CA_CERTS",
    "CARGO_HTTP_CAINFO", "CARGO_HTTP_TIMEOUT", "CARGO_HTTP_MULTIPLEXING",
    "GOPROXY", "GOSUMDB", "GONOSUMDB",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
];
/// In the sandbox our own proxy takes their place, and goes through the user's.
const PROXY_VARIABLES: [&str; 6] = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"];
/// Mirrors often send their users on to these for the files.
const DOWNLOAD_HOSTS: [&str; 3] = ["files.pythonhosted.org", "static.crates.io", "sum.golang.org"];
const NPM_SETTINGS: &str = ".npmrc";
const CARGO_SETTINGS: &str = ".cargo/config.toml";

static ORIGIN: Pattern = pattern!(r#"https?://[^\s/"',|]+"#);

/// As the user wrote them, passwords included.
#[derive(Default)]
pub struct Registries {
    variables: BTreeMap<String, String>,
    /// For settings that no variable can give. The text of each file, by its path in a home folder.
    home_files: BTreeMap<&'static str, String>,
    /// The index that takes the place of crates.io.
    crates_mirror: Option<String>,
}

/// What one task's installers are given.
#[derive(Default)]
pub struct InstallerSetup {
    pub variables: BTreeMap<String, String>,
    pub home_files: BTreeMap<&'static str, String>,
    /// The certificates and folders of packages that the variables name.
    pub readable: Vec<PathBuf>,
    pub hosts: Vec<AllowedHost>,
    pub gateways: Vec<Gateway>,
}

/// The `name=value` lines of a file. One that is not there has none.
fn assignments(file: &Path) -> Vec<(String, String)> {
    let text = fs::read_to_string(file).unwrap_or_default();
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    pairs.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())).collect()
}

impl Registries {
    pub fn of_user() -> Result<Self> {
        let home = env::home_dir().unwrap_or_default();
        let cargo_home = env::var_os("CARGO_HOME").map_or_else(|| home.join(".cargo"), PathBuf::from);
        let mut pip_files = vec!["/etc/pip.conf".into(), home.join(".pip/pip.conf"), home.join(".config/pip/pip.conf")];
        pip_files.extend(env::var_os("PIP_CONFIG_FILE").map(PathBuf::from));

        // Later settings win, as they do in the tools themselves.
        let mut registries = Self::default();
        for file in pip_files {
            registries.read_pip(&file)?;
        }
        for file in ["/etc/uv/uv.toml".into(), home.join(".config/uv/uv.toml")] {
            registries.read_uv(&file)?;
        }
        registries.read_npm(&home.join(NPM_SETTINGS));
        registries.read_cargo(&cargo_home.join("config.toml"))?;
        for (name, value) in assignments(&home.join(".config/go/env")) {
            registries.set(&name, &value);
        }
        for (name, value) in env::vars_os() {
            registries.set(&name.to_string_lossy(), &value.to_string_lossy());
        }
        Ok(registries)
    }

    fn set(&mut self, name: &str, value: &str) {
        let name = name.to_uppercase().replace('-', "_");
        if VARIABLES.contains(&name.as_str()) && !value.is_empty() {
            self.variables.insert(name, value.replace('\n', " ").trim().to_owned());
        }
    }

    fn read_pip(&mut self, file: &Path) -> Result<()> {
        let Ok(text) = fs::read_to_string(file) else { return Ok(()) };
        let mut parser = Ini::new();
        parser.set_multiline(true);
        parser.set_inline_comment_symbols(Some(&[]));
        let sections = parser.read(text).map_err(|why| anyhow!("cannot read {}: {why}", file.display()))?;

        for (name, value) in ["global", "install"].into_iter().filter_map(|section| sections.get(section)).flatten() {
            self.set(&format!("PIP_{name}"), value.as_deref().unwrap_or_default());
        }
        Ok(())
    }

    /// Keeps whether uv trusts the system's certificates, under its present name and its former one.
    fn read_uv(&mut self, file: &Path) -> Result<()> {
        let Ok(text) = fs::read_to_string(file) else { return Ok(()) };
        let settings: toml::Table = text.parse().map_err(|why| anyhow!("cannot read {}: {why}", file.display()))?;
        for name in ["system-certs", "native-tls"] {
            if let Some(is_on) = settings.get(name).and_then(toml::Value::as_bool) {
                self.set(&format!("UV_{name}"), &is_on.to_string());
            }
        }
        Ok(())
    }

    fn read_npm(&mut self, file: &Path) {
        for (name, value) in assignments(file) {
            if name.starts_with('@') && name.ends_with(":registry") {
                self.home_files.entry(NPM_SETTINGS).or_default().push_str(&format!("{name}={value}\n"));
            } else {
                self.set(&format!("NPM_CONFIG_{name}"), value.trim_matches('"'));
            }
        }
    }

    /// Keeps the mirror that takes the place of crates.io.
    fn read_cargo(&mut self, file: &Path) -> Result<()> {
        let Ok(text) = fs::read_to_string(file) else { return Ok(()) };
        let settings: toml::Table = text.parse().map_err(|why| anyhow!("cannot read {}: {why}", file.display()))?;
        let setting = |table: &str, name: &str, key: &str| settings.get(table)?.get(name)?.get(key)?.as_str();

        let Some(mirror) = setting("source", "crates-io", "replace-with") else { return Ok(()) };
        if let Some(url) = setting("source", mirror, "registry").or(setting("registries", mirror, "index")) {
            let text = format!("source.crates-io.replace-with = \"mirror\"\nsource.mirror.registry = {url:?}\n");
            self.home_files.insert(CARGO_SETTINGS, text);
            self.crates_mirror = Some(url.into());
        }
        Ok(())
    }

    pub fn index_settings(&self) -> Vec<(&str, &str)> {
        let chooses_index = |name: &str| ["INDEX", "FIND_LINKS", "REGISTRY"].iter().any(|word| name.contains(word));
        let variables = self.variables.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let files = self.home_files.iter().map(|(path, text)| (*path, text.as_str()));
        variables.filter(|(name, _)| chooses_index(name)).chain(files).collect()
    }

    pub fn crate_index(&self) -> &str {
        self.crates_mirror.as_deref().unwrap_or("sparse+https://index.crates.io/")
    }

    /// For a task with no sandbox.
    pub fn direct(&self) -> InstallerSetup {
        let mut variables = self.variables.clone();
        variables.extend(PROXY_VARIABLES.into_iter().filter_map(|name| Some((name.into(), env::var(name).ok()?))));
        InstallerSetup { variables, home_files: self.home_files.clone(), ..InstallerSetup::default() }
    }

    /// For a task in the sandbox. A registry with a password is reached through a gateway, which adds the password.
    pub fn through_proxy(&self) -> Result<InstallerSetup> {
        let mut setup = InstallerSetup { hosts: self.public_hosts(), ..InstallerSetup::default() };
        for (name, value) in &self.variables {
            let value = setup.allow_urls_in(value)?;
            let paths = value.split(' ').map(|word| PathBuf::from(word.trim_start_matches("file://")));
            setup.readable.extend(paths.filter(|path| path.is_absolute()));
            setup.variables.insert(name.clone(), value);
        }
        for (path, text) in &self.home_files {
            let text = setup.allow_urls_in(text)?;
            setup.home_files.insert(path, text);
        }
        Ok(setup)
    }

    /// Each tool's own registry, unless the user has set another in its place.
    fn public_hosts(&self) -> Vec<AllowedHost> {
        let is_set = |name: &str| self.variables.contains_key(name);
        let mut hosts = DOWNLOAD_HOSTS.to_vec();
        if !is_set("PIP_INDEX_URL") {
            hosts.push("pypi.org");
        }
        if !is_set("NPM_CONFIG_REGISTRY") {
            hosts.extend(["registry.npmjs.org", "registry.yarnpkg.com"]);
        }
        if !self.home_files.contains_key(CARGO_SETTINGS) {
            hosts.push("index.crates.io");
        }
        if !is_set("GOPROXY") {
            hosts.push("proxy.golang.org");
        }
        hosts.into_iter().map(|host| AllowedHost::on_port(host, 443)).collect()
    }
}

impl InstallerSetup {
    /// Opens the way to each URL in a setting, and gives the setting as the task gets it: with no password.
    fn allow_urls_in(&mut self, setting: &str) -> Result<String> {
        let mut given = setting.to_owned();
        for origin in ORIGIN.find_iter(setting).map(|found| found.as_str()) {
            // The error leaves the URL out, as it may hold a password.
            let url = Url::parse(origin).map_err(|why| anyhow!("the URL of a package registry is wrong: {why}"))?;
            self.hosts.extend(AllowedHost::of_url(&url));
            if !url.username().is_empty() || url.password().is_some() {
                let gateway = private_registry::gateway(&url, self.gateways.len())?;
                given = given.replacen(origin, &Gateway::url(gateway.port), 1);
                self.gateways.push(gateway);
            }
        }
        Ok(given)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file_with(text: &str) -> tempfile::NamedTempFile {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        file
    }

    fn hosts(setup: &InstallerSetup) -> String {
        setup.hosts.iter().map(|host| format!("{host} ")).collect()
    }

    #[test]
    fn mirrors_take_the_place_of_the_public_registries_and_tokens_stay_behind() {
        let pip = "[global]\r\nindex-url = https://py.example/simple\r\n[install]\r\nfind-links =\r\n  /wheels\r\n  http://more.example:81/\r\n";
        let npm = "registry=https://js.example/\n@own:registry=https://own.example/\n//js.example/:_authToken=hidden\n";
        let cargo = "[source.crates-io]\nreplace-with = 'm'\n[registries.m]\nindex = 'sparse+https://rs.example/'\ntoken = 'hidden'\n";
        let mut registries = Registries::default();
        registries.read_pip(file_with(pip).path()).unwrap();
        registries.read_npm(file_with(npm).path());
        registries.read_cargo(file_with(cargo).path()).unwrap();
        registries.set("GOPROXY", "https://go.example,direct");
        registries.set("PIP_PASSWORD", "hidden");

        let setup = registries.through_proxy().unwrap();
        assert_eq!(
            hosts(&setup),
            "files.pythonhosted.org:443 static.crates.io:443 sum.golang.org:443 go.example:443 js.example:443 \
             more.example:81 py.example:443 rs.example:443 own.example:443 "
        );
        assert_eq!(setup.readable, [Path::new("/wheels")]);
        assert!(!format!("{:?} {:?}", setup.variables, setup.home_files).contains("hidden"));
    }

    #[test]
    fn uv_keeps_its_trust_in_the_systems_certificates() {
        let mut registries = Registries::default();
        registries.read_uv(file_with("system-certs = true\n").path()).unwrap();
        registries.set("UV_NATIVE_TLS", "1");

        let variables = registries.through_proxy().unwrap().variables;
        assert_eq!((variables["UV_SYSTEM_CERTS"].as_str(), variables["UV_NATIVE_TLS"].as_str()), ("true", "1"));
    }

    #[test]
    fn a_registrys_password_is_not_given_to_the_task() {
        let mut registries = Registries::default();
        registries.set("PIP_EXTRA_INDEX_URL", "http://me:hidden@a.example/simple http://b.example/simple");

        let setup = registries.through_proxy().unwrap();
        let gateway = Gateway::url(setup.gateways[0].port);
        assert_eq!(setup.variables["PIP_EXTRA_INDEX_URL"], format!("{gateway}/simple http://b.example/simple"));
        assert!(hosts(&setup).contains("pypi.org:443"));
    }
}
