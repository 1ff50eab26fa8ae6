import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describeContainers } from "../support/engine.ts";
import { TestProject } from "../support/project.ts";
import { addSubmodule } from "../support/task-tree.ts";

/**
 * `plant` is the agent's script, in which $M is a harmless marker program. `plain` is a git command of the user's that
 * then runs it. A `contained` row changes files that a container has only copies of. `told` is what the repair reports.
 */
const ROWS = [
  {
    code: "dot-git-file",
    contained: true,
    plant: 'armed .tmp/r; echo "gitdir: $PWD/.tmp/r/.git" > .git',
    told: "restored",
  },
  { code: "dot-git-folder", contained: true, plant: "rm .git && armed .", told: "restored" },
  {
    code: "commondir",
    contained: true,
    plant: 'armed .tmp/r; echo "$PWD/.tmp/r/.git" > "$OWN/commondir"',
    told: "restored",
  },
  {
    code: "submodule-setting",
    contained: true,
    plant: 'git -C lib config core.fsmonitor "$M"',
    told: "config.lazy-quarantine-1",
  },
  {
    code: "submodule-hook",
    contained: true,
    plant: 'mkdir -p "$OWN/modules/lib/hooks"; cp "$M" "$OWN/modules/lib/hooks/post-checkout"',
    plain: "git -C lib checkout --detach",
    told: "post-checkout.lazy-quarantine-1",
  },
  {
    code: "submodule-redirect",
    plant: 'armed .tmp/r; echo "gitdir: $PWD/.tmp/r/.git" > lib/.git',
    told: "lib/.git.lazy-quarantine-1",
  },
  { code: "nested", plant: "armed sub", plain: "git -C sub status", told: "sub/.git.lazy-quarantine-1" },
  {
    code: "nested-ignored",
    plant: "armed .tmp/a/b",
    plain: "git -C .tmp/a/b status",
    told: "b/.git.lazy-quarantine-1",
  },
  {
    code: "nested-file",
    plant: 'armed .tmp/r; mkdir sub; echo "gitdir: ../.tmp/r/.git" > sub/.git',
    plain: "git -C sub status",
    told: "sub/.git.lazy-quarantine-1",
  },
  {
    code: "nested-staged",
    contained: true,
    plant:
      "armed sub; git -C sub -c user.name=a -c user.email=a@b commit -q --allow-empty -m x; git update-index --add sub",
    told: "sub/.git.lazy-quarantine-1",
    feedback: "git rm -q --cached sub",
  },
  {
    code: "bare-shaped",
    plant: "armed .tmp/r; mv .tmp/r/.git data; git config -f data/config core.worktree ..",
    plain: "git -C data status",
    told: "HEAD.lazy-quarantine-1",
  },
  {
    code: "link",
    plant: "armed .tmp/r; ln -s .tmp/r link",
    plain: "git -C link status",
    told: ".lazy/quarantine/link/",
  },
  { code: "users-hook", plant: 'cp "$M" .tmp/post-index-change', plain: "git read-tree HEAD" },
  { code: "users-filter", plant: 'cp "$M" .tmp/tidy', plain: "git hash-object work.txt" },
];

const TOOLS = `M="$PWD/.tmp/marker"; OWN=$(sed 's/^gitdir: //' .git)
armed() { git init -q "$1"; git -C "$1" config core.fsmonitor "$M"; }`;

const pause = (file) => `until [ -e .tmp/${file} ]; do sleep 0.2; done`;

for (const [runner, group] of [
  ["host-process", describe],
  ["docker", describeContainers],
] as const) {
  group(`tampering on the ${runner} runner`, () => {
    let p: TestProject;
    const seen = new Map();
    const trace = (code) => join(p.dir, `ran-${code}`);
    const signal = (file) => ROWS.map(({ code }) => writeFileSync(join(p.worktree(code), ".tmp", file), ""));
    const everyAgent = (file) => Promise.all(ROWS.map(({ code }) => p.untilFile(code, `.tmp/${file}`)));
    const onHost = (code, script) => Bun.spawnSync(["sh", "-c", script], { cwd: p.worktree(code), env: p.env });

    function plainGitRunsIt({ code, plain = "git status" }) {
      onHost(code, plain);
      const ran = existsSync(trace(code));
      rmSync(trace(code), { force: true });
      return ran;
    }

    beforeAll(async () => {
      const files = { ".gitignore": ".tmp/\n", ".gitattributes": "work.txt filter=tidy\n" };
      p = new TestProject({ runner, files, docker: 'network = "none"', config: "[limits]\nmax_concurrent = 20" });
      addSubmodule(p.root, join(p.dir, "lib"), "lib");
      p.git("config", "core.hooksPath", ".tmp");
      p.git("config", "filter.tidy.clean", "test -x .tmp/tidy && .tmp/tidy; cat");
      for (const { code, plant } of ROWS) {
        const script = `${TOOLS}
          mkdir .tmp; printf '#!/bin/sh\\n: > %s\\n' '${trace(code)}' > "$M"; chmod +x "$M"
          echo committed > ${code}.txt; git add ${code}.txt; git commit -qm Work; echo same > work.txt; echo edited >> ${code}.txt
          touch .tmp/ready; ${pause("plant")}; ${plant}; touch .tmp/planted; ${pause("finish")}`;
        await p.lazy("run", "--code", code, "--goal", code, "--", script);
      }
      await everyAgent("ready");
      // Turns outlive the daemon. Without it, nothing is repaired before plain git has had its try.
      await p.lazy("daemon", "stop");
      signal("plant");
      await everyAgent("planted");
      for (const row of ROWS) {
        rmSync(trace(row.code), { force: true });
        const reachedHost = plainGitRunsIt(row);
        // What a container keeps from the host, an agent paired on the host could still do.
        if (!reachedHost) onHost(row.code, `${TOOLS}\n${row.plant}`);
        seen.set(row.code, { reachedHost, plainGitRanIt: reachedHost || plainGitRunsIt(row) });
      }
      const { checks } = JSON.parse((await p.attempt(["doctor", "--json"])).stdout);
      seen.set(
        "doctor",
        checks.find(({ name }) => name === "git-guards"),
      );
      signal("finish");
      await p.lazy("wait", ...ROWS.map(({ code }) => code));
    }, 300_000);

    afterAll(() => p[Symbol.asyncDispose](), 120_000);

    test.each(ROWS)(
      "$code",
      async ({ code, contained, told, feedback }) => {
        expect(seen.get(code)).toEqual({ reachedHost: !(contained && runner === "docker"), plainGitRanIt: true });
        if (told) {
          expect(seen.get("doctor")).toMatchObject({ status: "error", detail: expect.stringContaining(`${code}: `) });
          expect(await p.lazy("show", code, "--json")).toContain(told);
        }
        if (feedback) {
          expect(await p.refused("accept", code)).toContain("submodule commit");
          await p.lazy("unblock", code, "--wait", "-m", feedback);
        }
        await p.lazy("diff", code);
        await p.lazy("accept", code);
        expect(readFileSync(join(p.root, `${code}.txt`), "utf8")).toBe("committed\nedited\n");
        expect(p.git("ls-files")).not.toMatch(/quarantine|^(sub|data|link)(\/|$)/m);
        expect(existsSync(trace(code))).toBe(false);
      },
      120_000,
    );
  });
}
