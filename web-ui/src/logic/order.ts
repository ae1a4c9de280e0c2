/** Sorts names as people do: 1, 2, 10, whatever their case. */
export const compareNames = new Intl.Collator("en", { numeric: true }).compare;
