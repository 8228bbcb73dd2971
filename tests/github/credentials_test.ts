// Keys, secrets and tokens in the forms that people have them in.
import { Buffer } from "node:buffer";
import { createPrivateKey, createPublicKey, generateKeyPairSync } from "node:crypto";
import { Settings } from "../../src/config/settings.ts";
import { readCredentials } from "../../src/forges/github/settings.ts";
import { equal, match, ok, throws } from "../support/assert.ts";
import { GitHub } from "../support/github/mod.ts";
import { SECRET, test } from "../support/site.ts";
import { anIssue, MINUTE, watching } from "./helpers.ts";

const KEY = new GitHub().app.privateKey;
const PKCS8 = createPrivateKey(KEY).export({ type: "pkcs8", format: "pem" });
const base64 = (text) => Buffer.from(text).toString("base64");

function read(values) {
  const settings = new Settings({ GITHUB_APP_ID: "1", GITHUB_APP_INSTALLATION_ID: "2", ...values });
  const credentials = readCredentials(settings);
  settings.check();
  return credentials;
}

test("an App's key is read however it was saved, inline or from a file", async () => {
  const path = await Deno.makeTempFile();
  for (
    const saved of [
      KEY,
      PKCS8,
      `${KEY}\n\n`,
      `\uFEFF\n${KEY.replaceAll("\n", "\r\n")}\r\n`,
      KEY.replaceAll("\n", "\\n"),
      KEY.replaceAll("\n", "\\r\\n"),
      KEY.replaceAll("\n", " "),
      KEY.replaceAll("\n", "\n    "),
      `"${KEY}"`,
      base64(KEY),
      base64(`${KEY}\n`).replace(/.{76}/g, "$&\n"),
      KEY.replace(/-----.*-----/g, ""),
    ]
  ) {
    await Deno.writeTextFile(path, saved);
    equal(read({ GITHUB_APP_PRIVATE_KEY: saved })[0].privateKey, PKCS8);
    equal(read({ GITHUB_APP_PRIVATE_KEY_PATH: path })[0].privateKey, PKCS8);
  }
  await Deno.remove(path);
});

test("a key that cannot work is refused with the cause, and never shown", () => {
  const pem = { type: "pkcs8", format: "pem" };
  for (
    const [values, cause] of [
      [{ GITHUB_APP_PRIVATE_KEY: KEY.split("\n")[0] }, /ends before its END line/],
      [{ GITHUB_APP_PRIVATE_KEY: createPublicKey(KEY).export({ ...pem, type: "spki" }) }, /is a public key/],
      [{ GITHUB_APP_PRIVATE_KEY: PKCS8.replaceAll("PRIVATE", "ENCRYPTED PRIVATE") }, /is encrypted/],
      [{ GITHUB_APP_PRIVATE_KEY: KEY.split("\n").toSpliced(3, 1).join("\n") }, /damaged/],
      [{ GITHUB_APP_PRIVATE_KEY: generateKeyPairSync("ed25519").privateKey.export(pem) }, /no RSA key/],
      [{ GITHUB_APP_PRIVATE_KEY: "SHA256:a-fingerprint" }, /no BEGIN line/],
      [{ GITHUB_APP_PRIVATE_KEY_PATH: base64(KEY) }, /the key goes in GITHUB_APP_PRIVATE_KEY/],
    ]
  ) {
    throws(() => read(values), ({ message }) => {
      match(message, cause);
      ok(!/[\w+/]{40}/.test(message));
      return true;
    });
  }
});

test("installations are a list of whole numbers, each once", () => {
  const ids = (list) =>
    read({ GITHUB_APP_PRIVATE_KEY: KEY, GITHUB_APP_INSTALLATION_ID: list }).map((app) => app.installationId);
  equal(ids(" 7, 9,7, "), [7, 9]);
  for (const bad of ["7,acme", "0", "7 9", "1e3"]) {
    throws(() => ids(bad), /GITHUB_APP_INSTALLATION_ID: expected a whole/);
  }
  throws(() => ids(","), /expected the id of the App's installation/);
});

test("a webhook secret that was saved with a line break works", async () => {
  await using rig = await watching({ env: { WEBHOOK_SECRET: `${SECRET}\r\n` } }, anIssue);
  equal(await rig.deliver(rig.made.comment("@agent go")), 202);
});

test("a workflow's GITHUB_TOKEN polls, and does not trigger itself", async () => {
  await using rig = await watching({}, anIssue);
  const { github } = rig;
  Object.assign(rig.env, { GITHUB_PAT: undefined, GITHUB_TOKEN: github.credentials.forActions(rig.repo) });
  await rig.restart();
  equal((await rig.parts.connection.identify()).login, "github-actions[bot]");
  rig.made.comment("@agent again", { by: github.accountNamed("github-actions[bot]") });
  rig.made.comment("@agent go");
  await rig.poll(MINUTE);
  equal((await rig.outcomes()).sort(), ["queued", "refused:self"]);
});
