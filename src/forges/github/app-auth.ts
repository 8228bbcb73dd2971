import type { createAppAuth, InstallationAccessTokenAuthentication } from "@octokit/auth-app";
import * as v from "valibot";
import { MINUTE, SECOND } from "../../system/clock.ts";
import { messageOf } from "../../system/errors.ts";
import { ForgeError, TokenFailure, Unavailable } from "../forge.ts";
import type { Answer } from "../http.ts";
import type { GitHubApi } from "./api.ts";
import type { AppCredential } from "./settings.ts";

type Strategy = ReturnType<typeof createAppAuth>;
type StrategyOptions = Parameters<typeof createAppAuth>[0];

const RENEW_EARLY = 2 * MINUTE;
const Minted = v.object({ token: v.string(), expires_at: v.string() });

/** An App's signatures and its installation's tokens, which `@octokit/auth-app` makes and keeps. */
export class AppAuth {
  #credential: AppCredential;
  #api: GitHubApi;
  #strategy?: Promise<Strategy>;
  #latest?: InstallationAccessTokenAuthentication;
  #refusedToken?: string;
  #secondsAhead = 0;

  constructor(credential: AppCredential, api: GitHubApi) {
    this.#credential = credential;
    this.#api = api;
  }

  /** The App's key, and the installation's token if there is one by now. */
  get secrets(): string[] {
    return [this.#credential.privateKey, ...this.#latest ? [this.#latest.token] : []];
  }

  /** Sends as the App itself, or as its installation. */
  async send(request: (token: string) => Promise<Answer>, asApp: boolean): Promise<Answer> {
    const ask = (): Promise<Answer> => asApp ? this.#sendSigned(request) : this.#sendWithToken(request);
    const answer = await ask();
    // The second try can do better, with a new token or by GitHub's clock.
    return answer.status === 401 ? await ask() : answer;
  }

  async #sendSigned(request: (signature: string) => Promise<Answer>): Promise<Answer> {
    const auth = await this.#load();
    const answer = await request((await auth({ type: "app" })).token);
    if (answer.status === 401) {
      // GitHub refuses a signature from the future, so the next one goes by its clock.
      this.#secondsAhead = Math.round(this.#api.limits.onForge(0) / SECOND);
      this.#strategy = undefined;
    }
    return answer;
  }

  async #sendWithToken(request: (token: string) => Promise<Answer>): Promise<Answer> {
    const token = await this.#token();
    const answer = await request(token);
    if (answer.status === 401 && token === this.#latest?.token) this.#refusedToken = token;
    return answer;
  }

  async #token(): Promise<string> {
    const auth = await this.#load();
    const { installationId } = this.#credential;
    try {
      this.#latest = await auth({ type: "installation", installationId, refresh: this.#isSpent() });
      return this.#latest.token;
    } catch (error) {
      if (error instanceof Unavailable) throw error;
      throw new TokenFailure(
        messageOf(error),
        "transient",
        error instanceof ForgeError ? error.status : undefined,
      );
    }
  }

  /** The library keeps a token for 59 minutes by this machine's clock, whatever becomes of it. */
  #isSpent(): boolean {
    if (!this.#latest) return false;
    const { token, expiresAt } = this.#latest;
    return token === this.#refusedToken || Date.parse(expiresAt) - RENEW_EARLY <= this.#api.limits.now();
  }

  #load(): Promise<Strategy> {
    const { appId, privateKey } = this.#credential;
    // The library's own client would follow redirects, and know nothing of limits.
    const request = (() => this.#mint()) as unknown as StrategyOptions["request"];
    return this.#strategy ??= import("@octokit/auth-app").then(({ createAppAuth }) =>
      createAppAuth({ appId, privateKey, request, timeDifference: this.#secondsAhead })
    );
  }

  async #mint(): Promise<{ data: unknown }> {
    const path = `/app/installations/${this.#credential.installationId}/access_tokens`;
    return { data: await this.#api.json(path, Minted, { method: "POST", asApp: true }) };
  }
}
