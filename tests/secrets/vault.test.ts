import { expect, test } from "bun:test";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { errorText } from "../../src/common/errors.ts";
import { Vault } from "../../src/secrets/vault.ts";
import { scratchDir } from "../support/scratch.ts";

function memoryKeychain() {
  const keychain = {
    items: new Map(),
    calls: 0,
    locked: false,
    use() {
      keychain.calls++;
      if (keychain.locked) throw new Error("the keychain is locked");
      return keychain.items;
    },
    get: async ({ name }) => keychain.use().get(name) ?? null,
    set: async ({ name, value }) => void keychain.use().set(name, value),
    delete: async ({ name }) => keychain.use().delete(name),
  };
  return keychain;
}

const contents = (dir) => readdirSync(dir).map((file) => readFileSync(join(dir, file), "utf8"));

test("a secret goes to the keychain, and to no file", async () => {
  const [dir, keychain] = [scratchDir(), memoryKeychain()];
  const vault = new Vault(dir, keychain);
  expect(await vault.set("work", "the-value")).toEqual({ name: "work", secret: true, place: "keychain" });
  expect(await vault.get("work")).toBe("the-value");
  expect(contents(dir).join()).not.toContain("the-value");
  expect(await vault.remove("work")).toBe(true);
  expect([keychain.items.size, await vault.remove("work")]).toEqual([0, false]);
});

test("the keychain is not asked for a list or an unknown name, and homes do not share entries", async () => {
  const keychain = memoryKeychain();
  const [one, other] = [new Vault(scratchDir(), keychain), new Vault(scratchDir(), keychain)];
  await one.set("work", "first");
  expect(await other.get("work")).toBeUndefined();
  expect(one.list()).toHaveLength(1);
  expect(keychain.calls).toBe(1);
  await other.set("work", "second");
  expect(await one.get("work")).toBe("first");
});

test("without a working keychain, only the user can read the file", async () => {
  const dir = join(scratchDir(), "credentials");
  const vault = new Vault(dir, Object.assign(memoryKeychain(), { locked: true }));
  expect((await vault.set("../Work", "the-value")).place).toBe("file");
  await vault.set("../work", "another");
  expect(await vault.get("../Work")).toBe("the-value");
  expect(statSync(dir).mode & 0o777).toBe(0o700);
  expect(readdirSync(dir).map((file) => statSync(join(dir, file)).mode & 0o777)).toEqual([0o600, 0o600]);
});

test("a locked keychain is an error, never a missing value", async () => {
  const keychain = memoryKeychain();
  const vault = new Vault(scratchDir(), keychain);
  await vault.set("work", "the-value");
  keychain.locked = true;
  await expect(vault.get("work")).rejects.toThrow("cannot read work from the system keychain");
  await expect(vault.remove("work")).rejects.toThrow("cannot remove work");
  expect(vault.list()).toHaveLength(1);
});

test("a damaged file is named, and not quoted", async () => {
  const dir = scratchDir();
  const vault = new Vault(dir, null);
  await vault.set("work", "the-value");
  writeFileSync(join(dir, readdirSync(dir)[0]), "thevalue");
  const text = await vault.get("work").catch(errorText);
  expect(text).toContain("is damaged");
  expect(text).not.toContain("thevalue");
});
