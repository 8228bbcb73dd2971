/** Each is stored with its event, and a job for an older head has long been cancelled by a later push. */
const MOST_HEADS = 50;

/**
 * `Event.earlierHeads` for the push of `sha`, from a pull request's `heads`, oldest first. A force push can return
 * to a commit, so one that was also the head later is left out.
 */
export function headsBefore(sha: string, heads: (string | null | undefined)[]): string[] {
  const known = heads.flatMap((head) => head || []);
  const place = known.lastIndexOf(sha);
  if (place < 0) return [];
  const since = new Set(known.slice(place));
  return [...new Set(known.slice(0, place))].filter((head) => !since.has(head)).slice(-MOST_HEADS);
}
