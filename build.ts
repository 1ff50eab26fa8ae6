import {
  cpSync,
  existsSync,
  linkSync,
  mkdirSync,
  mkdtempDisposableSync,
  readdirSync,
  renameSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { sha256 } from "./src/common/text.ts";

const ROOT: string = import.meta.dir;
const DIST: string = join(ROOT, "dist");

type Arch = "x64" | "arm64";
type Platform = `${"linux" | "darwin"}-${Arch}`;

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

/** An installed package is built from a copy: inside node_modules, Bun runs no macro and reads no tsconfig.json. */
function sourceRoot(scratch: string): string {
  const enclosing = /^.*\/node_modules(?=\/)/.exec(ROOT)?.[0];
  if (!enclosing) return ROOT;
  const copy = join(scratch, "lazy");
  for (const name of ["src", "package.json", "tsconfig.json", "Dockerfile.runner"]) {
    cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  }
  // npm puts a global package's dependencies inside it, and Bun beside it.
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  symlinkSync(enclosing, join(scratch, "node_modules"));
  return copy;
}

/** Compiles for `platform`, by default this machine's. `carried` is a file to embed, whose name ends in `.bin`. */
export async function compile(outfile: string, platform?: Platform, carried?: string): Promise<void> {
  using scratch = mkdtempDisposableSync(join(tmpdir(), "lazy-build-"));
  const temporary = `${outfile}.${process.pid}`;
  mkdirSync(dirname(outfile), { recursive: true });
  await Bun.build({
    entrypoints: [join(sourceRoot(scratch.path), "src/main.ts"), ...(carried ? [carried] : [])],
    loader: { ".bin": "file" },
    // Bytecode, and a chunk for each lazy import, make the start several times faster.
    bytecode: true,
    splitting: true,
    format: "esm",
    minify: true,
    define: { LAZY_BUILD: JSON.stringify(await sourceHash()) },
    plugins: [withoutSsh],
    compile: {
      outfile: temporary,
      ...(platform && { target: `bun-${platform}` as const }),
      // Otherwise a bunfig.toml or .env in a task's worktree would run code on the host.
      autoloadBunfig: false,
      autoloadDotenv: false,
      autoloadTsconfig: false,
      autoloadPackageJson: false,
    },
  });
  renameSync(temporary, outfile);
}

/** Containers run Linux, so a build for macOS carries the Linux build of its architecture as their agent. */
async function compileForMac(outfile: string, arch: Arch): Promise<void> {
  const agent = join(dirname(outfile), `lazy-agent-linux-${arch}.bin`);
  await compile(agent, `linux-${arch}`);
  await compile(outfile, `darwin-${arch}`, agent).finally(() => rmSync(agent));
}

async function build(): Promise<void> {
  const [lazy, agent] = [join(DIST, "lazy"), join(DIST, "lazy-agent")];
  await (process.platform === "darwin" ? compileForMac(lazy, process.arch as Arch) : compile(lazy));
  linkSync(lazy, `${agent}.${process.pid}`);
  renameSync(`${agent}.${process.pid}`, agent);
  console.error("Built dist/lazy and dist/lazy-agent");
}

/** The licences of the libraries and fonts that an executable may hold. */
async function licences(): Promise<string> {
  const names = new Set(Object.keys((await Bun.file(join(ROOT, "package.json")).json()).dependencies));
  const texts: string[] = [];
  for (const name of names) {
    const folder = join(ROOT, "node_modules", name);
    const { dependencies = {}, license } = await Bun.file(join(folder, "package.json")).json();
    for (const dependency of Object.keys(dependencies)) {
      if (existsSync(join(ROOT, "node_modules", dependency))) names.add(dependency);
    }
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    texts.push(`== ${name} (${license})\n\n${file ? await Bun.file(join(folder, file)).text() : ""}`);
  }
  return texts.join("\n");
}

/** Writes an executable for each platform, and their checksums as `sha256sum -c` reads them. */
async function release(): Promise<void> {
  const folder = join(DIST, "release");
  const checksums: string[] = [];
  rmSync(folder, { recursive: true, force: true });
  for (const system of ["linux", "darwin"] as const) {
    for (const arch of ["x64", "arm64"] as const) {
      const name = `lazy-${system}-${arch}`;
      const file = join(folder, name);
      await (system === "darwin" ? compileForMac(file, arch) : compile(file, `linux-${arch}`));
      checksums.push(`${sha256(await Bun.file(file).bytes())}  ${name}\n`);
      console.error(`Built dist/release/${name}`);
    }
  }
  await Bun.write(join(folder, "THIRD-PARTY-LICENSES.txt"), await licences());
  await Bun.write(join(folder, "SHA256SUMS"), checksums.join(""));
}

if (import.meta.main) await (process.argv.includes("--release") ? release() : build());
