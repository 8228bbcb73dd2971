// Prints the Homebrew formula of a release: formula.ts REPOSITORY_URL [SHA256SUMS]
import { join } from "node:path";
import { VERSION } from "../../src/version.ts";
import { RELEASE, script } from "./project.ts";
import { archiveName } from "./targets.ts";

/** `sums` is the text of the release's SHA256SUMS. */
export function formula(repository: string, sums: string): string {
  // Only characters that mean nothing inside a Ruby string.
  const home = /^(https:\/\/[\w.:-]+\/[\w.-]+\/[\w.-]+?)(\.git)?\/?$/.exec(repository)?.[1];
  if (!home) throw new Error(`expected the repository as https://HOST/OWNER/NAME, got "${repository}"`);
  const checksums = new Map(sums.matchAll(/^([\da-f]{64}) [ *](\S+)/gm).map(([, sum, file]) => [file, sum]));

  const download = (cpu: string, platform: string): string => {
    const file = archiveName(platform);
    if (!checksums.has(file)) throw new Error(`no checksum for ${file}: run deno task package all`);
    return `on_${cpu} do
      url "${home}/releases/download/v${VERSION}/${file}"
      sha256 "${checksums.get(file)}"
    end`;
  };
  const system = (name: string): string =>
    `on_${name} do
    ${download("arm", `${name}-arm64`)}
    ${download("intel", `${name}-x64`)}
  end`;

  return `class Postern < Formula
  desc "Turns forge requests from people with write access into exactly one job each"
  homepage "${home}"
  version "${VERSION}"
  license "MIT"

  ${system("macos")}

  ${system("linux")}

  def install
    bin.install "postern", "postern-work"
    doc.install "docs", "THIRD-PARTY.txt"
    (var/"postern").mkpath
  end

  def caveats
    <<~EOS
      The service reads its settings and rules in #{var}/postern. To write them:
        cd #{var}/postern && postern init
      To run a coding agent for each job, in the same folder:
        postern-work --agent claude
    EOS
  end

  service do
    run [opt_bin/"postern", "run"]
    working_dir var/"postern"
    # On Linux, Homebrew restarts only a service that is always kept alive.
    keep_alive(OS.mac? ? { successful_exit: false } : true)
    restart_delay 30
    log_path var/"log/postern.log"
    error_log_path var/"log/postern.log"
  end

  test do
    assert_match version.to_s, shell_output("#{bin}/postern --version")
    assert_match version.to_s, shell_output("#{bin}/postern-work --version")
    (testpath/"triggers.json").write '{"triggers": [{"on": {"type": "label"}, "run": {"kind": "github"}}]}'
    assert_match "triggers[0].run.flow", shell_output("#{bin}/postern poll --once 2>&1", 2)
  end
end`;
}

if (import.meta.main) {
  await script(() => {
    const [repository, sums = join(RELEASE, "SHA256SUMS")] = Deno.args;
    if (!repository) throw new Error("usage: formula REPOSITORY_URL [SHA256SUMS]");
    console.log(formula(repository, Deno.readTextFileSync(sums)));
  });
}
