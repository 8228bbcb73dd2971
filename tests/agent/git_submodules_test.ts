// Submodules: where they are fetched from, and what becomes of an agent's changes to them.
import { httpAddress } from "../../src/agent/git/submodule-address.ts";
import { equal, match } from "../support/assert.ts";
import { fails, filesWith, gitmodules, LFS_ATTRIBUTES, scene, TOKENS } from "./git-scene.ts";

/** acme/web has the private acme/lib at `pinned`, which has since moved on to `newer`. */
function withLibrary() {
  const s = scene();
  const pinned = s.server.create("acme/lib", { "lib.txt": "pinned\n" });
  const newer = s.server.commit("acme/lib", "main", { "lib.txt": "newer\n" });
  s.commit("main", {
    ".gitmodules": gitmodules({ "vendor/lib": "../lib.git" }),
    "vendor/lib": { submodule: pinned },
  });
  return { ...s, pinned, newer };
}

Deno.test("an address in .gitmodules is turned into one over HTTP, or into none", () => {
  const forge = "http://forge.example:3000/acme/web.git";
  const cases = {
    "../lib.git": "http://forge.example:3000/acme/lib.git",
    "./lib/": "http://forge.example:3000/acme/web.git/lib",
    "git@Forge.example:acme/lib.git": "http://forge.example:3000/acme/lib.git",
    "ssh://git@forge.example:2222/acme/lib": "http://forge.example:3000/acme/lib",
    "http://forge.example:6379/a": "https://forge.example:6379/a",
    "http://ann:word@other.example/a?b#c": "https://other.example/a",
    "git://other.example/a": "https://other.example/a",
    "file:///srv/a": undefined,
    "/srv/a": undefined,
    "ext::sh -c true": undefined,
    "--upload-pack=true": undefined,
    "": undefined,
  };
  for (const [written, address] of Object.entries(cases)) {
    equal(httpAddress(written, forge, forge), address, written);
  }
});

Deno.test("submodules are checked out at their commits, with their own submodules and LFS files", async () => {
  await using s = scene();
  const inner = s.server.create("acme/inner", { ...LFS_ATTRIBUTES, "a.bin": { lfs: "large\n" } });
  const outer = s.server.create("acme/outer", {
    ".gitmodules": gitmodules({ inner: "git@127.0.0.1:acme/inner" }),
    inner: { submodule: inner },
  });
  s.commit("main", { ".gitmodules": gitmodules({ outer: "../outer.git" }), outer: { submodule: outer } });
  const job = await s.job();
  equal(job.checkout.notes, []);
  equal(await job.agent("cat outer/inner/a.bin; git status -s"), "large");
  match(
    await job.agent("git submodule status --recursive"),
    new RegExp(`^${outer} outer.*\n ${inner} outer/inner`),
  );
  equal(await job.collect(), undefined);
  equal(filesWith(TOKENS.read, s.root), []);
  await job.agent("git -C outer/inner commit -qm Own --allow-empty");
  await fails(job.collect(), "unusable-work", /inner submodule "outer\/inner"/);
});

Deno.test("an address that only a pull request has gets no credential, and none on this machine is asked", async () => {
  await using s = withLibrary();
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  let connections = 0;
  listener.accept().then((connection) => (connections++, connection.close()), () => {});
  const { port } = listener.addr;
  const secret = s.server.create("acme/secret");
  const addresses = {
    "vendor/lib": "../lib.git",
    address: `http://127.0.0.1:${port}/a.git`,
    file: `file://${s.server.folderOf("acme/secret")}`,
    name: `https://localhost:${port}/a.git`,
    number: `https://2130706433:${port}/a.git`,
    open: "../../public/open.git",
    secret: "../secret.git",
  };
  const links = Object.fromEntries(Object.keys(addresses).map((path) => [path, { submodule: secret }]));
  // Another job has it in a mirror.
  s.commit("other", { ".gitmodules": gitmodules({ secret: addresses.secret }), secret: links.secret });
  equal((await s.job({ base: "other" })).read("secret/README.md"), "Hello\n");
  s.server.requests.length = 0;

  const open = { submodule: s.server.create("public/open") };
  const job = await s.job({
    head: s.pull({
      ...links,
      open,
      "vendor/lib": { submodule: s.newer },
      ".gitmodules": gitmodules(addresses),
    }),
  });
  equal(job.checkout.notes, [
    'The submodule "address" is missing: 127.0.0.1 is not a public address.',
    'The submodule "file" is missing: .gitmodules gives no address that works over HTTP.',
    'The submodule "name" is missing: localhost is not a public address.',
    'The submodule "number" is missing: 127.0.0.1 is not a public address.',
    `The submodule "secret" is missing: cannot fetch ${s.origin}/acme/secret.git: the server wants a credential that it accepts.`,
  ]);
  equal([job.read("vendor/lib/lib.txt"), job.read("open/README.md"), connections], ["newer\n", "Hello\n", 0]);
  equal(s.server.requests.filter(({ path, password }) => password && !/^acme\/(web|lib)/.test(path)), []);
  equal(await job.collect(), undefined);
});

const MOVES = {
  "by a checkout": () => "git -C vendor/lib checkout -q origin/main",
  "in a commit": () => "git -C vendor/lib checkout -q origin/main; git commit -qam Own",
  "in the index alone": (s) => `git update-index --cacheinfo 160000,${s.newer},vendor/lib`,
};
for (const [name, script] of Object.entries(MOVES)) {
  Deno.test(`a submodule that is moved on ${name} arrives`, async () => {
    await using s = withLibrary();
    const job = await s.job();
    await job.agent(script(s));
    await job.publish();
    equal(s.git("rev-parse", "result:vendor/lib"), s.newer);
  });
}

Deno.test("a submodule stays where a merge of the base put it, and can be removed", async () => {
  await using s = withLibrary();
  const head = s.pull({ "c.txt": "three\n" });
  s.commit("main", { "vendor/lib": { submodule: s.newer } });
  const job = await s.job({ head });
  await job.agent("git merge -q origin/main");
  await job.publish();
  equal(s.changes(), ["A c.txt"]);

  const other = await s.job();
  await other.agent("git rm -q vendor/lib");
  await other.publish("removed");
  equal(s.git("ls-tree", "removed", "vendor"), "");
});

const UNUSABLE = {
  "a commit": ["cd vendor/lib; echo x >lib.txt; git commit -qam Own", /a commit that only the agent has/],
  "a changed file": [
    "echo x >vendor/lib/lib.txt; echo x >a.txt",
    /changed files in the submodule "vendor\/lib"/,
  ],
  "a new file": ["echo x >vendor/lib/new.txt", /new files in the submodule/],
  "a branch": [
    "cd vendor/lib; git switch -qc b; echo x >lib.txt; git commit -qam Own; git checkout -q -",
    /on a branch of the submodule/,
  ],
};
for (const [name, [script, reason]] of Object.entries(UNUSABLE)) {
  Deno.test(`${name} inside a submodule cannot be published, and the job is told why`, async () => {
    await using s = withLibrary();
    const job = await s.job();
    await job.agent(script);
    await fails(job.collect(), "unusable-work", reason);
  });
}

Deno.test("an address that the agent wrote is never asked", async () => {
  await using s = withLibrary();
  const job = await s.job();
  await job.agent(
    `sed -i.old s/lib.git/smuggled.git/ .gitmodules; cd vendor/lib; git commit -qm Own --allow-empty`,
  );
  await fails(job.collect(), "unusable-work", /only the agent has/);
  equal(s.server.requests.filter(({ path }) => path.includes("smuggled")), []);
});
