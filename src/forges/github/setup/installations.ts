import * as v from "valibot";
import { Id } from "../../payload.ts";
import type { GitHubApi } from "../api.ts";

export const INSTALLATION_IDS = "GITHUB_APP_INSTALLATION_ID";

const Installation = v.pipe(
  // An enterprise has a slug where others have a login.
  v.object({
    id: Id,
    account: v.nullish(v.object({ login: v.optional(v.string()), slug: v.optional(v.string()) })),
  }),
  v.transform(({ id, account }) => ({
    id: String(id),
    account: account?.login ?? account?.slug ?? "an account",
  })),
);

/** Everywhere that the App is installed, by anyone. */
export const installationsOf = (api: GitHubApi): Promise<v.InferOutput<typeof Installation>[]> =>
  api.list("/app/installations?per_page=100", v.array(Installation), { asApp: true });
