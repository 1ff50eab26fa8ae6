import { count, keepFirst } from "../../common/text.ts";
import { inspectImage, removeImage } from "../../docker/images.ts";
import { leftBehind } from "../../image/left-behind.ts";
import { type Check, listing, ok, warning } from "../check.ts";
import { imageRequest } from "./image.ts";

export const oldImages: Check = {
  name: "old-images",
  async run(patient) {
    const request = await imageRequest(patient).catch(() => undefined);
    // The image check reports a Dockerfile that cannot be read, and without it nobody knows which images are current.
    const old = request && (await leftBehind(request).catch(() => undefined));
    if (!old) return undefined;
    if (old.length === 0) return ok("none");
    const repair = async (): Promise<string[]> => {
      const removed: string[] = [];
      for (const { reference, title } of old) {
        await removeImage(request.engine, reference);
        if (!(await inspectImage(request.engine, reference))) removed.push(`Removed the image ${title}`);
      }
      return removed;
    };
    const detail = listing(
      `${count(old.length, "older image")} left behind`,
      keepFirst(
        old.map(({ title }) => title),
        10,
      ),
    );
    return warning(detail, "`lazy doctor --fix` removes those that no container uses.", repair);
  },
};
