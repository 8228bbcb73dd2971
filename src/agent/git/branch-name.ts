/** `wanted`, or the nearest name that git can create beside the `taken` ones, on any file system. */
export function freeBranchName(wanted: string, taken: Iterable<string>): string {
  const names = [...taken].map((name) => name.toLowerCase());
  // A branch is a file, so `a` and `a/b` cannot both exist.
  const isBelowBranch = (name: string): boolean =>
    names.some((other) => name.toLowerCase().startsWith(`${other}/`));
  const isTaken = (name: string): boolean =>
    names.some((other) => `${other}/`.startsWith(`${name.toLowerCase()}/`));

  const stem = isBelowBranch(wanted) ? wanted.replaceAll("/", "-") : wanted;
  let name = stem;
  for (let count = 2; isTaken(name); count++) name = `${stem}-${count}`;
  return name;
}
