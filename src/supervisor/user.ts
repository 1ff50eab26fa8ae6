import { appendFileSync, lchownSync, lstatSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { readText } from "../common/files.ts";

export const CONTAINER_HOME = "/home/user";

/** Changing a file's owner copies it out of the image, so large files that anybody can read are left as they are. */
const SMALL_FILE_BYTES = 64 << 10;

function takeOver(path: string, uid: number, gid: number, device: number): void {
  const stats = lstatSync(path);
  // A mount is the user's own folder on the host.
  if (stats.isDirectory() && stats.dev !== device) return;
  if (stats.isDirectory()) for (const name of readdirSync(path)) takeOver(join(path, name), uid, gid, device);
  if (stats.isFile() && stats.size > SMALL_FILE_BYTES && stats.mode & 0o004) return;
  try {
    lchownSync(path, uid, gid);
  } catch {
    // A file that is mounted read-only.
  }
}

/** Gives `user` the host's ids, so that the files it writes are the user's own with no rebuild, and becomes it. */
export function becomeUser({ uid, gid }: { uid: number; gid: number }): void {
  const passwd = readFileSync("/etc/passwd", "utf8").trimEnd().split("\n");
  const entry = `user:x:${uid}:${gid}::${CONTAINER_HOME}:${passwd.find((line) => line.startsWith("user:"))?.split(":")[6] ?? "/bin/sh"}`;
  // The first line with an id gives it its name.
  writeFileSync("/etc/passwd", `${[entry, ...passwd.filter((line) => !line.startsWith("user:"))].join("\n")}\n`);
  const groups = readFileSync("/etc/group", "utf8")
    .split("\n")
    .map((line) => line.split(":"));
  if (!groups.some((fields) => fields[2] === String(gid))) appendFileSync("/etc/group", `host:x:${gid}:\n`);
  // Without a network nobody writes these names, and sudo and local servers look them up.
  const hosts = readText("/etc/hosts") ?? "";
  const unnamed = ["localhost", hostname()].filter((name) => !hosts.includes(name));
  if (unnamed.length > 0) appendFileSync("/etc/hosts", `127.0.0.1\t${unnamed.join(" ")}\n`);
  if (uid === 0) return;
  mkdirSync(CONTAINER_HOME, { recursive: true });
  const home = lstatSync(CONTAINER_HOME);
  if (home.uid !== uid) takeOver(CONTAINER_HOME, uid, gid, home.dev);
  process.setgroups?.(
    groups.filter((fields) => fields[3]?.split(",").includes("user")).map((fields) => Number(fields[2])),
  );
  process.setgid?.(gid);
  process.setuid?.(uid);
}

/** Where sudo is missing or barred, nothing of root's can be there to deal with. */
export async function sudo(argv: string[]): Promise<void> {
  if (Bun.which("sudo")) await Bun.spawn(["sudo", "-n", ...argv], { stdio: ["ignore", "ignore", "ignore"] }).exited;
}

/** Hands back to the user whatever was made with sudo, so that they can remove it on the host. */
export async function reclaim(folders: string[], { uid, gid }: { uid: number; gid: number }): Promise<void> {
  if (uid === 0) return;
  await sudo(["find", ...folders, "!", "-uid", String(uid), "-exec", "chown", "-h", `${uid}:${gid}`, "{}", "+"]);
}
