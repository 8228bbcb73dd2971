import { Buffer } from "node:buffer";
import { generateKeyPairSync, verify } from "node:crypto";
import { Hook } from "../webhooks/hook.ts";
import { Account } from "./account.ts";
import type { Repo } from "./repo.ts";
import type { World } from "./world.ts";

export type Permissions = Record<string, string>;

/** `repos` is undefined for all of the account's repositories, and `permissions` for the App's own. */
export type Installation = {
  id: number;
  account: Account;
  repos?: Set<Repo>;
  suspended: boolean;
  permissions?: Permissions;
};

const JWT_MAX_SECONDS = 600;

// Making a key is slow, so all simulators in a process share one.
let keys: { publicKey: string; privateKey: string } | undefined;

function keyPair() {
  return keys ??= generateKeyPairSync("rsa", {
    modulusLength: 2048,
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs1", format: "pem" },
  });
}

/** The one GitHub App of a simulator. The manifest flow reconfigures it. */
export class App {
  id = 4242;
  clientId = "Iv1.0123456789abcdef";
  name = "postern";
  slug = "postern";
  permissions: Permissions = { metadata: "read", contents: "read", issues: "read", pull_requests: "read" };
  owner: Account;
  bot: Account;
  hook = new Hook(1, {
    events: ["issues", "issue_comment", "pull_request", "pull_request_review", "pull_request_review_comment"],
  });
  installations = new Map<number, Installation>();
  /** The manifest it was last registered from, and those whose code is not yet exchanged. */
  manifest?: Record<string, unknown>;
  pendingManifests = new Map();
  #installationCount = 0;

  constructor(world: World) {
    this.owner = world.org;
    this.bot = new Account(world, `${this.slug}[bot]`, "Bot");
  }

  /** PEM, in PKCS#1 as GitHub hands it out. */
  get privateKey() {
    return keyPair().privateKey;
  }

  /** The first installation. */
  get installation() {
    return this.installations.values().next().value;
  }

  install(account = this.owner, repos?: Repo[]): Installation {
    const id = 7001 + this.#installationCount++;
    const installation = { id, account, repos: repos && new Set(repos), suspended: false };
    this.installations.set(id, installation);
    return installation;
  }

  uninstall(installation: Installation) {
    this.installations.delete(installation.id);
  }

  installationOn(repo: Repo) {
    return this.installations.values().find((installation) => covers(installation, repo));
  }

  /** Why GitHub would refuse this JWT, if it would. Clients sign by the real clock, so it judges. */
  faultInJwt(jwt: string) {
    const claims = verifiedClaims(jwt);
    if (!claims) return "A JSON web token could not be decoded";
    if (![String(this.id), this.clientId].includes(String(claims.iss))) return "Integration not found";
    const now = Date.now() / 1000;
    if (!(claims.iat <= now)) {
      return "'Issued at' claim ('iat') must be an Integer representing the time that the assertion was issued";
    }
    if (!(claims.exp > now)) {
      return "'Expiration time' claim ('exp') must be a numeric value representing the future time at which the assertion expires";
    }
    if (claims.exp > now + JWT_MAX_SECONDS) return "'Expiration time' claim ('exp') is too far in the future";
  }
}

export function covers(installation: Installation, repo: Repo) {
  return installation.account === repo.owner && (installation.repos?.has(repo) ?? true);
}

function verifiedClaims(jwt: string) {
  try {
    const [header, claims, signature] = jwt.split(".").map((part) => Buffer.from(part, "base64url"));
    const signed = Buffer.from(jwt.slice(0, jwt.lastIndexOf(".")));
    const isRs256 = JSON.parse(header.toString()).alg === "RS256";
    if (isRs256 && verify("sha256", signed, keyPair().publicKey, signature)) {
      return JSON.parse(claims.toString());
    }
  } catch {
    return undefined;
  }
}
