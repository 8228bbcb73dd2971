// Reading JSON of any shape: an agent's settings and output change with its version, and are not to be trusted.

export type Fields = Record<string, unknown>;

export const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** `path` is field names with dots between them. */
const valueAt = (value: unknown, path: string): unknown =>
  path.split(".").reduce((inner, name) => isFields(inner) ? inner[name] : undefined, value);

export function textAt(value: unknown, path: string): string | undefined {
  const found = valueAt(value, path);
  return typeof found === "string" && found ? found : undefined;
}

export function amountAt(value: unknown, path: string): number | undefined {
  const found = valueAt(value, path);
  return typeof found === "number" && Number.isFinite(found) && found >= 0 ? found : undefined;
}

export function fieldsAt(value: unknown, path: string): Fields {
  const found = valueAt(value, path);
  return isFields(found) ? found : {};
}

export function listAt(value: unknown, path: string): Fields[] {
  const found = valueAt(value, path);
  return Array.isArray(found) ? found.filter(isFields) : [];
}

/** The fields that are set, of those whose names match. */
export const fieldsMatching = <T>(fields: Record<string, T>, names: RegExp): Record<string, T> =>
  Object.fromEntries(Object.entries(fields).filter(([name, value]) => names.test(name) && value !== ""));

/** A copy in which `change` has replaced every string, however deep. */
export const mapTexts = (fields: Fields, change: (text: string) => string): Fields =>
  JSON.parse(JSON.stringify(fields), (_, value) => typeof value === "string" ? change(value) : value);

/** Every string, however deep, with the name of its field. */
export const textsIn = (value: unknown): [name: string, text: string][] =>
  Object.entries(value ?? {}).flatMap(([name, inner]): [string, string][] =>
    typeof inner === "string" ? [[name, inner]] : typeof inner === "object" ? textsIn(inner) : []
  );
