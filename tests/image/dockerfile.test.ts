import { describe, expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { LazyError } from "../../src/common/errors.ts";
import { contextEntries } from "../../src/image/context.ts";
import { parseDockerfile } from "../../src/image/dockerfile.ts";
import { DockerIgnore } from "../../src/image/dockerignore.ts";
import { recogniseToolchains, toolchainDockerfile } from "../../src/image/toolchains.ts";
import { scratchDir, writeFiles } from "../support/scratch.ts";

const parse = (text) => parseDockerfile(text, "Dockerfile", { BUILD: "linux/arm64", TARGET: "linux/amd64" });

const INVOLVED = `# syntax=docker/dockerfile:1
ARG VERSION="22" BASE=lazy-runner
ARG NODE=node:\${VERSION}\${SUFFIX:--slim}
FROM unused AS spare
COPY never /
from --platform=$BUILDPLATFORM $NODE as node
RUN <<EOF
FROM not-an-image
EOF
COPY ["a b.json", "bun.lock", "./"]
FROM \\
  # lazy-runner
  \${BASE}
COPY --from=node /a /a
COPY --chown=user --from=tools:1 /b /b
ADD https://example.com/x src/*.ts /c/
RUN --mount=type=cache,target=/c --mount=type=bind,source=scripts,target=/s --mount=from=1,target=/n echo lazy-runner
`;

describe("a Dockerfile", () => {
  test("yields the images and files that its last stage needs", () => {
    expect(parse(INVOLVED)).toMatchObject({
      frontend: "docker/dockerfile:1",
      bases: [
        { reference: "lazy-runner" },
        { reference: "tools:1" },
        { reference: "node:22-slim", platform: "linux/arm64" },
      ],
      sources: ["src/*.ts", "scripts", "a b.json", "bun.lock"],
    });
    expect(parse("FROM node AS node\nCOPY $FILE /")).toMatchObject({ bases: [{ reference: "node" }], sources: ["."] });
    expect(parse("# escape=`\nFROM `\n a").bases).toEqual([{ reference: "a" }]);
  });

  test("has a base renamed in that place alone", () => {
    expect(parse(INVOLVED).rename(new Map([["lazy-runner", "x:1"]]))).toBe(INVOLVED.replace("${BASE}", "x:1"));
  });

  test("is refused, by line, where it names no image", () => {
    expect(() => parse("RUN true")).toThrow("no FROM line");
    expect(() => parse("ARG BASE\nFROM $BASE")).toThrow('Dockerfile:2: "$BASE" does not name an image');
    expect(() => parse("FROM a/../../containers/x")).toThrow("does not name an image");
  });

  test("of any lines is read the same with CRLF, or refused with a message", () => {
    const line = fc.oneof(fc.constantFrom(...INVOLVED.split("\n")), fc.string());
    const read = (text) => {
      try {
        return JSON.stringify(parse(text));
      } catch (error) {
        expect(error).toBeInstanceOf(LazyError);
        return error.message;
      }
    };
    const property = fc.property(fc.array(line), (lines) => read(lines.join("\n")) === read(lines.join("\r\n")));
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

test.each([
  ["*.md", ["a.md", ".md"], ["docs/a.md"]],
  ["/build/", ["build", "build/x/y"], ["src/build", "builder"]],
  ["**/tmp?", ["tmp1", "a/b/tmp2/c"], ["tmp"]],
  ["**.log", ["a.log", "x/a.log"], ["a.logs"]],
  ["dist/**", ["dist/a/b"], ["dist"]],
  ["*\n!src\nsrc/[^a]*", ["x", "src/b"], ["src/a"]],
  ["# a\n{a,b}\n./c/../d", ["{a,b}", "d"], ["a", "# a"]],
])("the .dockerignore %j", (text, excluded, kept) => {
  const ignore = new DockerIgnore(text);
  expect([...excluded, ...kept].filter((path) => ignore.excludes(path))).toEqual(excluded);
});

test("the context holds only what the Dockerfile reads", async () => {
  const root = scratchDir();
  writeFiles(root, { "bun.lock": "", "node_modules/a/b": "", "src/a.ts": "", "home/key": "" });
  symlinkSync("src", join(root, "link"));
  const project = { root, gitDir: join(root, ".git"), home: join(root, "home") };
  const paths = async (...sources) =>
    (await Array.fromAsync(contextEntries({ project, dockerfile: "Dockerfile", sources }))).map(([path]) => path);
  expect(await paths()).toEqual([]);
  expect(await paths("./bun.lock", "src/*.ts", "home")).toEqual(["bun.lock", "src", "src/a.ts"]);
  expect(await paths("link/a.ts")).toContain("src/a.ts");
});

test.each([
  [{ "bun.lock": "", "package.json": "{}" }, "Bun", "bun install --frozen-lockfile", "bun test", []],
  [
    { "package.json": '{"scripts": {"test": "jest"}}', "pnpm-lock.yaml": "", ".nvmrc": "v22\r\n" },
    "node",
    "pnpm install --frozen-lockfile",
    "pnpm test",
    ["node:22-bookworm-slim"],
  ],
  [{ "package.json": "{}", "package-lock.json": "" }, "node", "npm ci", undefined, ["node:lts-bookworm-slim"]],
  [{ "requirements.txt": "" }, "Python", expect.stringContaining("-r requirements.txt"), "python -m pytest", []],
  [{ "go.mod": "", "pyproject.toml": "[tool.ruff]" }, "Go", "go mod download", "go test ./...", ["golang:bookworm"]],
  [{ "Cargo.toml": "" }, "Rust", "cargo fetch", "cargo test", ["rust:slim-bookworm"]],
])("%j is recognised as %s", (files, name, setup, check, images) => {
  const root = scratchDir();
  writeFiles(root, files);
  const toolchains = recogniseToolchains(root);
  expect(toolchains).toMatchObject([{ name, setup, test: check }]);
  const bases = parse(toolchainDockerfile(toolchains)).bases.map(({ reference }) => reference);
  expect(bases.filter((base) => !base.startsWith("debian"))).toEqual(["lazy-runner", ...images]);
});
