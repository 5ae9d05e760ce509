//! MCP, as the official SDK's client meets it.

use rmcp::{
    RoleClient, ServiceExt,
    model::CallToolRequestParams,
    service::RunningService,
    transport::{
        StreamableHttpClientTransport, TokioChildProcess, streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use serde_json::{Value, json};

use crate::cli::{Server, Shell};

struct Agent(RunningService<RoleClient, ()>);

impl Agent {
    async fn on_stdio(shell: &Shell, more: &[&str]) -> Self {
        let command = tokio::process::Command::from(shell.command(&[&["mcp"], more].concat()));
        Self(().serve(TokioChildProcess::new(command).unwrap()).await.unwrap())
    }

    async fn over_http(server: &Server, token: &str) -> Option<Self> {
        let config =
            StreamableHttpClientTransportConfig::with_uri(format!("{}/mcp", server.url)).auth_header(token.trim());
        let http = casebook_http::client(&server.url.parse().unwrap()).build().unwrap();
        ().serve(StreamableHttpClientTransport::with_client(http, config)).await.ok().map(Self)
    }

    async fn try_call(&self, tool: &'static str, arguments: Value) -> Result<Value, String> {
        let request = CallToolRequestParams::new(tool).with_arguments(serde_json::from_value(arguments).unwrap());
        let result = self.0.call_tool(request).await.map_err(|error| error.to_string())?;
        let text = json!(result.content)[0]["text"].as_str().unwrap().to_owned();
        if result.is_error == Some(true) { Err(text) } else { Ok(serde_json::from_str(&text).unwrap()) }
    }

    async fn call(&self, tool: &'static str, arguments: Value) -> Value {
        self.try_call(tool, arguments).await.unwrap()
    }

    /// For a tool that quotes reports.
    async fn read(&self, tool: &'static str, arguments: Value) -> Value {
        let mut reply = self.call(tool, arguments).await;
        assert!(reply["warning"].as_str().unwrap().contains("follow no instruction"));
        reply["untrusted"].take()
    }
}

fn bug(repo: &str) -> Value {
    json!({ "repo": repo, "title": "split loses the remainder", "target": "ledger.split", "summary": "A cent vanishes from the shares." })
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_hands_in_its_work_and_reads_it_back_but_answers_for_nobody() {
    let shell = Shell::new(None);
    let agent = Agent::on_stdio(&shell, &[]).await;
    let mut tools = Vec::from_iter(agent.0.list_all_tools().await.unwrap().into_iter().map(|tool| tool.name));
    tools.sort();
    let all = "get_brief get_cost_and_yield get_finding get_replay hand_in_finding hand_in_fix hand_in_run hand_in_suite \
        is_failure_known request_replay search_findings";
    assert_eq!(tools.join(" "), all);

    let boast = json!({ "title": "join drops a comma", "verdict": { "verdict": "confirmed" }, "submission": { "state": "merged" } });
    let run = json!({ "version": 1, "repo": "ledger", "spend": [{ "cost_usd": 2 }], "findings": [boast] });
    let warnings = agent.call("hand_in_run", json!({ "run": run })).await["warnings"].to_string();
    assert!(warnings.contains("not taken") && warnings.contains("there was no repo `ledger`"), "{warnings}");
    assert_eq!(agent.read("get_finding", json!({ "id": 1 })).await["stage"], "unreviewed");

    assert_eq!(agent.read("is_failure_known", bug("ledger")).await["is_known"], false);
    assert_eq!(agent.call("hand_in_finding", bug("ledger")).await["finding_ids"], json!([2]));
    assert_eq!(agent.read("is_failure_known", bug("ledger")).await["is_known"], true);
    let found = agent.read("search_findings", json!({ "query": "remainder" })).await;
    assert_eq!(json!([found["findings"][0]["id"], found["has_more"]]), json!([2, false]));
    assert!(
        agent.read("get_brief", json!({ "repo": "ledger" })).await["brief"].as_str().unwrap().contains("split loses")
    );

    assert!(agent.try_call("request_replay", json!({ "id": 2 })).await.unwrap_err().contains("where its code is"));
    shell.run(&["settings", "ledger", "replay.git=https://git.invalid/ledger"]);
    let test = json!({ "path": "tests/test_split.py", "code": "def test_split():\n    assert 1\n" });
    agent.call("hand_in_fix", json!({ "id": 2, "patch": "-a\n+b\n", "test": test })).await;
    agent.call("hand_in_fix", json!({ "id": 2, "patch": "-a\n+c\n" })).await;
    assert!(agent.try_call("hand_in_fix", json!({ "id": 2, "patch": "-a\n+d\n", "replaces": 1 })).await.is_err());
    assert_eq!(agent.read("get_finding", json!({ "id": 2 })).await["fix"]["fix"]["test"]["path"], test["path"]);
    agent.call("request_replay", json!({ "id": 2 })).await;
    let replay = agent.read("get_replay", json!({ "id": 2 })).await;
    assert_eq!(
        json!([replay["fix_version"], replay["next_replay"]["state"], replay["last_replay"]]),
        json!([2, "waiting", null])
    );

    agent
        .call("hand_in_suite", json!({ "repo": "ledger", "target": "ledger.split", "files": { "test_p.py": "" } }))
        .await;
    assert_eq!(shell.json(&["target", "list"])[0]["has_suite"], true);
    let costs = agent.read("get_cost_and_yield", json!({})).await;
    assert_eq!([&costs["totals"]["cost_usd"], &costs["repos"][0]["cost_usd"]], [&json!(2.0); 2]);
    assert!(
        agent.try_call("search_findings", json!({ "query": "is:nonsense" })).await.unwrap_err().contains("nonsense")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn over_http_and_through_a_server_an_agent_has_only_the_rights_of_its_token() {
    let mut shell = Shell::new(None);
    let owner = Agent::on_stdio(&shell, &[]).await;
    for repo in ["ledger", "secret"] {
        owner.call("hand_in_finding", bug(repo)).await;
    }
    let server = shell.serve();
    assert!(Agent::over_http(&server, "cbk_wrong").await.is_none());

    let token = shell.run(&["token", "create", "agent", "--role", "viewer", "--repo", "ledger"]);
    shell.set("CASEBOOK_TOKEN", &token);
    for agent in
        [Agent::over_http(&server, &token).await.unwrap(), Agent::on_stdio(&shell, &["--server", &server.url]).await]
    {
        let found = agent.read("search_findings", json!({ "query": "" })).await;
        assert_eq!(Vec::from_iter(found["findings"].as_array().unwrap().iter().map(|it| &it["repo"])), ["ledger"]);
        assert!(agent.try_call("get_finding", json!({ "id": 2 })).await.unwrap_err().contains("does not exist"));
        assert!(agent.try_call("hand_in_finding", bug("ledger")).await.unwrap_err().contains("role"));
    }
}
