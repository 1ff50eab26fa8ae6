import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { LazyError } from "../../src/common/errors.ts";
import { applyRunArgs, isContained, parseRunArgs } from "../../src/docker/run-args.ts";
import { RUN_FLAGS } from "../../src/docker/run-flags.ts";
import { containerTest } from "../support/engine.ts";
import { scratchDir, writeFiles } from "../support/scratch.ts";
import { standInEngine } from "./stand-in-engine.ts";

function bodyOf(args, context = { env: {}, root: "/project" }) {
  const body = { HostConfig: {} };
  applyRunArgs(body, parseRunArgs(args), context);
  return body;
}

const EVERY_FLAG = `
  --add-host db:10.0.0.2 --add-host=gate:host-gateway --cap-add=CAP_SYS_PTRACE --cap-drop CAP_NET_RAW --cgroupns private
  --cpu-period 100000 --cpu-quota=50000 -c512 --cpus 1.5 --cpuset-cpus 0-1 --device /dev/fuse --device=/dev/a:/dev/b:r
  --device /dev/c:rw --dns 10.0.0.1 --dns-opt ndots:2 --dns-option=edns0 --dns-search example.com --env-file vars.env
  -e A=1 -eB=x=y -e=C= --env FROM_HOST --expose 7000-7001/udp --gpus all --gpus "device=0,1",driver=nvidia
  --group-add audio -h box --init --ipc host -l a=b --label c --label-file labels -m 1.5GiB --memory-reservation=512M
  --memory-swap -1 --mount type=bind,src=./data,dst=/data,ro,bind-propagation=rslave
  --mount type=tmpfs,target=/t,tmpfs-size=1m,tmpfs-mode=1770
  --mount source=cache,destination=/c,volume-nocopy,volume-driver=local,"volume-opt=o=a,b",volume-label=k=v
  --net=host --oom-score-adj 10 --pids-limit 100 --platform linux/arm64 --privileged=true -Pp80 -p 127.0.0.1:8080:80
  --publish=[::1]::53/udp -p 9000-9001:90-91 -p 9100-9110:92 --runtime runc --security-opt no-new-privileges
  --security-opt seccomp=profile.json --shm-size 1g --sysctl net.core.somaxconn=9 --tmpfs /run:size=1m --tmpfs /var/tmp
  --ulimit nofile=1 --ulimit nofile=1024:2048 --userns host -v /a:/b:ro,z -v ./data:/d --volume=named:/e -v /anonymous
  --volumes-from other`
  .trim()
  .split(/\s+/)
  .concat("--device-cgroup-rule", "c 1:3 mr");

containerTest(
  "every flag becomes the fields that the docker CLI sends for it",
  async () => {
    const root = scratchDir();
    writeFiles(root, {
      "vars.env": "\ufeff# note\r\n\r\n  CAFE=café au lait\r\n",
      labels: "x=y\n",
      "profile.json": '{ "a": 1 }',
    });
    let sent;
    const handle = async (request) => {
      sent = await request.json();
      return Response.json({ Id: "0" });
    };
    const env = { ...standInEngine({ handle }).env, PATH: process.env.PATH, HOME: root, FROM_HOST: "here" };
    await Bun.$`docker create ${EVERY_FLAG} image`.cwd(root).env(env).quiet();

    const body = bodyOf(EVERY_FLAG, { env, root });
    expect(new Set(parseRunArgs(EVERY_FLAG).map(({ flag }) => flag))).toEqual(new Set(Object.keys(RUN_FLAGS)));
    // The CLI keeps some lists in maps, whose order varies.
    for (const { Env, HostConfig } of [sent, body]) for (const list of [Env, HostConfig.Binds]) list.sort();
    expect(sent).toMatchObject(body);
  },
  60_000,
);

test("a later flag wins, and what lazy set is kept", () => {
  const body = { Env: ["A=lazy", "B=lazy"], HostConfig: { Mounts: [{ Type: "bind", Target: "/w" }] } };
  const args = parseRunArgs(["-m1g", "-m2g", "-eA=mine", "-eUNSET", "--mount=dst=/v", "-v~/c:/c", "--platform=amd64"]);
  expect(applyRunArgs(body, args, { env: { HOME: "/home/me" }, root: "/" })).toEqual({ platform: "linux/amd64" });
  expect(body).toMatchObject({
    Env: ["B=lazy", "A=mine"],
    HostConfig: { Memory: 2 ** 31, Binds: ["/home/me/c:/c"], Mounts: [{ Target: "/w" }, { Target: "/v" }] },
  });
});

test.each([
  [["--user=0"], "--user is not supported"],
  [["-it"], "-i is not supported"],
  [["--memory 2g"], "a flag and its value in one string"],
  [["--privileged", "true"], '"true" is not a flag'],
  [["--memory"], "--memory needs a value"],
  [["-m", "lots"], "-m lots: expected a size"],
  [["-p", "70000"], "ports up to 65535"],
  [["--mount=type=bind,dst=/x"], "expected a source"],
  [["-l", "lazy.task=x"], "lazy's own"],
  [["--env-file=missing"], "a file that exists"],
])("%j is refused", (args, message) => {
  expect(() => bodyOf(args)).toThrow(message);
});

test("only real limits, literal variables and SYS_PTRACE need no trust", () => {
  const contained = (line) =>
    parseRunArgs(line.split(" "))
      .filter(isContained)
      .map(({ text }) => text)
      .join(" ");
  const safe = "-m 1g --cpus=2 --pids-limit=9 --shm-size=1g --ulimit=nofile=9 -e A=b --cap-add=SYS_PTRACE";
  expect(contained(safe)).toBe(safe);
  expect(contained("-m0 --cpus=0 --pids-limit=-1 --memory-swap=-1 --ulimit=memlock=9 --ulimit=nproc=-1")).toBe("");
  expect(contained("-e SECRET --env-file=.env --cap-add=ALL -v/:/host --privileged --net=host -p80")).toBe("");
});

test("any input is parsed or refused with a message", () => {
  const word = fc.oneof(fc.constantFrom(...EVERY_FLAG, "constructor", "__proto__"), fc.string());
  const property = fc.property(fc.array(word, { maxLength: 4 }), (args) => {
    try {
      for (const arg of parseRunArgs(args)) expect(typeof isContained(arg)).toBe("boolean");
    } catch (error) {
      expect(error).toBeInstanceOf(LazyError);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
