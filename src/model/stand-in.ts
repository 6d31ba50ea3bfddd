/** Finds the text that takes the place of an encrypted value, or of one from a secret store, when no key is used. */
export const STAND_IN = /sealed[0-9a-f]{26}|standin0[0-9a-f]{16}/;
