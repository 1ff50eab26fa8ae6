export const SEARCHING = {};
