export const FORWARDING = {};
