import type { AgentInstall } from "../agents/harness.ts";
import { sha256 } from "../common/text.ts";
import { splitReference } from "../docker/images.ts";
import addUser from "./add-user.sh" with { type: "text" };
import { customName } from "./custom-recipe.ts";
import { parseDockerfile } from "./dockerfile.ts";
import { probeImage } from "./probe.ts";
import { type Image, type ImageRequest, type Ingredients, LABEL, platformsOf, type Recipe, TAG } from "./recipe.ts";
import { DOWNLOAD_HINT, FETCH_STAGE } from "./runner-recipe.ts";

/** Whether the labels leave it open that `user` or the agent is missing. */
export function needsLayer({ labels }: Image, install: AgentInstall | null): boolean {
  return !labels[LABEL.user] || (install !== null && labels[LABEL.agent + install.binary] !== install.version);
}

/** The exec form, so that the image's own SHELL has no say. */
function runScript(name: string): string {
  return `RUN --mount=source=${name},target=/tmp/${name} ["/bin/sh", "/tmp/${name}"]`;
}

/** A copy of the agent that comes earlier on the image's PATH must not hide the one that was asked for. */
function unshadow(binary: string): string {
  const own = `/usr/local/bin/${binary}`;
  const script = `found=$(command -v ${binary} || echo /usr/bin/${binary}); [ "$found" -ef ${own} ] || ln -sf ${own} "$found"`;
  return `RUN ${JSON.stringify(["/bin/sh", "-c", script])}`;
}

function layerDockerfile(base: Image, install: AgentInstall | null): string {
  return [
    ...(install ? [FETCH_STAGE, "FROM fetch AS agent", runScript("install-agent.sh")] : []),
    `FROM ${base.name}`,
    "USER 0",
    ...(base.labels[LABEL.user] ? [] : [runScript("add-user.sh")]),
    ...(install ? ["COPY --from=agent /out /usr/local", unshadow(install.binary)] : []),
    "USER user",
  ].join("\n");
}

/** Adds `user`, sudo and the agent to an image, where they are missing. */
export function layerRecipe(request: ImageRequest, base: Image): Recipe {
  const { engine, install, settings, progress } = request;
  const platforms = platformsOf(request);
  const probe = { title: base.name, platform: platforms.foreign, agent: install?.binary };
  // An agent that the user's Dockerfile installs is theirs to keep, unless a profile asks for a version.
  const exact = Object.values(settings.agents).some(({ version }) => version && version === install?.version);
  const variant = install ? `${install.binary}-${install.version.toLowerCase().replace(/[^a-z\d]+/g, ".")}` : "";
  const project = base.labels[LABEL.project] ?? "";

  const verify = async (image: string): Promise<void> => {
    if ((await probeImage(engine, { ...probe, image })).sudo) return;
    progress("Warning: sudo could not be installed, so agents cannot act as root. Install it in your Dockerfile.");
  };
  const prepare = async (): Promise<Ingredients> => {
    const isMissing = async (binary: string): Promise<boolean> =>
      Boolean(base.labels[LABEL.agent + binary]) || !(await probeImage(engine, { ...probe, image: base.id })).agent;
    const added = install && (exact || (await isMissing(install.binary))) ? install : null;
    return {
      title: added ? `the layer that adds ${added.binary} ${added.version}` : "the layer that adds `user`",
      hint: exact ? `Check that the profile's version, ${install?.version}, exists. ${DOWNLOAD_HINT}` : DOWNLOAD_HINT,
      dockerfile: parseDockerfile(layerDockerfile(base, added), "Dockerfile", platforms),
      parent: { image: base, names: [base.name] },
      files: { "add-user.sh": addUser, "install-agent.sh": added?.script ?? "" },
      verify: base.labels[LABEL.user] ? undefined : verify,
    };
  };
  return {
    name: project ? customName(base.name, variant) : `${splitReference(base.name).repository}-${variant}:${TAG}`,
    inputs: sha256(JSON.stringify([base.id, install, exact, addUser])),
    watched: [],
    labels: {
      [LABEL.project]: project,
      [LABEL.parent]: base.name,
      [LABEL.user]: "user",
      ...(install && { [LABEL.agent + install.binary]: install.version }),
    },
    prepare,
  };
}
