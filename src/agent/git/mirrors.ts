// The mirrors that a machine keeps, and what one job does with its repository's.
import { join, resolve } from "node:path";
import { ifPresent } from "../../system/files.ts";
import { digest } from "../../system/text.ts";
import { type Checkout, checkOut, type CheckoutPlan, type Source } from "./checkout.ts";
import { collect, type CollectOptions } from "./collect.ts";
import { linesOf } from "./git.ts";
import { MirrorFolder } from "./mirror-folder.ts";
import { push } from "./push.ts";
import { connect, type Remote, remoteFailure } from "./remote.ts";
import { removeFolder } from "./remove-folder.ts";
import { isWorthASpare, makeSpare } from "./spare.ts";
import type { Work } from "./work.ts";

/** One job's use of a repository's mirror. A checkout works until this is disposed of. */
export interface Mirror extends AsyncDisposable {
  checkOut(plan: CheckoutPlan): Promise<Checkout>;
  /** Each branch's commit, as the forge has them now. */
  remoteBranches(): Promise<Map<string, string>>;
  /** Call it once the agent has ended. `undefined` if it changed nothing. */
  collect(checkout: Checkout, options: CollectOptions): Promise<Work | undefined>;
  /** Never forces, and may be repeated. Gives the pushed commit. */
  push(work: Work, folder: string, branch: string): Promise<string>;
}

/** Several processes may share the folder. */
export class Mirrors {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = resolve(folder);
  }

  async open(remote: Remote, stop: AbortSignal): Promise<Mirror> {
    const { url, id } = remote;
    const opened = new AsyncDisposableStack();
    const openMirror = async (name: string): Promise<MirrorFolder> =>
      opened.use(await MirrorFolder.open(join(this.#folder, digest(JSON.stringify([url, id, name]))), stop));
    const mirror = await openMirror("");
    const source: Source = {
      url,
      credential: (access) => remote.credential(access),
      mirror,
      stop,
      openMirror,
    };

    return {
      async checkOut(plan): Promise<Checkout> {
        const checkout = await checkOut(source, plan);
        if (isWorthASpare(checkout.folder)) {
          const making = makeSpare(mirror, checkout.baseCommit, stop);
          opened.defer(() => making);
        }
        return checkout;
      },
      remoteBranches: () => remoteBranches(source),
      collect: (checkout, options) => collect(source, checkout, options),
      push: (work, folder, branch) => push(source, work, folder, branch),
      [Symbol.asyncDispose]: () => opened.disposeAsync(),
    };
  }

  /** Removes the mirrors that have long been unused, and tidies the others. */
  async prune(now: number): Promise<void> {
    for (const { name } of ifPresent(() => [...Deno.readDirSync(this.#folder)]) ?? []) {
      const path = join(this.#folder, name);
      if (/^[0-9a-f]{20}$/.test(name)) await MirrorFolder.prune(path, now);
      else if (name.endsWith(".removed")) await removeFolder(path);
    }
  }
}

async function remoteBranches({ url, credential, mirror }: Source): Promise<Map<string, string>> {
  const { options } = connect(url, await credential("read"));
  const { code, stdout, stderr } = await mirror.git.with(options).attempt([
    "ls-remote",
    "--heads",
    "--",
    url,
  ]);
  if (code !== 0) throw remoteFailure(`list the branches of ${url}`, stderr);
  return new Map(linesOf(stdout).map((line) => line.split("\trefs/heads/").reverse() as [string, string]));
}
