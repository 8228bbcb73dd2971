import { formula } from "../../scripts/release/formula.ts";
import { archiveName, TARGETS } from "../../scripts/release/targets.ts";
import { VERSION } from "../../src/version.ts";
import { equal, match, ok, throws } from "../support/assert.ts";

const HOME = "https://forge.example/acme/postern";
const sumOf = (platform) => String(Object.keys(TARGETS).indexOf(platform)).repeat(64);
const lines = Object.keys(TARGETS).map((platform) => `${sumOf(platform)}  ${archiveName(platform)}`);

Deno.test("formula() gives each system and processor its own archive and checksum", () => {
  const text = formula(HOME, lines.join("\n"));
  for (const system of ["macos", "linux"]) {
    const block = text.split(`on_${system} do`)[1].split("\n  end")[0].replace(/\s+/g, " ");
    for (const [cpu, platform] of [["arm", `${system}-arm64`], ["intel", `${system}-x64`]]) {
      const url = `${HOME}/releases/download/v${VERSION}/${archiveName(platform)}`;
      ok(block.includes(`on_${cpu} do url "${url}" sha256 "${sumOf(platform)}" end`), block);
    }
  }
  match(text, /bin.install "postern", "postern-work"[^]*service do[^]*test do/);
});

Deno.test("formula() takes a clone address, and checksums with CRLF", () => {
  equal(formula(`${HOME}.git`, lines.join("\r\n")), formula(`${HOME}/`, lines.join("\n")));
});

Deno.test("formula() makes up neither a checksum nor an address", () => {
  throws(() => formula(HOME, lines.slice(1).join("\n")), /no checksum for postern-.*-linux-x64/);
  for (const address of ["", "acme/postern", "http://forge.example/acme/postern", `${HOME}#{version}`]) {
    throws(() => formula(address, lines.join("\n")), /expected the repository/);
  }
});
