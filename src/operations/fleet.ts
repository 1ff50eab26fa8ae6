import { attempts } from "./attempts.ts";
import { compare } from "./compare.ts";
import { stats } from "./stats.ts";

export const FLEET = { attempts, compare, stats };
