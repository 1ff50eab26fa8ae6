import { attempts } from "./attempts.ts";
import { compare } from "./compare.ts";
import { stats } from "./stats.ts";
import { submission } from "./submit.ts";

export const FLEET = { attempts, compare, stats, submission };
