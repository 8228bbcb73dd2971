// What an operating system provides, so that `findSandbox` can offer its sandbox.
import type { Mistake } from "../../system/errors.ts";
import type { Sandbox, SandboxRules } from "./sandbox.ts";

export interface SandboxSystem {
  /** Why there is no point in trying it. */
  missing(): Mistake | undefined;
  /** `hidden` stay out of sight even inside a folder that may be read. */
  open(rules: SandboxRules, hidden: string[]): Promise<Sandbox>;
  /** What to change if nothing is missing and it still fails. */
  fix(): string;
}
