import manifest from "../../package.json";

/** A hash of the source, set by build.ts. */
declare const LAZY_BUILD: string | undefined;

export const VERSION: string = manifest.version;

/** Tells two builds of one version apart. It is the same on every platform. */
export const BUILD: string = typeof LAZY_BUILD === "string" ? LAZY_BUILD : "source";
