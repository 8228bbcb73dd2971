// The demo's repository, and the script that stands in for a coding agent.

export const FILES = {
  "login.js": "export const isAddress = (text) => /^[\\w.]+@[\\w.]+$/.test(text);\n",
  "export.js": 'export const toCsv = (rows) => rows.map((row) => row.join(";")).join("\\n");\n',
};

/** It works on the real checkout: it edits a file for the flow `fix`, and reads one to answer a question. */
export const AGENT = String.raw`
if [ "$POSTERN_FLOW" = fix ]; then
  fixed=$(sed 's/\.]+@/.+]+@/' login.js) && printf '%s\n' "$fixed" > login.js
  printf 'Accept a + in an address\n\nThe pattern in login.js did not allow one.\n'
else
  echo "It uses $(grep -o '";"' export.js), in export.js."
fi`;
