export const PAIRING = {};
