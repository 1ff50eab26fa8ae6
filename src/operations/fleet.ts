export const FLEET = {};
