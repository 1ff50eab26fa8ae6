import { usage } from "../common/errors.ts";

export interface Platforms {
  /** The engine's platform. */
  BUILD: string;
  /** The image's platform. */
  TARGET: string;
  /** The target, if it is not the engine's own. */
  foreign?: string;
}

export interface BaseImage {
  reference: string;
  /** Set where the Dockerfile asks for a platform of its own. */
  platform?: string;
}

/** What a build needs from outside. BuildKit is the judge of everything else in the file. */
export interface Dockerfile {
  text: string;
  /** The image of the `# syntax=` line. */
  frontend?: string;
  /** The images that the last stage needs, directly or through other stages. */
  bases: BaseImage[];
  /** The paths and patterns that it reads from the context. */
  sources: string[];
  /** The text, with other names for some of its base images. */
  rename(names: Map<string, string>): string;
}

interface Instruction {
  keyword: string;
  flags: [name: string, value: string][];
  rest: string;
  lines: [first: number, last: number];
}

interface Stage {
  name?: string;
  needs: (BaseImage & { written: string; lines: Instruction["lines"] })[];
  sources: string[];
}

const REFERENCE = /^[a-zA-Z0-9]\w*(?:(?:[./:@]|-+)\w+)*$/;
const HEREDOC = /(?<=^|\s)\d*<<-?(["']?)([A-Za-z_][\w.-]*)\1/g;

function readDirectives(lines: string[]): Record<string, string> {
  const directives: Record<string, string> = {};
  for (const line of lines) {
    const [, name, value = ""] = /^#\s*(syntax|escape|check)\s*=\s*(\S+)/i.exec(line) ?? [];
    if (!name) break;
    directives[name.toLowerCase()] = value;
  }
  return directives;
}

function readInstructions(lines: string[], continuation: string): Instruction[] {
  const instructions: Instruction[] = [];
  for (let at = 0; at < lines.length; at++) {
    const first = at;
    let joined = "";
    for (; at < lines.length; at++) {
      const line = lines[at]?.trimEnd() ?? "";
      if (/^\s*(#|$)/.test(line)) continue;
      joined += line.endsWith(continuation) ? line.slice(0, -1) : line;
      if (!line.endsWith(continuation)) break;
    }
    const [, word, options = "", rest = ""] = /^\s*(\w+)((?:\s+--\S+)*)\s*(.*)$/s.exec(joined) ?? [];
    if (!word) continue;
    const keyword = word.toUpperCase();
    const flags = [...options.matchAll(/--([\w-]+)=(\S+)/g)].map(([, name = "", value = ""]): [string, string] => [
      name,
      value.replace(/["']/g, ""),
    ]);
    instructions.push({ keyword, flags, rest, lines: [first, at] });
    for (const [, , delimiter] of /^(RUN|COPY|ADD)$/.test(keyword) ? rest.matchAll(HEREDOC) : []) {
      at = Math.max(
        at,
        lines.findIndex((line, index) => index > at && line.replace(/^\t+/, "") === delimiter),
      );
    }
  }
  return instructions;
}

function expand(word: string, values: Map<string, string>): string {
  const variable = /\$(?:(\w+)|\{(\w+)(?::?([-+])((?:[^{}]|\{\w+\})*))?\})/g;
  return word.replace(/["']/g, "").replace(variable, (_, bare, braced, operator, other = "") => {
    const value = values.get(bare ?? braced) ?? "";
    if (operator === "+") return value && expand(other, values);
    return value || expand(other, values);
  });
}

/** The sources of COPY or ADD. Where quoting or a variable leaves doubt, the whole context. */
function copiedSources(rest: string): string[] {
  const isList = /^\[\s*"[^"]*"(\s*,\s*"[^"]*")*\s*\]$/.test(rest);
  const words = isList ? [...rest.matchAll(/"([^"]*)"/g)].map(([, word = ""]) => word) : rest.split(/\s+/);
  const sources = words.slice(0, -1).filter((word) => !/^<<|^\w+:\/\/|^git@/.test(word));
  return sources.map((word) => (/["'$\\`]/.test(word) ? "." : word));
}

function readStages(instructions: Instruction[], values: Map<string, string>): Stage[] {
  const stages: Stage[] = [];
  for (const { keyword, flags, rest, lines } of instructions) {
    const flag = (name: string): string | undefined => flags.find(([key]) => key === name)?.[1];
    const need = (written: string, platform?: string): void =>
      void stages.at(-1)?.needs.push({ reference: expand(written, values), platform, written, lines });
    const read = (from: string | undefined, sources: string[]): void =>
      from ? need(from) : void stages.at(-1)?.sources.push(...sources);

    if (keyword === "ARG" && stages.length === 0) {
      for (const [, name = "", value = ""] of rest.matchAll(/(\w+)=(\S*)/g)) values.set(name, expand(value, values));
    } else if (keyword === "FROM") {
      const [written = "", , name] = rest.split(/\s+/);
      stages.push({ name: name?.toLowerCase(), needs: [], sources: [] });
      need(written, expand(flag("platform") ?? "", values) || undefined);
    } else if (keyword === "COPY" || keyword === "ADD") {
      read(flag("from"), copiedSources(rest));
    } else if (keyword === "RUN") {
      for (const [, mount] of flags.filter(([name]) => name === "mount")) {
        const options = Object.fromEntries(mount.split(",").map((option) => option.split("=")));
        const source: string = options.source ?? options.src ?? ".";
        read(options.from, (options.type ?? "bind") === "bind" ? [source.includes("$") ? "." : source] : []);
      }
    }
  }
  return stages;
}

function platformValues({ BUILD, TARGET }: Platforms): Map<string, string> {
  return new Map(
    Object.entries({ BUILD, TARGET }).flatMap(([side, platform]): [string, string][] => [
      [`${side}PLATFORM`, platform],
      [`${side}OS`, "linux"],
      [`${side}ARCH`, platform.slice("linux/".length)],
    ]),
  );
}

/** `path` is for messages. */
export function parseDockerfile(content: string, path: string, platforms: Platforms): Dockerfile {
  const lines = content.split(/\r?\n/);
  const { syntax, escape: continuation = "\\" } = readDirectives(lines);
  const stages = readStages(readInstructions(lines, continuation), platformValues(platforms));
  const last = stages.at(-1);
  if (!last) throw usage(`${path} has no FROM line`, { hint: "Begin it with `FROM lazy-runner`." });

  const reached = new Set([last]);
  const needs: Stage["needs"] = [];
  for (const stage of reached) {
    for (const need of stage.needs) {
      // FROM sees only earlier stages: a stage may be named after the image that it starts from.
      const visible = need === stage.needs[0] ? stages.slice(0, stages.indexOf(stage)) : stages;
      const name = need.reference.toLowerCase();
      const other = visible.find((candidate, index) => candidate.name === name || String(index) === name);
      if (other) reached.add(other);
      else if (name !== "scratch") needs.push(need);
    }
  }
  const invalid = needs.find(({ reference }) => !REFERENCE.test(reference));
  if (invalid || (syntax && !REFERENCE.test(syntax))) {
    throw usage(`${path}:${(invalid?.lines[0] ?? 0) + 1}: "${invalid?.written ?? syntax}" does not name an image`, {
      hint: "Correct the name. An ARG in it needs a default value, above the first FROM.",
    });
  }

  const rename = (names: Map<string, string>): string => {
    const renamed = [...lines];
    for (const { reference, written, lines: range } of needs) {
      const name = names.get(reference);
      const word = new RegExp(`(?<=^|\\s|from=["']?)${RegExp.escape(written)}(?=$|[\\s,"'\\\\])`);
      const at = renamed.findIndex((line, index) => index >= range[0] && !/^\s*#/.test(line) && word.test(line));
      if (name && at >= 0 && at <= range[1]) renamed[at] = renamed[at]?.replace(word, name) ?? "";
    }
    return renamed.join("\n");
  };
  const bases = new Map(needs.map(({ reference, platform }) => [reference, { reference, platform }]));
  const sources = [...reached].flatMap((stage) => stage.sources);
  return { text: lines.join("\n"), frontend: syntax, bases: [...bases.values()], sources, rename };
}
