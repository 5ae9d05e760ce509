// A fake GitHub Enterprise server on loopback. It holds `owner/numeral`, and the token is `bot`'s.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { reply, requestFaults, route } from "./github-spec.js";
import { git } from "./project.js";

export const TOKEN = "ghp_fakeTokenForTests";
const PAGE = 2;

export class GitHub {
  /** Each request to the API. */
  heard = [];
  faults = [];
  items = [];
  comments = [];
  reviews = [];
  /** Those who may write, whether or not their membership is public. */
  staff = [];
  /** What `owner/numeral` says of itself, beyond its name. */
  settings = {};
  ownerType = "User";
  checkRuns = [{ id: 1, name: "tests", status: "completed", conclusion: "failure" }];
  workflowRuns = [];
  /** By operation: answers to give once in place of the usual one, which each can call. */
  overrides = {};

  async start(folder, source) {
    this.folder = join(folder, "github");
    git(folder, "clone", "--quiet", "--bare", source, this.path("owner"));
    this.server = createServer((request, response) =>
      this.handle(request, response).catch((error) => {
        this.faults.push(error.message);
        response.writeHead(500).end();
      }),
    );
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.server.address().port}`;
  }

  stop() {
    this.server.close();
    this.server.closeAllConnections();
  }

  path(owner, name = "numeral") {
    return join(this.folder, owner, `${name}.git`);
  }

  once(operation, answer) {
    this.overrides[operation] = [...(this.overrides[operation] ?? []), answer];
  }

  asked(operation) {
    return this.heard.filter((it) => it.operation === operation);
  }

  async handle(request, response) {
    const [url, bytes] = [new URL(request.url, this.url), await buffer(request)];
    if (!url.pathname.startsWith("/api/v3/")) return this.serveGit(request, url, bytes, response);
    if (!request.headers.authorization) throw new Error("a request has no token");
    if (!/^Bearer (ghp|github_pat)_fakeTokenForTests$/.test(request.headers.authorization))
      return response.writeHead(401).end(JSON.stringify({ message: "Bad credentials" }));
    const { operation, params } = route(request.method, url.pathname.slice("/api/v3".length));
    const [query, body] = [Object.fromEntries(url.searchParams), bytes.length ? JSON.parse(bytes) : undefined];
    this.faults.push(...requestFaults(operation, query, body));
    const heard = { operation: operation.operationId, at: Date.now(), query, body };
    this.heard.push(heard);

    const usual = () => this.answer(heard.operation, { ...params, ...query }, body);
    const answer = (this.overrides[heard.operation]?.shift() ?? usual)(usual);
    if (!answer) return request.socket.destroy();
    let [status, given, headers = {}] = answer;
    if (Array.isArray(given)) {
      const page = Number(query.page ?? 1);
      url.searchParams.set("page", page + 1);
      if (given.length > page * PAGE) headers.link = `<${url}>; rel="next"`;
      given = given.slice((page - 1) * PAGE, page * PAGE);
    }
    let text = JSON.stringify(reply(operation, status, given));
    headers.etag = `"${createHash("sha256")
      .update(text ?? "")
      .digest("hex")}"`;
    // GitHub's guide promises this for most addresses, though its description lists it for a few only.
    if (request.headers["if-none-match"] === headers.etag) [status, text] = [304, undefined];
    heard.status = status;
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(text);
  }

  serveGit(request, url, input, response) {
    if (request.headers.authorization !== `Basic ${btoa(`bot:${TOKEN}`)}`) throw new Error("git sent no token");
    if (url.href.includes("/owner/") && url.href.includes("receive-pack")) throw new Error("a push to the repo itself");
    const env = {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: this.folder,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "bot",
      PATH_INFO: url.pathname,
      QUERY_STRING: url.search.slice(1),
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers["content-type"] ?? "",
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"] ?? "",
    };
    const { stdout } = spawnSync("git", ["http-backend"], { env, input });
    const end = stdout.indexOf("\r\n\r\n");
    const lines = stdout.subarray(0, end).toString().split("\r\n");
    const headers = Object.fromEntries(lines.map((line) => line.split(": ")));
    response.writeHead(Number.parseInt(headers.Status ?? "200", 10), headers).end(stdout.subarray(end + 4));
  }

  add(fields) {
    const number = this.items.length + 1;
    const html_url = `${this.url}/owner/numeral/${fields.head ? "pull" : "issues"}/${number}`;
    this.items.push({
      number,
      html_url,
      state: "open",
      created_at: new Date().toISOString(),
      user: { login: "bot" },
      ...fields,
    });
    return this.items.at(-1);
  }

  answer(operation, asked, body) {
    const open = { archived: false, has_issues: true, has_pull_requests: true, pull_request_creation_policy: "all" };
    const permissions = { admin: false, push: false, pull: true };
    const repo = (login) => ({
      owner: { login, type: this.ownerType },
      name: "numeral",
      default_branch: "main",
      ...open,
      permissions,
    });
    const asIssue = ({ head, merged_at = null, ...item }) => (head ? { ...item, pull_request: { merged_at } } : item);
    switch (operation) {
      case "users/get-authenticated":
        return [200, { login: "bot" }];
      case "repos/get":
        if (!existsSync(this.path(asked.owner, asked.repo))) return [404, { message: "Not Found" }];
        return [200, { ...repo(asked.owner), name: asked.repo, ...this.settings }];
      case "repos/create-fork":
        return [202, { ...repo("bot"), parent: repo("owner") }];
      case "repos/get-branch":
        if (asked.repo === ".github") return [200, { name: asked.branch }];
        // The fork's objects arrive only after it has been asked for twice.
        if (this.asked(operation).length < 3) return [404, { message: "Branch not found" }];
        if (!existsSync(this.path("bot"))) git(this.folder, "clone", "--bare", this.path("owner"), this.path("bot"));
        return [200, { name: asked.branch }];
      case "pulls/create": {
        git(this.path("bot"), "rev-parse", "--verify", body.head.replace("bot:", ""));
        const errors = [{ code: "custom", message: `A pull request already exists for ${body.head}.` }];
        if (this.items.some((it) => it.head?.label === body.head))
          return [422, { message: "Validation Failed", errors }];
        return [201, this.add({ title: body.title, body: body.body, head: { label: body.head } })];
      }
      case "pulls/get": {
        const tip = (login) => ({ ref: "main", sha: "abc", repo: repo(login) });
        return [
          200,
          { state: this.items[asked.pull_number - 1].state, mergeable: true, head: tip("bot"), base: tip("owner") },
        ];
      }
      case "repos/list-commit-statuses-for-ref":
        return [200, [{ id: 1, context: "docs", state: "success" }]];
      case "checks/list-for-ref":
        return [200, { check_runs: this.checkRuns }];
      case "actions/list-workflow-runs-for-repo":
        return [200, { workflow_runs: asked.head_sha === "abc" ? this.workflowRuns : [] }];
      case "issues/check-user-can-be-assigned":
        return this.staff.includes(asked.assignee) ? [204] : [404, { message: "Not Found" }];
      case "repos/get-collaborator-permission-level":
        return [200, { permission: this.staff.includes(asked.username) ? "write" : "read" }];
      case "pulls/list":
        return [200, this.items.filter((it) => it.head?.label === asked.head)];
      case "issues/create":
        return [201, this.add(body)];
      case "issues/list-for-repo":
        return [200, this.items.filter((it) => it.user.login === asked.creator).map(asIssue)];
      case "issues/get":
        if (this.items[asked.issue_number - 1].isDeleted) return [410, { message: "This issue was deleted" }];
        return [200, asIssue(this.items[asked.issue_number - 1])];
      case "issues/list-comments":
        return [
          200,
          this.comments.filter((it) => it.issue_url?.endsWith(`/${asked.repo}/issues/${asked.issue_number}`) ?? true),
        ];
      case "pulls/list-reviews":
        return [200, this.reviews];
      case "pulls/list-review-comments":
        return [200, []];
      case "search/issues-and-pull-requests": {
        const [, kind, word] = asked.q.match(/^repo:owner\/numeral is:(issue|pull-request) "(.+)"$/);
        const fits = (it) => it.title.includes(word) && !it.head === (kind === "issue");
        return [200, { items: this.items.filter(fits).map(asIssue) }];
      }
      default:
        throw new Error(`the fake does not do ${operation}`);
    }
  }
}
