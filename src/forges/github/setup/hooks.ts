// postern's webhook on a repository, an organisation or the App.
import { randomBytes } from "node:crypto";
import * as v from "valibot";
import { readValue } from "../../../config/settings.ts";
import type { Result } from "../../../doctor/findings.ts";
import { fail, ok } from "../../doctor/finding.ts";
import type { GitHubApi } from "../api.ts";
import type { Answer } from "../../http.ts";
import { FORGE_KINDS } from "../../registry.ts";
import { Id } from "../../payload.ts";
import { ForgeError } from "../../forge.ts";
import { UsageError } from "../../../system/errors.ts";
import { askUntil, type Dialogue } from "../../../setup/dialogue.ts";
import type { EnvFile } from "../../../setup/env-file.ts";
import { isDenied } from "./site.ts";

const HOOK_PATH = "/api/webhook/github";

export const HookConfig = v.object({
  url: v.nullish(v.string(), ""),
  /** Masked, when there is one. */
  secret: v.nullish(v.string()),
  insecure_ssl: v.optional(v.pipe(v.unknown(), v.transform((flag) => String(flag) === "1")), "0"),
});
const Hook = v.object({ id: Id, active: v.boolean(), events: v.array(v.string()), config: HookConfig });
export type Hook = v.InferOutput<typeof Hook>;

/** Where hooks are kept. */
export interface HookOwner {
  name: string;
  path: string;
}

export const repoHooks = (name: string): HookOwner => ({ name, path: `/repos/${name}/hooks` });
export const orgHooks = (name: string): HookOwner => ({
  name,
  path: `/orgs/${encodeURIComponent(name)}/hooks`,
});

/** The address for GitHub to deliver to. A bare host gets postern's path. */
export function hookUrl(text: string): string {
  const url = readValue("the webhook's address", text, (given, name) => given.url(name));
  const { pathname } = new URL(url!);
  if (["/healthz", "/readyz", ...FORGE_KINDS.map((kind) => kind.route)].includes(pathname)) {
    throw new UsageError(`the webhook's address: ${pathname} is not for GitHub; use ${HOOK_PATH}`);
  }
  return pathname === "/" ? url + HOOK_PATH : url!;
}

/** `undefined` for polling alone. */
export function askHookUrl(dialogue: Dialogue): Promise<string | undefined> {
  const help = [
    "With an address that GitHub can reach, a job starts within a second.",
    "Without one, postern polls every minute. Press Enter for that.",
  ];
  return askUntil(
    dialogue,
    { text: "Public address of postern", help },
    (url) => url ? hookUrl(url) : undefined,
  );
}

/** The secret that postern already has, or a new one. */
export function webhookSecret(env: EnvFile): string {
  const secret = env.settings().secret("WEBHOOK_SECRET") ?? randomBytes(32).toString("hex");
  env.add("WEBHOOK_SECRET", secret);
  return secret;
}

export const deliversTo = ({ config }: Pick<Hook, "config">, url?: string): boolean =>
  config.url.replace(/\/+$/, "") === url;

/** Whether it has the path that init gives a hook. It may still belong to another postern. */
export const looksLikeOurs = ({ config }: Pick<Hook, "config">): boolean => config.url.endsWith(HOOK_PATH);

/** `undefined` when the credential may not see them. */
export function listHooks(api: GitHubApi, { path }: HookOwner): Promise<Hook[] | undefined> {
  return api.list(`${path}?per_page=100`, v.array(Hook)).catch((error) => {
    if (error instanceof ForgeError && isDenied(error)) return undefined;
    throw error;
  });
}

export interface Wanted {
  url: string;
  secret: string;
  events: string[];
}

const configOf = ({ url, secret }: Omit<Wanted, "events">): object => (
  { url, secret, content_type: "json", insecure_ssl: "0" }
);

/** Creates the hook, or brings `existing` into line. */
export async function saveHook(
  api: GitHubApi,
  owner: HookOwner,
  wanted: Wanted,
  existing?: Hook,
): Promise<void> {
  const body = { active: true, events: wanted.events, config: configOf(wanted) };
  const answer = existing
    ? await api.send(`${owner.path}/${existing.id}`, { method: "PATCH", body })
    : await api.send(owner.path, { method: "POST", body: { name: "web", ...body } });
  requireSaved(answer, wanted.secret);
}

/** An App's events can only be changed on its settings page. */
export async function saveAppHook(api: GitHubApi, wanted: Omit<Wanted, "events">): Promise<Result> {
  try {
    const body = configOf(wanted);
    requireSaved(await api.send("/app/hook/config", { method: "PATCH", body, asApp: true }), wanted.secret);
    return ok("webhook", `the App now delivers to ${wanted.url}`);
  } catch (error) {
    if (!(error instanceof ForgeError)) throw error;
    const fix = "Make the webhook active in the App's settings, and run this again.";
    return fail("webhook", error.message, fix);
  }
}

const Objections = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ errors: v.array(v.object({ message: v.string() })) }),
);

/** A 422 keeps its reason, such as an address that GitHub cannot reach, in `errors`. */
function requireSaved(answer: Answer, secret: string): void {
  if (answer.status < 300) return;
  const objections = v.safeParse(Objections, answer.text);
  const reasons = objections.success ? objections.output.errors.map(({ message }) => message) : [];
  const message = [answer.failure().message, ...reasons].join(": ").replaceAll(secret, "…");
  throw new ForgeError(message, "never", answer.status);
}
