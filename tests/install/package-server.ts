import { dirname, join } from "node:path";
import { ROOT } from "../support/binary.ts";

/** A package registry on loopback that serves what is in node_modules, so that an install needs no network. */
export function startPackageServer() {
  const folders = [...new Bun.Glob("node_modules/**/package.json").scanSync({ cwd: ROOT, absolute: true })].map(
    dirname,
  );
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const name = decodeURIComponent(new URL(request.url).pathname.slice(1));
      const packed = folders[Number.parseInt(/^-\/(\d+)\.tgz$/.exec(name)?.[1] ?? "", 10)];
      if (packed) {
        const tar = Bun.spawn(["tar", "-c", "--exclude=./node_modules", "--transform=s,^\\.,package,", "."], {
          cwd: packed,
        });
        return new Response(Bun.gzipSync(await tar.stdout.bytes(), { level: 0 }));
      }
      const versions = {};
      for (const [index, folder] of folders.entries()) {
        if (!folder.endsWith(`/node_modules/${name}`)) continue;
        const manifest = await Bun.file(join(folder, "package.json")).json();
        versions[manifest.version] = { ...manifest, dist: { tarball: `${server.url}-/${index}.tgz` } };
      }
      const [latest] = Object.keys(versions);
      return latest ? Response.json({ name, versions, "dist-tags": { latest } }) : new Response("", { status: 404 });
    },
  });
  return server;
}
