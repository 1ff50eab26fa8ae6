export const UPKEEP = {};
