import { expect, test } from "bun:test";
import { renameSync } from "node:fs";
import { findProject } from "../../src/config/project.ts";
import {
  forgetTaskVariables,
  listVariables,
  loadVariables,
  setVariables,
  unsetVariable,
} from "../../src/secrets/variables.ts";
import { scratchProject } from "../support/credentials.ts";
import { makeRepo } from "../support/scratch.ts";

const plain = (name, value) => ({ name, value, secret: false });
const secret = (name, value) => ({ name, value, secret: true });

test("a task gets the project's variables, then its own", async () => {
  const project = scratchProject();
  expect(await loadVariables(project, "t1")).toEqual({ env: {}, secrets: [] });
  await setVariables(project, null, [plain("MODE", ""), secret("TOKEN", "for-all")]);
  await setVariables(project, "t1", [secret("TOKEN", "for-one")]);
  expect(await loadVariables(project, "t1")).toEqual({
    env: { MODE: "", TOKEN: "for-one" },
    secrets: ["for-all", "for-one"],
  });
  expect(await listVariables(project, "t1")).toEqual([
    { name: "MODE", scope: "project", secret: false, value: "" },
    { name: "TOKEN", scope: "task", secret: true, value: null },
  ]);
  await forgetTaskVariables(project, "t1");
  expect(await unsetVariable(project, null, "MODE")).toBe(true);
  expect((await loadVariables(project, "t1")).env).toEqual({ TOKEN: "for-all" });
});

test("a secret that gets a new value is still a secret", async () => {
  const project = scratchProject();
  await setVariables(project, null, [secret("TOKEN", "the-old")]);
  await setVariables(project, null, [plain("TOKEN", "the-new")]);
  expect((await loadVariables(project, "t1")).secrets).toEqual(["the-new"]);
});

test("one bad variable sets none", async () => {
  const project = scratchProject();
  const bad = [
    plain("1A", "x"),
    plain("OPENAI_API_KEY", "x"),
    plain("A", "\0"),
    plain("A", "x".repeat(100_001)),
    secret("A", "x"),
  ];
  for (const variable of bad)
    await expect(setVariables(project, null, [plain("GOOD", "1"), variable])).rejects.toThrow();
  expect(await listVariables(project, null)).toEqual([]);
});

test("variables follow a repository that moves, and its successor gets none", async () => {
  const project = scratchProject();
  await setVariables(project, null, [secret("TOKEN", "the-value")]);
  renameSync(project.root, `${project.root}-moved`);
  expect((await loadVariables(findProject(`${project.root}-moved`, project.env), "t1")).secrets).toEqual(["the-value"]);
  expect((await loadVariables(findProject(makeRepo(project.root), project.env), "t1")).secrets).toEqual([]);
});
