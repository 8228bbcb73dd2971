// Timeouts, rate limits, tokens, clocks and addresses.
import { equal, match, ok, rejects } from "../support/assert.ts";
import { faults } from "../support/github/mod.ts";
import { Rig } from "../support/rig.ts";
import { test } from "../support/site.ts";
import { anIssue, aPull, HOUR, logged, MINUTE, requestsOf, SECOND, watching } from "./helpers.ts";

test("a request that hangs is given up after ten seconds", async () => {
  await using rig = await Rig.start();
  const asked = Promise.withResolvers();
  rig.github.intercept = () => (asked.resolve(), faults.hang());
  const real = setTimeout;
  const timers = [];
  globalThis.setTimeout = (...args) => (timers.push(args), real(...args));
  const answer = rig.parts.api.send("/user");
  await asked.promise;
  globalThis.setTimeout = real;
  const [[expire, delay]] = timers;
  equal(delay, 10 * SECOND);
  expire();
  await rejects(answer, /no answer in 10 s/);
});

const limitedOnce = (options) => ({ github }) =>
  github.intercept = faults.times(1, () => faults.rateLimited(options));
for (
  const [what, limit, wait] of [
    ["a 403 with retry-after", limitedOnce({ retryAfter: 600 }), 10 * MINUTE],
    ["a 429 with retry-after", limitedOnce({ status: 429, retryAfter: 90 }), 90 * SECOND],
    ["a retry-after of ten days", limitedOnce({ retryAfter: 864_000 }), HOUR],
    ["a limit that names no time", limitedOnce({ retryAfter: null }), MINUTE],
    ["a spent quota", ({ github }) => github.spendQuota(5000), HOUR - SECOND],
  ]
) {
  test(`${what} pauses polling and lookups alike, and loses nothing`, async () => {
    await using rig = await watching({}, anIssue);
    limit(rig);
    await rig.deliver(rig.made.comment("@agent go"));
    rig.made.label("agent");
    equal(await requestsOf(rig, () => rig.poll(wait - SECOND)), []);
    await rig.poll();
    equal(await rig.queued(), ["fix#1", "reply#1"]);
  });
}

test("a limit that names no time doubles the pause each time it recurs", async () => {
  await using rig = await watching();
  rig.github.intercept = () => faults.rateLimited({ retryAfter: null });
  const { api } = rig.parts;
  for (const minutes of [1, 2, 4]) {
    await rejects(api.send("/user"), /rate limited/);
    equal(api.limits.pause.until - rig.clock.now(), minutes * MINUTE);
    rig.clock.advance(minutes * MINUTE);
  }
});

test("the token follows no link or redirect to another origin", async () => {
  const elsewhere = "http://127.0.0.1:1/repositories/1";
  for (
    const [endpoint, answer] of [
      ["GET /repos/{repo}", () => new Response(null, { status: 301, headers: { location: elsewhere } })],
      [
        "GET /repos/{repo}/issues/events",
        () => Response.json([], { headers: { link: `<${elsewhere}>; rel="next"` } }),
      ],
    ]
  ) {
    const asked = [];
    await using rig = await Rig.start({
      fetch: (url, init) => (asked.push([url, init]), rig.github.fetch(url, init)),
    });
    rig.github.intercept = (request) => request.endpoint === endpoint ? answer() : undefined;
    match((await rig.poll()).repos[0].failing[0].reason, /refused to follow a link/);
    ok(asked.every(([url, { redirect }]) => url.startsWith(`${rig.github.url}/`) && redirect === "manual"));
  }
});

test("an Enterprise Server without quotas works from GITHUB_API_URL alone", async () => {
  const github = { ghes: true, maxPageSize: 1, limits: { core: Infinity, graphql: Infinity } };
  await using rig = await watching({ github }, aPull);
  rig.made.label("agent");
  rig.made.label("other");
  const requests = await requestsOf(rig, () => rig.poll(MINUTE));
  equal(await rig.queued(), ["audit#1"]);
  ok(requests.every(({ url }) => /^\/api\/(v3\/|graphql$)/.test(url.pathname)));
  ok(requests.every(({ headers }) => headers.get("x-github-api-version") === "2022-11-28"));
});

test("a revoked token ends the cycle rather than fail every repository", async () => {
  await using rig = await watching({}, anIssue);
  rig.made.label("agent");
  rig.github.credentials.revoke(rig.github.token);
  match((await rig.poll(MINUTE)).interrupted, /401 Bad credentials/);
  equal([logged(rig, "poll_token_failed").length, logged(rig, "poll_repo_failed")], [1, []]);
  rig.env.GITHUB_PAT = rig.github.tokenFor(rig.github.agent);
  await rig.restart();
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["fix#1"]);
});

test("an App mints one token an hour, before the last expires", async () => {
  await using rig = await watching({ github: { app: true } });
  const requests = await requestsOf(rig, async () => {
    for (let cycle = 0; cycle < 25; cycle++) await rig.poll(5 * MINUTE);
  });
  equal(requests.filter(({ status }) => status === 201).length, 2);
  equal(requests.filter(({ status }) => status >= 400), []);
});

test("an App's token that dies early is replaced at once", async () => {
  await using rig = await watching({ github: { app: true } }, anIssue);
  rig.github.credentials.revoke(rig.github.traffic.log.at(-1).token);
  rig.made.label("agent");
  await rig.poll(MINUTE);
  equal(await rig.queued(), ["fix#1"]);
});

test("an App whose clock is ahead signs by GitHub's", async () => {
  await using rig = await Rig.start({ github: { app: true } });
  // The simulator judges signatures by the real clock, so this stands in for one that is ten minutes behind it.
  rig.github.now = () => rig.clock.now() - 10 * MINUTE;
  rig.github.app.faultInJwt = (jwt) =>
    JSON.parse(atob(jwt.split(".")[1])).iat * SECOND > Date.now() - 10 * MINUTE &&
    "'Issued at' is in the future";
  equal((await rig.intake.lookups.identity(rig.parts.connection)).login, "postern[bot]");
});

for (const skew of [20 * MINUTE, -20 * MINUTE]) {
  test(`watching begins by GitHub's clock, ${skew} ms ahead`, async () => {
    await using rig = await Rig.start();
    rig.github.now = () => rig.clock.now() + skew;
    rig.github.ago(MINUTE, () => rig.repo.openIssue({ labels: ["agent"] }));
    await rig.intake.lookups.identity(rig.parts.connection);
    await rig.poll();
    rig.repo.openIssue({ labels: ["agent"] });
    await rig.poll(MINUTE);
    equal(await rig.queued(), ["fix#2"]);
  });
}
