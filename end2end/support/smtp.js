// Debian's aiosmtpd on loopback, with TLS and a password, which keeps what it takes in a folder.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test as base, expect } from "./casebook.js";

const PYTHON = "/usr/bin/python3";
const READ = `import email, email.policy, json, sys
it = email.message_from_binary_file(open(sys.argv[1], "rb"), policy=email.policy.default)
print(json.dumps({"headers": {name.lower(): str(value) for name, value in it.items()}, "body": it.get_content()}))`;

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export const test = base.extend({
  security: ["starttls", { option: true }],
  smtpPassword: ["secret", { option: true }],
  smtp: async ({ security, smtpPassword }, use) => {
    base.skip(spawnSync(PYTHON, ["-c", "import aiosmtpd"]).status !== 0, "python3-aiosmtpd is not installed");
    const folder = mkdtempSync(join(tmpdir(), "smtp-"));
    const port = await freePort();
    const certificate = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost";
    const extensions = "-addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE";
    execFileSync("openssl", `${certificate} ${extensions}`.split(" "), { cwd: folder, stdio: "pipe" });
    const server = spawn(PYTHON, [join(import.meta.dirname, "smtp_server.py"), port, folder, security]);
    await once(server.stdout, "data");
    const account = `casebook:${smtpPassword}@localhost:${port}`;
    const url = security === "smtps" ? `smtps://${account}` : `smtp://${account}?tls=required`;
    const inbox = join(folder, "mail/new");
    /** Waits for exactly one message, and takes it away. */
    const next = async () => {
      await expect.poll(() => readdirSync(inbox).length, { timeout: 20_000 }).toBe(1);
      const file = join(inbox, readdirSync(inbox)[0]);
      const message = JSON.parse(execFileSync(PYTHON, ["-c", READ, file]));
      rmSync(file);
      return message;
    };
    await use({ url, next, certificate: join(folder, "cert.pem") });
    server.kill();
    rmSync(folder, { recursive: true });
  },
  variables: async ({ smtp }, use) => {
    await use({ SSL_CERT_FILE: smtp.certificate });
  },
  flags: async ({ smtp }, use) => {
    const from = ["--mail-from", "Casebook <casebook@example.org>"];
    await use(["--smtp-url", smtp.url, ...from, "--public-url", "http://casebook.invalid"]);
  },
});
