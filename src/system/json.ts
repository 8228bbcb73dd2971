/** What JSON allows raw, though line readers split at it or terminals obey it. */
const UNSAFE = /[\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

const escape = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** The same JSON, safe for any line reader and any terminal. */
export const escapeJson = (json: string): string => json.replace(UNSAFE, escape);

/** `value` as safe JSON, without a final newline. */
export const jsonLine = (value: unknown, indent?: number): string =>
  escapeJson(JSON.stringify(value, null, indent));
