import { expect, test } from "bun:test";
import { join } from "node:path";
import { findProject } from "../../src/config/project.ts";
import { openStore, storePath } from "../../src/store/store.ts";
import { makeRepo, scratchDir, sealedEnv } from "../support/scratch.ts";

test("a transaction that reads first waits for a lock that another process holds for a moment", async () => {
  const dir = scratchDir();
  const project = findProject(makeRepo(join(dir, "repo")), sealedEnv(join(dir, "home")));
  const { conversations } = openStore(project);
  const hold = `const db = new (require("bun:sqlite").Database)(process.argv[1]); db.run("BEGIN IMMEDIATE"); console.log("held"); Bun.sleepSync(300)`;
  const holder = Bun.spawn([process.execPath, "-e", hold, storePath(project)]);
  await holder.stdout.getReader().read();
  const entries = [{ role: "human", text: "Hello", at: null }];
  expect(conversations.capture({ task: null, agent: "pi", session: "s" }, entries)).toEqual(entries);
  await holder.exited;
});
