// A checkout that starts from a spare must be the same as one that is written afresh.
import { globSync } from "node:fs";
import { join } from "node:path";
import { addFiles } from "../../scripts/bench/repository.ts";
import { equal, ok } from "../support/assert.ts";
import { LFS_ATTRIBUTES, REPO, scene } from "./git-scene.ts";

const spares = (s) => globSync(join(s.mirrorsFolder, "*/spare"));
const inodeOf = (folder) => Deno.statSync(join(folder, "kept.txt")).ino;

/** A large repository, after one job whose agent has changed a file. */
async function sceneWithSpare() {
  const s = scene({
    "kept.txt": "kept\n",
    "a.txt": "one\n",
    "b.txt": "two\n",
    "c.bin": { lfs: "large" },
    ...LFS_ATTRIBUTES,
  });
  await addFiles(s.server.folderOf(REPO), 1300);
  const first = await s.job({ head: s.pull({ "theirs.txt": "A stranger's\n" }) });
  await first.agent("echo changed > kept.txt; echo new > left.txt");
  await first.mirror[Symbol.asyncDispose]();
  equal(spares(s).length, 1);
  return s;
}

Deno.test("a spare goes to one job, with the newest files, LFS content and nothing of the job before", async () => {
  await using s = await sceneWithSpare();
  const inode = inodeOf(spares(s)[0]);
  s.commit("main", { "a.txt": "newer\n", "b.txt": null });
  const jobs = await Promise.all([s.job(), s.job()]);
  const takers = jobs.filter(({ checkout }) => inodeOf(checkout.folder) === inode);
  equal(takers.length, 1);
  for (const job of jobs) {
    equal(
      await job.agent("ls; cat kept.txt a.txt; git status -sb; cat c.bin"),
      "a.txt\nc.bin\nkept.txt\nsrc\nkept\nnewer\n## agent/1\nlarge",
    );
  }

  await takers[0].agent("echo edited > a.txt");
  await takers[0].publish();
  equal(s.changes(), ["M a.txt"]);
  const stored = globSync(".git/objects/??/*", { cwd: takers[0].checkout.folder });
  ok(stored.length < 10, "files that did not change were stored again");
});

Deno.test("a spare is not used once the attributes have changed", async () => {
  await using s = await sceneWithSpare();
  s.commit("main", { ".gitattributes": "*.txt eol=crlf\n" });
  equal((await s.job()).read("kept.txt"), "kept\r\n");
});

Deno.test("a spare whose index is damaged is not used", async () => {
  await using s = await sceneWithSpare();
  Deno.writeTextFileSync(join(spares(s)[0], ".git/index"), "");
  s.commit("main", { "b.txt": null });
  equal(await (await s.job()).agent("ls; git status -s"), "a.txt\nc.bin\nkept.txt\nsrc");
});
