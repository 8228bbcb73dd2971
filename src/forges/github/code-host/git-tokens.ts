// The tokens that an App mints for one job's git.
import * as v from "valibot";
import { ForgeError } from "../../forge.ts";
import type { GitHubApi } from "../api.ts";

const Installation = v.object({ permissions: v.record(v.string(), v.string()) });
const Minted = v.object({ token: v.string() });

const lacks = (permission: string): string =>
  `the GitHub App lacks the permission ${permission}: grant it in the App's settings, ` +
  "and accept it on the installation";

export class GitTokens {
  readonly minted: string[] = [];
  #api: GitHubApi;
  #path: string;
  #unrevoked: Promise<string>[] = [];

  constructor(api: GitHubApi, installationId: number) {
    this.#api = api;
    this.#path = `/app/installations/${installationId}`;
  }

  /** A token that reaches one repository's code, and nothing else. */
  mint(repoId: string, access: "read" | "write"): Promise<string> {
    const minting = this.#mint(repoId, access);
    this.#unrevoked.push(minting);
    return minting;
  }

  /** A token that cannot be revoked ends within the hour, which is no reason to fail a finished job. */
  async revokeAll(): Promise<void> {
    await Promise.allSettled(
      this.#unrevoked.splice(0).map(async (token) =>
        this.#api.send("/installation/token", { method: "DELETE", token: await token })
      ),
    );
  }

  async #mint(repoId: string, access: "read" | "write"): Promise<string> {
    const permissions = access === "read" ? { contents: "read" } : await this.#permissionsToPush();
    const body = { repository_ids: [Number(repoId)], permissions };
    const answer = await this.#api.send(`${this.#path}/access_tokens`, { method: "POST", asApp: true, body });
    if (answer.status === 422) {
      if (!/permissions/i.test(answer.message)) throw answer.failure("never");
      throw new ForgeError(lacks(`Contents: ${access}`), "never", answer.status);
    }
    const { token } = answer.json(Minted);
    this.minted.push(token);
    return token;
  }

  /** GitHub refuses the whole request if it names a permission that the installation lacks. */
  async #permissionsToPush(): Promise<Record<string, string>> {
    const { permissions } = await this.#api.json(this.#path, Installation, { asApp: true });
    if (permissions.contents !== "write") throw new ForgeError(lacks("Contents: write"), "never");
    return { contents: "write", ...permissions.workflows === "write" && { workflows: "write" } };
  }
}
