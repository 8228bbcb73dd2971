// A repository's lists as a view shows them, shared by REST and GraphQL.
import { seconds, type View } from "./history.ts";
import type { Repo } from "./repo.ts";

type Order = { byUpdate: boolean; descending: boolean };

export function shown<Row extends { showsAt: number }>(rows: Row[], view: View) {
  return rows.filter((row) => row.showsAt <= view.at);
}

/** `states` holds some of `open`, `closed` and `merged`. Without `pulls`, both types are listed. */
export function listItems(repo: Repo, view: View, filter: Order & { pulls?: boolean; states: string[] }) {
  const { pulls, states, byUpdate, descending } = filter;
  return repo.cached(view, `items ${pulls} ${states} ${byUpdate} ${descending}`, () => {
    const items = repo.items.filter((item) => {
      const state = item.isPull === (pulls ?? item.isPull) && item.stateIn(view);
      return state && states.includes(phaseOf(state));
    });
    return sorted(items, (item) => byUpdate ? item.stateIn(view).updatedAt : item.createdAt, descending);
  });
}

export function listComments(repo: Repo, view: View, filter: Order & { since: number }) {
  const { since, byUpdate, descending } = filter;
  return repo.cached(view, `comments ${since} ${byUpdate} ${descending}`, () => {
    const updatedAt = (comment) => comment.stateIn(view)?.revisions[0].at;
    const comments = repo.comments.filter((comment) => seconds(updatedAt(comment)) >= seconds(since));
    return sorted(comments, byUpdate ? updatedAt : (comment) => comment.createdAt, descending);
  });
}

export function listLineComments(repo: Repo, view: View, filter: Order & { since: number }) {
  const { since, byUpdate, descending } = filter;
  const comments = repo.lineComments
    .filter((comment) => comment.stateIn(view) && seconds(comment.updatedAtIn(view)) >= seconds(since));
  return sorted(comments, (comment) => byUpdate ? comment.updatedAtIn(view) : comment.createdAt, descending);
}

export function phaseOf(state) {
  return state.open ? "open" : state.merge ? "merged" : "closed";
}

/** GitHub stores whole seconds, so within one the order says nothing about which changed last. */
function sorted<Row extends { id: number }>(rows: Row[], timeOf: (row: Row) => number, descending: boolean) {
  const sign = descending ? -1 : 1;
  return rows
    .map((row) => ({ row, second: seconds(timeOf(row)) }))
    .sort((a, b) => sign * (a.second - b.second || a.row.id - b.row.id))
    .map(({ row }) => row);
}
