import { dirname, join } from "node:path";
import * as v from "valibot";
import { ok, warn } from "../../../doctor/finding.ts";
import { ForgeError } from "../../../forge.ts";
import { GitHubApi } from "../../api.ts";
import { type Endpoints, readEndpoints } from "../../settings.ts";
import { Id } from "../../../payload.ts";
import { messageOf, UsageError } from "../../../../system/errors.ts";
import { readUserFile } from "../../../../system/files.ts";
import type { System } from "../../../../system/system.ts";
import { unignored } from "../../../../setup/checkout.ts";
import type { Dialogue } from "../../../../setup/dialogue.ts";
import { type EnvFile, SURROUNDINGS } from "../../../../setup/env-file.ts";
import { siteOf } from "../site.ts";
import { saveAppHook, webhookSecret } from "../hooks.ts";
import { PRIVATE, saveFile } from "../../../../setup/save.ts";
import { redeem } from "./manifest.ts";

const KEY_PATH = "GITHUB_APP_PRIVATE_KEY_PATH";
const Installations = v.array(
  v.object({ id: Id, account: v.nullish(v.object({ login: v.optional(v.string()) })) }),
);

const installPage = (app: string): string => `${app}/installations/new`;

/** An App on its way into `.env`. Each step is saved at once, so an interrupted set-up goes on from there. */
export class Registration {
  readonly site: string;
  #env: EnvFile;
  #dialogue: Dialogue;
  #system: System;
  #endpoints: Endpoints;
  #api?: GitHubApi;
  #warned = false;

  /** Throws if a new App could not be saved, which is better known before GitHub has made one. */
  constructor(env: EnvFile, dialogue: Dialogue, system: System) {
    const settings = env.settings();
    this.#env = env;
    this.#dialogue = dialogue;
    this.#system = system;
    this.#endpoints = readEndpoints(settings);
    this.site = siteOf(new URL(this.#endpoints.rest));
    settings.check();

    const [appId, keyPath] = [env.get("GITHUB_APP_ID"), env.get(KEY_PATH)];
    const unfinished = appId && !settings.text("GITHUB_APP_INSTALLATION_ID") && keyPath &&
      readUserFile(keyPath);
    if (unfinished) this.#signAs(appId, unfinished);
    const inTheWay = [
      ...unfinished
        ? []
        : ["GITHUB_APP_ID", "GITHUB_APP_INSTALLATION_ID", KEY_PATH, "GITHUB_APP_PRIVATE_KEY"],
      ...settings.text("GITHUB_AUTH_SOURCE")?.toLowerCase() === "app" ? [] : ["GITHUB_AUTH_SOURCE"],
    ].filter((name) => settings.text(name));
    if (inTheWay.length) {
      throw new UsageError(
        `a credential is set up already: to make a new App, first remove ${inTheWay.join(", ")}`,
      );
    }
    env.remember(SURROUNDINGS);
  }

  /** Throws unless the folder can be written: GitHub hands out the key only once. */
  requireWritable(): void {
    saveFile(this.#env.path, readUserFile(this.#env.path) ?? "", PRIVATE);
  }

  /** Whether the App exists, and only its installation is missing. */
  get isCreated(): boolean {
    return !!this.#api;
  }

  /** Trades GitHub's code for the App's keys, and saves them. Resolves to where it can be installed. */
  async create(code: string, hookUrl?: string): Promise<string> {
    const env = this.#env;
    const { id, slug, html_url, pem, webhook_secret } = await redeem(
      this.#system.fetch,
      this.#endpoints.rest,
      code,
    );
    const keyName = `github-app-${id}.pem`;
    const keyPath = join(dirname(env.path), keyName);
    saveFile(keyPath, pem, PRIVATE);
    env.add("GITHUB_AUTH_SOURCE", "app");
    env.add("GITHUB_APP_ID", String(id));
    env.add(KEY_PATH, keyPath);
    if (webhook_secret && hookUrl && !env.settings().text("WEBHOOK_SECRET")) {
      env.add("WEBHOOK_SECRET", webhook_secret);
    }
    const secret = hookUrl && webhookSecret(env);
    if (hookUrl) env.replace("POSTERN_WEBHOOK_URL", hookUrl);
    const added = env.save();
    const api = this.#signAs(String(id), pem);

    const results = [ok("github", `created the App ${slug}`), ok("private key", `saved in ${keyName}`)];
    results.push(ok(env.path, `saved ${added.join(", ")}`), ...unignored(env, [".env", keyName]));
    // postern's other hooks go on using the secret that it already had.
    if (secret && secret !== webhook_secret) results.push(await saveAppHook(api, { url: hookUrl, secret }));
    for (const result of results) this.#dialogue.report(result);
    return installPage(html_url);
  }

  async installUrl(): Promise<string> {
    const { html_url } = await this.#api!.json("/app", v.object({ html_url: v.string() }), { asApp: true })
      .catch((error) => {
        if (!(error instanceof ForgeError && error.status! < 500)) throw error;
        throw new UsageError(
          `GitHub does not know the App in ${this.#env.path} (${error.message}): remove its lines`,
        );
      });
    return installPage(html_url);
  }

  /** Looks for the App's installation, and saves it. A private App can have only one. */
  async isInstalled(): Promise<boolean> {
    const name = "GITHUB_APP_INSTALLATION_ID";
    const [found] =
      await this.#api?.json("/app/installations", Installations, { asApp: true }).catch((error) => {
        if (!this.#warned) this.#dialogue.report(warn("github", messageOf(error), "postern keeps asking."));
        this.#warned = true;
      }) ?? [];
    if (found && !this.#env.get(name)) {
      this.#env.add(name, String(found.id));
      this.#env.save();
      this.#dialogue.report(ok("github", `installed on ${found.account?.login ?? "the account"}`));
      this.#dialogue.report(ok(this.#env.path, `saved ${name}`));
    }
    return !!this.#env.get(name);
  }

  #signAs(appId: string, privateKey: string): GitHubApi {
    return this.#api = new GitHubApi(
      this.#endpoints,
      { source: "app", appId, installationId: 0, privateKey },
      this.#system,
    );
  }
}
