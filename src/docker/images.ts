import { type Engine, tolerate } from "./engine.ts";

export interface ImageState {
  id: string;
  labels: Record<string, string>;
  /** Such as `linux/amd64`. */
  platform: string;
  /** False for an image that was built or imported here. */
  fromRegistry: boolean;
  /** Whether it has ONBUILD instructions, which run in the build of an image that starts from it. */
  hasTriggers: boolean;
}

export interface ImageSummary {
  id: string;
  /** Empty for an image that has lost its name to a newer one. */
  names: string[];
  labels: Record<string, string>;
  bytes: number;
}

/** The two parts of a name: the repository, and the digest or else the tag. */
export function splitReference(reference: string): { repository: string; tag: string } {
  const [, repository = reference, tag = "latest", digest] = /^(.+?)(?::([^:/@]+))?(?:@(.+))?$/.exec(reference) ?? [];
  return { repository, tag: digest ?? tag };
}

export async function inspectImage(engine: Engine, reference: string): Promise<ImageState | undefined> {
  interface Inspected {
    Id: string;
    Os: string;
    Architecture: string;
    RepoDigests: string[] | null;
    Config: { Labels?: Record<string, string> | null; OnBuild?: string[] | null } | null;
  }
  const found = await tolerate(engine.request<Inspected>("GET", `/images/${reference}/json`), "not-found");
  return (
    found && {
      id: found.Id,
      labels: found.Config?.Labels ?? {},
      platform: `${found.Os}/${found.Architecture}`,
      fromRegistry: Boolean(found.RepoDigests?.length),
      hasTriggers: Boolean(found.Config?.OnBuild?.length),
    }
  );
}

/** The images that have `label`, given as `key` or `key=value`. */
export async function listImages(engine: Engine, label: string): Promise<ImageSummary[]> {
  type Listed = { Id: string; RepoTags: string[] | null; Labels: Record<string, string> | null; Size: number }[];
  const listed = await engine.request<Listed>("GET", "/images/json", { query: { filters: { label: [label] } } });
  return listed.map((image) => ({
    id: image.Id,
    names: image.RepoTags?.filter((name) => name !== "<none>:<none>") ?? [],
    labels: image.Labels ?? {},
    bytes: image.Size,
  }));
}

export async function tagImage(engine: Engine, id: string, name: string): Promise<void> {
  const { repository, tag } = splitReference(name);
  await engine.request("POST", `/images/${id}/tag`, { query: { repo: repository, tag } });
}

/** Removes a name, and the image with its last name. One that a container uses stays. */
export async function removeImage(engine: Engine, reference: string): Promise<void> {
  // Pruning would also take an unnamed parent, which need not be lazy's.
  await tolerate(
    engine.request("DELETE", `/images/${reference}`, { query: { noprune: true } }),
    "not-found",
    "conflict",
  );
}
