// The operator's arguments for an agent, where a rule has a say in the same option.

/** Takes an option out of `args`, under any of its `names`, and gives its last value. */
export function takeOption(args: string[], ...names: string[]): [value: string | undefined, rest: string[]] {
  const rest: string[] = [];
  let value: string | undefined;
  for (let index = 0; index < args.length; index++) {
    const [name, ...joined] = args[index].split("=");
    if (names.includes(name)) value = joined.length ? joined.join("=") : args[++index];
    else rest.push(args[index]);
  }
  return [value, rest];
}

/** With `=`, a value that begins with a dash is not taken for an option. */
export const option = (name: string, value: string | number | undefined): string[] =>
  value === undefined ? [] : [`${name}=${value}`];

/** `args`, in which the option is at most `limit`. */
export function capOption(args: string[], name: string, limit: number | undefined): string[] {
  if (limit === undefined) return args;
  const [own, rest] = takeOption(args, name);
  return [...option(name, Math.min(limit, Number(own) || limit)), ...rest];
}
