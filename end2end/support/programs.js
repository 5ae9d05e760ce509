// The real Claude Code and Codex, set up to know nothing of this machine's user and to call only a stand-in.
import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { ROOT } from "./casebook.js";

export const KEY = "made-up-key-for-tests";

const codexConfig = (url) => `
model_provider = "stand-in"
check_for_update_on_startup = false
cli_auth_credentials_store = "file"
analytics.enabled = false
feedback.enabled = false
features = { apps = false, plugins = false }

[model_providers.stand-in]
name = "Stand-in"
base_url = "${url}/v1"
wire_api = "responses"
env_key = "STAND_IN_KEY"
`;

/** Fills the empty folder `home`, and gives variables that replace all of ours. `home/bin` is on their `PATH`. */
export function programsAt(home, url) {
  for (const name of ["bin", "claude", "codex"]) mkdirSync(join(home, name));
  writeFileSync(join(home, "codex/config.toml"), codexConfig(url));
  return {
    ...Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined])),
    PATH: [join(home, "bin"), join(ROOT, "end2end/node_modules/.bin"), process.env.PATH].join(delimiter),
    HOME: home,
    // A call to any other host ends at the stand-in too.
    http_proxy: url,
    https_proxy: url,
    no_proxy: "127.0.0.1",
    CLAUDE_CONFIG_DIR: join(home, "claude"),
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: KEY,
    CODEX_HOME: join(home, "codex"),
    STAND_IN_KEY: KEY,
  };
}

/** Variables that lead to this machine's own package registries again, and not to the stand-in. */
export function registryVariables() {
  const own = Object.entries(process.env).filter(([name]) => /^(PIP_|SSL_CERT_|REQUESTS_CA_)/.test(name));
  const proxies = ["http_proxy", "https_proxy"].map((name) => [name, process.env[name]]);
  return Object.fromEntries([...own, ...proxies]);
}

/** Signs both programs in with a made-up subscription in the place of the key, and gives its token. */
export function subscribe(home, url, variables) {
  const part = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
  const tomorrow = Date.now() + 86_400_000;
  const account = { chatgpt_plan_type: "pro", chatgpt_account_id: "made-up" };
  const claims = { exp: Math.floor(tomorrow / 1000), "https://api.openai.com/auth": account };
  const token = `${part({ alg: "none" })}.${part(claims)}.made-up`;

  const claudeAiOauth = {
    accessToken: token,
    expiresAt: tomorrow,
    scopes: ["user:inference"],
    subscriptionType: "max",
  };
  writeFileSync(join(home, "claude/.credentials.json"), JSON.stringify({ claudeAiOauth }));
  const tokens = { id_token: token, access_token: token, refresh_token: "made-up", account_id: "made-up" };
  writeFileSync(join(home, "codex/auth.json"), JSON.stringify({ tokens }));
  writeFileSync(join(home, "codex/config.toml"), `openai_base_url = "${url}/v1"`);
  Object.assign(variables, { ANTHROPIC_API_KEY: undefined, STAND_IN_KEY: undefined });
  return token;
}
