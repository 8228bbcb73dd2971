// Source code for a benchmark's repository, the same in every run.

const FILES_IN_A_FOLDER = 8;
const SUBFOLDERS = 12;
/** Most files are small, and a few hold most of the bytes. The mean is 8 kB. */
const LINES_IN_A_FILE = [8, 16, 32, 32, 64, 64, 64, 128, 128, 256, 512, 1024];

function pathOf(file: number): string {
  const folders = Math.floor(file / FILES_IN_A_FOLDER).toString(SUBFOLDERS);
  return `src/${[...folders].join("/")}/file-${file}.ts`;
}

/** Commits `count` files on top of `main` in the bare repository `folder`. */
export async function addFiles(folder: string, count: number): Promise<void> {
  let seed = 1;
  const below = (limit: number): number => (seed = seed * 48271 % 2147483647) % limit;
  const words = Array.from({ length: 400 }, () => below(36 ** 5).toString(36));
  const word = (): string => words[below(words.length)];

  function* commit(): Generator<string> {
    yield "commit refs/heads/main\ncommitter Someone <someone@example.com> 0 +0000\ndata 0\nfrom refs/heads/main^0\n";
    for (let file = 0; file < count; file++) {
      // A file repeats itself, and so compresses about as well as code does.
      const length = LINES_IN_A_FILE[below(LINES_IN_A_FILE.length)];
      const line = (): string => `  const ${word()} = ${word()}.${word()}(${word()}, ${word()});\n`;
      const lines = Array.from({ length: length / 2 }, line);
      const content = Array.from({ length }, () => lines[below(lines.length)]).join("");
      yield `M 100644 inline ${pathOf(file)}\ndata ${content.length}\n${content}\n`;
    }
  }

  const git = new Deno.Command("git", {
    args: ["fast-import", "--quiet", "--depth=0"],
    cwd: folder,
    stdin: "piped",
  }).spawn();
  await ReadableStream.from(commit()).pipeThrough(new TextEncoderStream()).pipeTo(git.stdin);
  if (!(await git.status).success) throw new Error("git fast-import failed");
}
