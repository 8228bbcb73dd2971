import type { Delivery } from "../webhooks/delivery.ts";
import { Account } from "./account.ts";
import { App } from "./app.ts";
import type { View } from "./history.ts";
import type { Repo } from "./repo.ts";
import { Team } from "./team.ts";

/** The worse side of behaviour that GitHub does not guarantee. All are off unless set. */
export type Quirks = {
  labelsKeepUpdatedAt?: boolean;
  pushesKeepUpdatedAt?: boolean;
  reviewsKeepUpdatedAt?: boolean;
  /** The `closed` event is stamped one second after the item's `closed_at`. */
  lateCloseEvent?: boolean;
  activityForbidden?: boolean;
  /** A fork's activity answers 404 or 403, or has no rows. */
  forkActivity?: "missing" | "forbidden" | "empty";
  /** GraphQL refuses a pull request's fork, as for one in an organisation with SAML. */
  forksRefused?: boolean;
  /** The timeline leaves out the team that was asked for a review, as for a credential without Members. */
  teamsHidden?: boolean;
  /** By how many milliseconds the item's `updated_at` is later than its `labeled` event. */
  updatedAtTrailsLabels?: number;
  /** A review's webhook lists no labels. */
  staleReviewLabels?: boolean;
  /** `permission` is the role itself, such as `maintain`. */
  rolesAsPermissions?: boolean;
  /** A pull request's line comments answer 502 at more than 50 a page. */
  bigCommentPagesFail?: boolean;
};

export type WorldOptions = {
  now?: () => number;
  /** Called once, to seed shas, GUIDs and tokens. */
  random?: () => number;
  quirks?: Quirks;
  /** Installs the App on the organisation, so that payloads carry `installation`. */
  app?: boolean;
  /** From `recordedPayloads()`: makes webhook payloads as large as real ones. */
  recorded?: Map<string, object>;
};

/** What exists on the simulated GitHub, and its clock. Knows nothing of HTTP but its own addresses. */
export class World {
  url = "";
  webUrl = "";
  now: () => number;
  quirks: Quirks;
  recorded?: Map<string, object>;

  accounts = new Map<number, Account>();
  /** Everyone who has ever had a login, by that login in lower case. */
  logins = new Map<string, Account[]>();
  repos = new Map<number, Repo>();
  /** Current and former full names, in lower case. */
  repoNames = new Map<string, Repo>();
  /** Repositories, items, comments and reviews by GraphQL id. */
  nodes = new Map<string, object>();

  /** By `org/slug`, in lower case. */
  teams = new Map<string, Team>();
  /** The deliveries that writes through the API caused, oldest first. Nothing sends them. */
  caused: Delivery[] = [];

  /** Counts changes, to order those made within one millisecond. */
  step = 0;
  /** The last change that can show in any repository's answers, such as a renamed login. */
  lastWideChange = { at: -Infinity };

  org = new Account(this, "acme", "Organization");
  agent = new Account(this, "agent");
  writer = new Account(this, "wendy");
  otherWriter = new Account(this, "walter");
  admin = new Account(this, "ada");
  triager = new Account(this, "trish");
  stranger = new Account(this, "stan");
  bot = new Account(this, "dependabot[bot]", "Bot");
  copilot = new Account(this, "Copilot", "Bot");
  app = new App(this);

  #seed: number;
  #pastTime?: number;
  #delay = 0;
  #firstPresentTime = Infinity;
  #ids = { past: 100_000_000, present: 1_000_000_000 };

  constructor({ now = Date.now, random = Math.random, quirks, app, recorded }: WorldOptions) {
    this.now = now;
    this.quirks = { ...quirks };
    this.recorded = recorded;
    this.#seed = Math.floor(random() * 2 ** 32);
    this.org.owners.add(this.admin);
    this.copilot.appSlug = "copilot-pull-request-reviewer";
    if (app) this.app.install(this.org);
  }

  createTeam(
    slug: string,
    { org = this.org, members = [] as Account[], parent = undefined as Team | undefined } = {},
  ) {
    const team = new Team(this, org, slug);
    for (const member of members) team.add(member);
    parent?.children.push(team);
    return team;
  }

  /** When the action being taken happens. */
  get time() {
    return this.#pastTime ?? this.now();
  }

  /** When the rows that the action adds start to show in the API. */
  get showTime() {
    return this.time + this.#delay;
  }

  /** Takes synchronous actions `ms` ago. Take the oldest first, as ids rise in call order. */
  ago<Result>(ms: number, act: () => Result): Result {
    const outer = this.#pastTime;
    this.#pastTime = this.now() - ms;
    try {
      return act();
    } finally {
      this.#pastTime = outer;
    }
  }

  /** Events, comments, reviews and pushes made by `act` keep their id and time, but show `ms` later. */
  late<Result>(ms: number, act: () => Result): Result {
    const outer = this.#delay;
    this.#delay = ms;
    try {
      return act();
    } finally {
      this.#delay = outer;
    }
  }

  view(lag = 0): View {
    return { world: this, at: this.now() - lag, step: Infinity };
  }

  snapshot(): View {
    return { world: this, at: Infinity, step: this.step };
  }

  touchEverything(at = this.time) {
    this.lastWideChange = { at: Math.max(at, this.lastWideChange.at) };
  }

  /** Backdated rows draw from a lower range, so that they sort before what a test did earlier. */
  nextId() {
    if (this.#pastTime !== undefined && this.#pastTime < this.#firstPresentTime) return ++this.#ids.past;
    this.#firstPresentTime = Math.min(this.#firstPresentTime, this.time);
    return ++this.#ids.present;
  }

  hex(length: number) {
    let text = "";
    while (text.length < length) {
      this.#seed = (this.#seed + 0x9e3779b9) | 0;
      let bits = Math.imul(this.#seed ^ (this.#seed >>> 16), 0x21f0aaad);
      bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
      text += ((bits ^ (bits >>> 15)) >>> 0).toString(16).padStart(8, "0");
    }
    return text.slice(0, length);
  }

  guid() {
    return [8, 4, 4, 4, 12].map((length) => this.hex(length)).join("-");
  }

  accountNamed(login: string, view = this.view()) {
    const wanted = login.toLowerCase();
    return this.logins.get(wanted)?.findLast((account) => account.loginIn(view)?.toLowerCase() === wanted);
  }
}
