import { existsSync } from "node:fs";
import { join } from "node:path";
import { readText } from "../common/files.ts";
import { FETCH_STAGE } from "./runner-recipe.ts";

/** What a language adds to the default image, and the commands that fit a project of it. */
export interface Toolchain {
  name: string;
  /** Whole stages that come before the image's own. */
  stages?: string;
  steps: string[];
  setup?: string;
  test?: string;
}

interface Files {
  has(...names: string[]): boolean;
  /** Empty for a file that is missing. */
  text(name: string): string;
  /** The first group of `pattern` in the first of these files that has it. */
  find(pattern: RegExp, ...names: string[]): string | undefined;
}

const apt = (packages: string): string =>
  `RUN apt-get update && apt-get install -y --no-install-recommends ${packages} && rm -rf /var/lib/apt/lists/*`;

/** The script that `npm init` writes only fails. */
const hasTestScript = (files: Files): boolean => /"test"\s*:\s*"(?!echo \\"Error)/.test(files.text("package.json"));

const usesBun = (files: Files): boolean =>
  files.has("bun.lock", "bun.lockb", "bunfig.toml") || /"packageManager"\s*:\s*"bun@/.test(files.text("package.json"));

function bun(files: Files): Toolchain | undefined {
  if (!usesBun(files)) return undefined;
  const version = files.find(/(?:^v?|"bun@)(\d+\.\d+\.\d+)/, ".bun-version", "package.json") ?? "latest";
  return {
    name: "Bun",
    stages: `${FETCH_STAGE}FROM fetch AS bun\nRUN npm install --global bun@${version} && cp -L "$(command -v bun)" /bun`,
    steps: [
      "COPY --from=bun /bun /usr/local/bin/bun",
      "# Scripts in node_modules/.bin ask for node. Bun stands in for it.",
      "RUN ln -s bun /usr/local/bin/bunx && ln -s bun /usr/local/bin/node",
    ],
    setup: files.has("bun.lock", "bun.lockb") ? "bun install --frozen-lockfile" : "bun install --no-save",
    test: hasTestScript(files) ? "bun run test" : "bun test",
  };
}

function nodeInstall(files: Files): [manager: string, setup: string] {
  if (files.has("pnpm-lock.yaml")) return ["pnpm", "pnpm install --frozen-lockfile"];
  if (files.has("yarn.lock")) return ["yarn", "yarn install --frozen-lockfile"];
  return ["npm", files.has("package-lock.json", "npm-shrinkwrap.json") ? "npm ci" : "npm install --no-package-lock"];
}

function node(files: Files): Toolchain | undefined {
  if (!files.has("package.json") || usesBun(files)) return undefined;
  const version = files.find(/^v?(\d+(?:\.\d+){0,2})\s*$/, ".nvmrc", ".node-version") ?? "lts";
  const [manager, setup] = nodeInstall(files);
  const corepack = ["RUN npm install --global --force corepack && corepack enable", "ENV COREPACK_ENABLE_AUTO_PIN=0"];
  return {
    name: "node",
    steps: [`COPY --from=node:${version}-bookworm-slim /usr/local /usr/local`, ...(manager === "npm" ? [] : corepack)],
    setup,
    test: hasTestScript(files) ? `${manager} test` : undefined,
  };
}

function pythonInstall(files: Files): string {
  if (files.has("uv.lock")) return "uv sync --frozen && uv pip install pytest";
  const lists = ["requirements.txt", "requirements-dev.txt"].filter((name) => files.has(name));
  const packages = lists.length > 0 ? lists.map((name) => `-r ${name}`).join(" ") : "-e .";
  return `python3 -m venv ~/.venv && ~/.venv/bin/pip install ${packages} pytest`;
}

function python(files: Files): Toolchain | undefined {
  const isPackage = /^\[(project|build-system|tool\.poetry)\]/m.test(files.text("pyproject.toml"));
  if (!isPackage && !files.has("setup.py", "requirements.txt")) return undefined;
  return {
    name: "Python",
    steps: [
      apt("python3 python3-pip python3-venv"),
      ...(files.has("uv.lock") ? ["RUN pip install --no-cache-dir --break-system-packages uv"] : []),
      "# The environment lies outside the worktree, so that it is never committed.",
      "ENV VIRTUAL_ENV=/home/user/.venv UV_PROJECT_ENVIRONMENT=/home/user/.venv PATH=/home/user/.venv/bin:$PATH",
      "ENV PYTHONDONTWRITEBYTECODE=1",
    ],
    setup: pythonInstall(files),
    test: "python -m pytest",
  };
}

function go(files: Files): Toolchain | undefined {
  if (!files.has("go.mod")) return undefined;
  return {
    name: "Go",
    steps: [
      "COPY --from=golang:bookworm /usr/local/go /usr/local/go",
      apt("gcc libc6-dev"),
      "ENV PATH=/usr/local/go/bin:/home/user/go/bin:$PATH",
    ],
    setup: "go mod download",
    test: "go test ./...",
  };
}

function rust(files: Files): Toolchain | undefined {
  if (!files.has("Cargo.toml")) return undefined;
  return {
    name: "Rust",
    steps: [
      "COPY --from=rust:slim-bookworm /usr/local /usr/local",
      apt("gcc libc6-dev pkg-config"),
      "ENV RUSTUP_HOME=/usr/local/rustup CARGO_HOME=/usr/local/cargo PATH=/usr/local/cargo/bin:$PATH",
    ],
    setup: "cargo fetch",
    test: "cargo test",
  };
}

/** The toolchains that the files at a project's root call for. */
export function recogniseToolchains(root: string): Toolchain[] {
  const text = (name: string): string => readText(join(root, name)) ?? "";
  const files: Files = {
    text,
    has: (...names: string[]): boolean => names.some((name) => existsSync(join(root, name))),
    find: (pattern: RegExp, ...names: string[]): string | undefined =>
      names.map((name) => pattern.exec(text(name))?.[1]).find(Boolean),
  };
  return [bun, node, python, go, rust].flatMap((recognise) => recognise(files) ?? []);
}

export function toolchainDockerfile(toolchains: Toolchain[]): string {
  const paragraphs = [
    "# The image of lazy's task containers. Edit it freely: the next launch rebuilds it.",
    ...toolchains.flatMap(({ stages }) => stages ?? []),
    "FROM lazy-runner\nUSER root",
    ...toolchains.map(({ name, steps }) => [`# ${name}`, ...steps].join("\n")),
    "USER user",
  ];
  return `${paragraphs.join("\n\n")}\n`;
}
