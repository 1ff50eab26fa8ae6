import { scanCost } from "./nested.ts";
import type { TaskTree } from "./tree.ts";

/** The part of one core that all idle scans share. */
const CORE_SHARE = 0.002;

/** What a walk spends on each system call, its own work included. */
const LOOKUP_MS = 0.004;

/** Decides which idle tasks to scan at a tick. Each has an equal share, so a large tree never delays a small one. */
export class ScanBudget {
  private scannedAt = new Map<string, number>();

  /** Those of the idle `trees` whose share has paid for another scan. The caller is taken to scan them now. */
  due(trees: TaskTree[], now: number = performance.now()): TaskTree[] {
    const last = this.scannedAt;
    const isDue = ({ id }: TaskTree): boolean => {
      const earned = ((now - (last.get(id) ?? Number.NEGATIVE_INFINITY)) * CORE_SHARE) / trees.length;
      return earned >= (scanCost(id) ?? 0) * LOOKUP_MS;
    };
    const due = new Set(trees.filter(isDue));
    this.scannedAt = new Map(trees.map((tree) => [tree.id, due.has(tree) ? now : (last.get(tree.id) ?? now)]));
    return [...due];
  }
}
