import type { Settings } from "../../config/settings.ts";
import type { System } from "../../system/system.ts";

/** What `postern doctor` tells a connection whose credential has been accepted. */
export interface Examination {
  settings: Settings;
  system: System;
  /** The credential's own. */
  login: string;
  /** Check every repository, however many. */
  all?: boolean;
  /** No other forge is configured. */
  alone: boolean;
  /** Whether the forge's webhooks are received. */
  receives: boolean;
  pollInterval: number;
}

/** One result of `postern doctor`. */
export type Finding =
  | { level: "ok"; subject: string; message: string }
  | { level: "warn" | "fail"; subject: string; message: string; fix: string };

export const ok = (subject: string, message: string): Finding => ({ level: "ok", subject, message });

export const warn = (subject: string, message: string, fix: string): Finding & { fix: string } => (
  { level: "warn", subject, message, fix }
);

export const fail = (subject: string, message: string, fix: string): Finding & { fix: string } => (
  { level: "fail", subject, message, fix }
);
