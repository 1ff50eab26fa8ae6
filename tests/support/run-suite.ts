import { connectEngine } from "../../src/docker/engine.ts";
import { ROOT } from "./binary.ts";

/** `bun run test`: builds lazy, looks for an engine, runs every test, and says plainly what was skipped. */
const engine = await connectEngine(process.env).catch(() => undefined);
const DOCKER_HOST = Bun.which("docker") ? engine?.host : undefined;

if (DOCKER_HOST) {
  // Otherwise whichever test came first would spend its time limit on this.
  console.log("Making sure of the default image; its first build takes a few minutes.");
  process.env.DOCKER_HOST = DOCKER_HOST;
  await (await import("./images.ts")).defaultImage();
}

const tests = Bun.spawn([process.execPath, "test", "--timeout", "120000", ...process.argv.slice(2)], {
  cwd: ROOT,
  env: { ...process.env, DOCKER_HOST },
  stdio: ["ignore", "inherit", "pipe"],
});
let tail = "";
for await (const chunk of tests.stderr) {
  process.stderr.write(chunk);
  tail = (tail + Buffer.from(chunk)).slice(-2000);
}
const [passed, failed, skipped] = ["pass", "fail", "skip"].map((word) =>
  Number(new RegExp(`^ *(\\d+) ${word}$`, "m").exec(Bun.stripANSI(tail))?.[1] ?? 0),
);
if (skipped && !DOCKER_HOST) {
  console.log(
    `No Docker engine and CLI were found, so ${skipped} tests were skipped: those that need a container or a missing program.`,
  );
  console.log("The task lifecycle ran on the host-process runner.");
}
console.log(`${passed} passed, ${failed} failed, ${skipped} skipped`);
process.exit((await tests.exited) || (process.env.CI && skipped ? 1 : 0));
