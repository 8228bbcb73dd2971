/** What people write, and whether each asks for a job. */
export const REMARKS = [
  ["@agent please", true],
  ["Thanks.\n\n@Agent, once more", true],
  ["> quoted\n\nNow @agent do it", true],
  ["Looks fine", false],
  ["> @agent please", false],
  ["`@agent` and @agent-smith", false],
];

/** Costly to parse, awkward to store, or worded like a forge's own notes. */
export const HOSTILE_REMARKS = [
  "[".repeat(3000),
  "> ".repeat(1500),
  "`a``".repeat(800),
  "*_".repeat(1500),
  "\0 \ud800 \u202e \u2028 \x1b[2J",
  '"}\n{"id":"forged","kind":"github"}\n',
  "__proto__ '; DROP TABLE rows; -- </script>",
  "approved this merge request",
  "assigned to @helper",
  "added 1 commit\n\n[Compare with previous version](/diffs?diff_id=1001)",
].map((text) => `${text}\n\n@agent now`);
