// What holds on every forge, shown with a comment.
import { DAY, HOUR } from "../../src/system/clock.ts";
import { doesNotMatch, equal, match, rejects } from "../support/assert.ts";
import { test, testEachStore } from "../support/site.ts";
import { Azure } from "./support/azure.ts";
import { json } from "./support/forge.ts";
import { Forgejo } from "./support/forgejo.ts";
import { GitLab } from "./support/gitlab.ts";

/** The same event under a new delivery id. */
function resent(delivery) {
  const id = crypto.randomUUID();
  return delivery.id ? { ...delivery, id } : { payload: { ...delivery.payload, id } };
}

const isAccessCheck = ({ pathname }) => /members|permission|accesscontrollists/.test(pathname);

const FAILURES = {
  "a 500": () => json({ message: "boom" }, 500),
  "a 403": () => json({ message: "Forbidden" }, 403),
  "a 429": () => json({ message: "Retry later" }, 429),
  "a proxy's 404": () => new Response("<html>", { status: 404 }),
  "a page that is not JSON": () => new Response("<html>"),
  "JSON of another shape": () => json({}),
  "a redirect": () => new Response(null, { status: 302, headers: { location: "http://127.0.0.1:1/login" } }),
  "no connection": () => Promise.reject(new TypeError("connection refused")),
};

for (const Simulated of [GitLab, Forgejo, Azure]) {
  const { name, env } = new Simulated();
  const TOKEN = `${name.toUpperCase()}_TOKEN`;
  const SECRET = `${name.toUpperCase()}_WEBHOOK_SECRET`;

  testEachStore(`${name}: only a writer's request is a job, once however often it is sent`, async (store) => {
    const forge = new Simulated();
    await using rig = await forge.start({ store });
    const first = forge.comment("@agent go");
    await forge.play(
      forge.comment("@agent go", { by: forge.stranger }),
      forge.comment("@agent go", { by: forge.agent }),
      first,
      first,
    );
    await rig.restart();
    await forge.play(resent(first), forge.comment("@agent go"));
    equal(await rig.queued(), ["reply#7", "reply#7"]);
    equal(
      (await rig.outcomes()).sort(),
      ["duplicate", "duplicate", "queued", "queued", "refused:author-not-allowed", "refused:self"],
    );
  });

  test(`${name}: a delivery that matches no rule costs no request`, async () => {
    const forge = new Simulated();
    await using _rig = await forge.start();
    equal(await forge.deliver(forge.comment("<blockquote>@agent</blockquote>")), "200 phrase-quoted");
    equal(forge.asked, []);
  });

  test(`${name}: a lookup that fails is never a refusal`, async () => {
    for (const [failure, answer] of Object.entries(FAILURES)) {
      const forge = new Simulated();
      await using rig = await forge.start();
      forge.interfere = (url) => isAccessCheck(url) ? answer() : undefined;
      equal(await forge.deliver(forge.comment("@agent go")), "202");
      equal(await rig.outcomes(), ["waiting:lookup_failed"], failure);
      forge.interfere = () => {};
      await rig.restart();
      await rig.retry(2000);
      equal(await rig.queued(), ["reply#7"], failure);
    }
  });

  test(`${name}: a lookup that keeps failing holds the event, and the token stays out of it`, async () => {
    const forge = new Simulated();
    await using rig = await forge.start();
    const sent = name === "azure" ? btoa(`:${env[TOKEN]}`) : env[TOKEN];
    forge.interfere = (url) => isAccessCheck(url) ? json({ message: `bad ${sent}` }, 502) : undefined;
    await forge.deliver(forge.comment("@agent go"));
    await rig.retry(DAY + HOUR);
    equal(await rig.outcomes(), ["waiting:lookup_failed", "held:lookup-failed"]);
    doesNotMatch(JSON.stringify([rig.logs, await rig.history()]), new RegExp(RegExp.escape(sent)));
    doesNotMatch(JSON.stringify(rig.logs), /writer/);
  });

  test(`${name}: the fuse holds what is over the limit`, async () => {
    const forge = new Simulated();
    await using rig = await forge.start({ env: { POSTERN_MAX_JOBS_PER_ITEM: "2" } });
    await forge.play(...Array(3).fill(() => forge.comment("@agent go")));
    equal(await rig.outcomes(), ["queued", "queued", "held:item-fuse"]);
  });

  test(`${name}: a body that is not its payload is a 400`, async () => {
    const forge = new Simulated();
    await using rig = await forge.start();
    const delivery = forge.comment("@agent go");
    equal(await forge.deliver(delivery, { body: "{" }), "400 invalid-json");
    const untitled = JSON.stringify(delivery.payload).replace(/"(System\.T|t)itle":"T",/, "");
    match(await forge.deliver(delivery, { body: untitled }), /^400 invalid-payload: .*itle$/);
    for (const body of ["null", "7"]) match(await forge.deliver(delivery, { body }), /^400 /);
    match(await forge.deliver(delivery, { headers: { "content-type": "text/plain" } }), /^415 /);
    equal(await rig.jobs(), []);
  });

  test(`${name}: each missing setting is named`, async () => {
    for (const setting of Object.keys(env).filter((setting) => setting !== "GITLAB_URL")) {
      await rejects(
        new Simulated().start({ env: { [setting]: " " } }),
        new RegExp(`^Error: ${setting}: expected`),
      );
    }
  });

  test(`${name}: a token that is there for other programs switches nothing on`, async () => {
    const forge = new Simulated();
    const others = { [SECRET]: undefined, [`${name.toUpperCase()}_WEBHOOK_MODE`]: undefined };
    await using rig = await forge.start({
      triggers: [{ on: { type: "label", any: ["agent"] }, run: { kind: "github", flow: "fix" } }],
      env: { ...others, GITHUB_PAT: "unused", POLL_REPOS: "acme/web" },
    });
    equal(rig.plan.forges.map((forge) => forge.name), ["github"]);
    equal(await forge.deliver(forge.comment("@agent go")), `404 ${name} webhooks are not configured`);
  });

  test(`${name}: doctor names a webhook that is missing`, async () => {
    const forge = new Simulated();
    await using _rig = await forge.start();
    const problems = async () => (await forge.problems()).filter((problem) => /hook/.test(problem));
    equal(await problems(), []);
    forge.hooks = JSON.parse(JSON.stringify(forge.hooks).replaceAll(`example/${name}`, "example/other"));
    match((await problems()).join("\n"), /^warn: .*hook.*$/);
  });

  test(`${name}: the rules on its page of the docs work`, async () => {
    const forge = new Simulated();
    const page = Deno.readTextFileSync(new URL(`../../docs/reference/${name}.md`, import.meta.url));
    const { triggers } = JSON.parse(/```json\n([^]*?)```/.exec(page)[1]);
    await using rig = await forge.start({ triggers });
    await forge.deliver(forge.comment(`${triggers[1].on.phrase} go`));
    equal(await rig.queued(), ["reply#7"]);
  });
}
