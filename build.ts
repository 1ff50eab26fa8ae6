import { linkSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";

const ROOT: string = import.meta.dir;

/** docker-modem loads a native SSH client for remote engines, which lazy refuses anyway. */
const withoutSsh: Bun.BunPlugin = {
  name: "without-ssh",
  setup(build) {
    build.onLoad({ filter: /docker-modem\/lib\/ssh\.js$/ }, () => ({
      contents: "module.exports = null",
      loader: "js",
    }));
  },
};

/** The same for every platform's executable, so that a host and the agent it carries know each other. */
async function sourceHash(): Promise<string> {
  const hasher = new Bun.CryptoHasher("sha256");
  const files = [...new Bun.Glob("src/**").scanSync(ROOT), "build.ts", "package.json", "Dockerfile.runner"];
  for (const file of files.sort()) hasher.update(file).update(await Bun.file(join(ROOT, file)).bytes());
  return hasher.digest("hex").slice(0, 16);
}

export async function compile(outfile: string): Promise<void> {
  mkdirSync(dirname(outfile), { recursive: true });
  await Bun.build({
    entrypoints: [join(ROOT, "src/main.ts")],
    // Bytecode, and a chunk for each lazy import, make the start several times faster.
    bytecode: true,
    splitting: true,
    format: "esm",
    minify: true,
    define: { LAZY_BUILD: JSON.stringify(await sourceHash()) },
    plugins: [withoutSsh],
    compile: {
      outfile: `${outfile}.new`,
      // Otherwise a bunfig.toml or .env in a task's worktree would run code on the host.
      autoloadBunfig: false,
      autoloadDotenv: false,
      autoloadTsconfig: false,
      autoloadPackageJson: false,
    },
  });
  renameSync(`${outfile}.new`, outfile);
}

if (import.meta.main) {
  const [lazy, agent] = [join(ROOT, "dist/lazy"), join(ROOT, "dist/lazy-agent")];
  await compile(lazy);
  rmSync(agent, { force: true });
  linkSync(lazy, agent);
  console.error("Built dist/lazy and dist/lazy-agent");
}
