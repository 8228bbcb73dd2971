import * as v from "valibot";
import { messageOf, UsageError } from "../../../../system/errors.ts";
import type { System } from "../../../../system/system.ts";
import { sameName } from "../../../../system/text.ts";
import { fail, type Finding, ok, warn } from "../../../doctor/finding.ts";
import { newSecret } from "../../../hooks.ts";
import type { SettingsFile } from "../../../setup.ts";
import { GitHubApi } from "../../api.ts";
import { appRejection, isRejection } from "../../identity.ts";
import { readCredential, readEndpoints } from "../../settings.ts";
import { appHook } from "../hooks.ts";
import { INSTALLATION_IDS, installationsOf } from "../installations.ts";
import { setup } from "../mod.ts";
import { appsUrl, type Blueprint, redeem } from "./manifest.ts";

const KEY_PATH = "GITHUB_APP_PRIVATE_KEY_PATH";
/** GitHub sends the browser to this port after every installation, so a later run listens there again. */
const PAGE_PORT = "GITHUB_APP_SETUP_PORT";

const App = v.object({
  slug: v.string(),
  html_url: v.string(),
  owner: v.object({ login: v.string(), type: v.string() }),
});

/** An App on its way into `.env`. Each step is saved at once, so an interrupted set-up goes on from there. */
export class Registration {
  readonly site: string;
  #env: SettingsFile;
  #report: (...findings: Finding[]) => void;
  #system: System;
  /** The account whose installation is awaited, if not the App's owner. */
  #adding?: string;
  #api?: GitHubApi;
  #app?: v.InferOutput<typeof App>;
  #warned = false;

  /** Throws if the settings are in the way, which is better known before GitHub has made an App. */
  constructor(env: SettingsFile, user: { report(finding: Finding): void }, system: System, adding?: string) {
    const settings = env.settings();
    this.#env = env;
    this.#report = (...findings) => findings.forEach((finding) => user.report(finding));
    this.#system = system;
    this.#adding = adding;
    this.site = setup.siteOf(settings);
    settings.check();

    const hasApp = !!settings.text("GITHUB_APP_ID");
    if (adding && !hasApp) throw new UsageError("there is no App yet: run postern setup github --public");
    const goesOn = hasApp && (adding || !settings.text(INSTALLATION_IDS));
    const inTheWay = [
      ...goesOn ? [] : ["GITHUB_APP_ID", INSTALLATION_IDS, KEY_PATH, "GITHUB_APP_PRIVATE_KEY"],
      ...sameName(settings.text("GITHUB_AUTH_SOURCE") ?? "", "app") ? [] : ["GITHUB_AUTH_SOURCE"],
    ].filter((name) => settings.text(name));
    if (inTheWay.length) {
      const orAdd = hasApp ? "; to serve another account with this one, give --add ACCOUNT" : "";
      const fix = `to make a new App, first remove ${inTheWay.join(", ")}${orAdd}`;
      throw new UsageError({ problem: "a credential is set up already", fix });
    }
    if (goesOn) this.#signIn();
  }

  /** Whether the App exists, and only an installation is missing. */
  get isCreated(): boolean {
    return !!this.#api;
  }

  /** The port that the App's last page is on. */
  get pagePort(): number {
    return this.#env.settings().integer(PAGE_PORT, 0, 65535);
  }

  /** Trades GitHub's code for the App's keys, and saves them. Resolves to where it can be installed. */
  async create(code: string, blueprint: Partial<Blueprint> = {}, pagePort?: number): Promise<string> {
    const { hookUrl, withoutFeedback } = blueprint;
    const env = this.#env;
    const keys = await redeem(this.#system.fetch, readEndpoints(env.settings()).rest, code);
    const keyPath = env.saveSecret(`github-app-${keys.id}.pem`, keys.pem);
    env.add("GITHUB_AUTH_SOURCE", "app");
    env.add("GITHUB_APP_ID", String(keys.id));
    env.add(KEY_PATH, keyPath);
    if (pagePort) env.replace(PAGE_PORT, String(pagePort));
    if (withoutFeedback) env.add("POSTERN_FEEDBACK", "off");
    // postern's other hooks go on using the secret that it already had.
    const secret = hookUrl && (env.settings().secret("WEBHOOK_SECRET") ?? keys.webhook_secret ?? newSecret());
    if (secret) env.add("WEBHOOK_SECRET", secret);
    if (hookUrl) env.replace(setup.names.hookUrl, hookUrl);
    this.#report(
      ok("github", `created the App ${keys.slug}`),
      ok("private key", `saved in ${keyPath}`),
      ...env.save(),
    );

    const api = this.#signIn();
    if (hookUrl && secret && secret !== keys.webhook_secret) {
      await appHook(api).save({ url: hookUrl, secret, events: [] }).catch((error) => {
        this.#report(
          fail("webhook", messageOf(error), "Once the App is installed, run postern init --webhook"),
        );
      });
    }
    return `${keys.html_url}/installations/new`;
  }

  async installUrl(): Promise<string> {
    return `${(await this.#describe()).html_url}/installations/new`;
  }

  /** Where an App is made public, if the account that is awaited needs that. */
  async visibilityUrl(): Promise<string | undefined> {
    const { slug, owner: { login, type } } = await this.#describe();
    if (sameName(login, this.#adding ?? login)) return undefined;
    return `${appsUrl(this.site, type === "Organization" ? login : undefined)}/${slug}/advanced`;
  }

  /**
   * Looks for the awaited installation, and saves it. Anybody can install a public App, so no other counts.
   * Throws if GitHub rejects the App itself, which no waiting mends.
   */
  async isInstalled(): Promise<boolean> {
    if (!this.isCreated) return false;
    const found = await this.#findInstallation().catch((error) => {
      if (isRejection(error)) throw appRejection(error, this.#env.settings());
      if (error instanceof UsageError) throw error;
      if (!this.#warned) {
        this.#report(warn("github", `GitHub did not answer (${messageOf(error)})`, "postern keeps asking."));
      }
      this.#warned = true;
    });
    if (!found) return false;
    const ids = this.#env.settings().list(INSTALLATION_IDS) ?? [];
    if (!ids.includes(found.id)) {
      this.#env.replace(INSTALLATION_IDS, [...ids, found.id].join());
      this.#report(ok("github", `installed on ${found.account}`), ...this.#env.save());
    }
    return true;
  }

  async #findInstallation(): Promise<{ id: string; account: string } | undefined> {
    const awaited = this.#adding ?? (await this.#describe()).owner.login;
    return (await installationsOf(this.#signIn())).find(({ account }) => sameName(account, awaited));
  }

  async #describe(): Promise<v.InferOutput<typeof App>> {
    try {
      return this.#app ??= await this.#signIn().json("/app", App, { asApp: true });
    } catch (error) {
      throw isRejection(error) ? appRejection(error, this.#env.settings()) : error;
    }
  }

  /** As the App itself, which takes no real installation. */
  #signIn(): GitHubApi {
    if (this.#api) return this.#api;
    const settings = this.#env.settings().with({ GITHUB_AUTH_SOURCE: "app", [INSTALLATION_IDS]: "1" });
    const credential = readCredential(settings);
    settings.check();
    if (!credential) throw new UsageError("GITHUB_APP_ID: expected the App's id");
    return this.#api = new GitHubApi(readEndpoints(settings), credential, this.#system);
  }
}
