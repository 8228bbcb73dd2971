// The two files that set-up edits.
import { Buffer } from "node:buffer";
import { repoName, unignored } from "../../src/setup/checkout.ts";
import { RulesFile } from "../../src/setup/rules-file.ts";
import { equal, match, throws } from "../support/assert.ts";
import { rule, test } from "../support/site.ts";
import { Desk, problems } from "./desk.ts";

const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");
const TERMS = { forge: "github", flow: "fix" };
const ADDED = "# Added by postern\nPOLL_REPOS=a/b\n";

const ENV_FILES = {
  "an empty file": ["", ADDED],
  "no final newline": ["A=1", `A=1\n\n${ADDED}`],
  "CRLF": ["A=1\r\n", "A=1\r\n\r\n# Added by postern\r\nPOLL_REPOS=a/b\r\n"],
  "a BOM": ["\ufeffA=é\n", `A=é\n\n${ADDED}`],
  "UTF-16": [utf16("A=é\n"), `A=é\n\n${ADDED}`],
  "a blank setting": ["export POLL_REPOS= # mine\r\nA=1\r\n", "export POLL_REPOS=a/b # mine\r\nA=1\r\n"],
  "a blank in quotes": ['poll_repos = ""\n', "poll_repos =a/b\n"],
  "a commented setting": ["# POLL_REPOS=c/d\n", `# POLL_REPOS=c/d\n\n${ADDED}`],
  "the name inside a value": ['A="x\nPOLL_REPOS=\n"\n', `A="x\nPOLL_REPOS=\n"\n\n${ADDED}`],
  "the user's own value": ["Poll_Repos='c/d'\n", "Poll_Repos='c/d'\n"],
};

for (const [name, [before, after]] of Object.entries(ENV_FILES)) {
  test(`EnvFile adds to ${name}`, () => {
    using desk = new Desk();
    desk.write(".env", before);
    const env = desk.envFile();
    env.add("POLL_REPOS", "a/b");
    env.save();
    equal(desk.read(".env"), after);
    equal(Deno.statSync(env.path).mode & 0o777, 0o600);
    equal(desk.files, [".env"]);
  });
}

test("EnvFile saves any value so that it reads back the same", () => {
  using desk = new Desk();
  const values = ["a#b", " padded ", "it's", 'say "hi"', "$HOME $&", "a\\nb", "app[bot]", "x\nINJECTED=1"];
  const env = desk.envFile();
  values.forEach((value, i) => env.add(`V${i}`, value));
  env.save();
  equal(Object.values(desk.saved), values);
});

test("EnvFile keeps what the user wrote in the meantime", () => {
  using desk = new Desk();
  const env = desk.envFile();
  env.add("A", "1");
  desk.write(".env", "B=2\n");
  env.save();
  equal(desk.saved, { A: "1", B: "2" });
});

test("EnvFile refuses a file that it would damage", () => {
  using desk = new Desk();
  desk.write(".env", Buffer.from("PASSWORD=é\n", "latin1"));
  throws(() => desk.envFile(), /save it as UTF-8/);
});

test("EnvFile writes through a symbolic link", () => {
  using desk = new Desk();
  desk.write("shared", "A=1\n");
  Deno.symlinkSync("shared", `${desk.dir}/.env`);
  const env = desk.envFile();
  env.add("B", "2");
  env.save();
  match(desk.read("shared"), /^A=1\n[^]*B=2\n$/);
});

test("RulesFile adds last, and keeps every character of the user's", () => {
  using desk = new Desk();
  const head = '{\r\n\t"note": "]",\r\n\t"triggers": [\r\n\t\t{"on": {"type":"cron"},  "run": {"n": 1.50}}';
  const tail = "\r\n\t]\r\n}";
  desk.write("triggers.json", utf16(head + tail));
  const rules = new RulesFile(desk.envFile().settings());
  rules.addLabels(['say "[\n go"', "b"], TERMS);
  rules.addLabels(["B"], TERMS);
  rules.save();
  const text = desk.read("triggers.json");
  equal([text.startsWith(head), text.endsWith(tail), /[^\r]\n/.test(text)], [true, true, false]);
  equal(desk.triggers.slice(1), [rule({ type: "label", any: ['say "[\n go"', "b"] }, "fix")]);
});

test("RulesFile refuses a bad flow and a broken file", () => {
  using desk = new Desk();
  const rules = new RulesFile(desk.envFile().settings());
  throws(() => rules.addLabels(["a"], { ...TERMS, flow: "Not A Flow" }), /run\.flow/);
  desk.write("triggers.json", '{"triggers": [,]}');
  throws(() => new RulesFile(desk.envFile().settings()), /expected JSON/);
});

test("repoName() reads what people paste", () => {
  const pasted = [
    "acme/web/",
    "https://host/acme/web/issues/4",
    "git@host:acme/web.git",
    "ssh://git@host/acme/web.git",
  ];
  equal(new Set(pasted.map((text) => repoName(text))), new Set(["acme/web"]));
  const under = { site: "https://host/git", nested: true };
  equal(repoName("https://host/git/acme/apps/web/-/issues/4", under), "acme/apps/web");
});

test("unignored() names the secrets that git could commit", () => {
  using desk = new Desk();
  const secrets = [".env", ".postern", "app.pem"];
  equal(unignored(desk.envFile(), secrets), []);
  Deno.mkdirSync(`${desk.dir}/.git`);
  desk.write(".gitignore", "*.pem\r\n/.postern/\r\n.env.local\r\n");
  equal(problems(unignored(desk.envFile(), secrets)), ["warn .gitignore: git could commit .env"]);
});
