import { escapeJson } from "../system/json.ts";
import { isTimeField } from "./units.js";

const withIsoTimes = (name: string, value: unknown): unknown =>
  typeof value === "number" && isTimeField(name) ? new Date(value).toISOString() : value;

/** A report as JSON. Its times are milliseconds until here, and ISO 8601 from here on. */
export const toJson = (report: unknown, indent?: number): string =>
  escapeJson(JSON.stringify(report, withIsoTimes, indent));
