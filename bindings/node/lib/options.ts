/** Without this, a misspelt option in plain JavaScript would seem to have been taken. */
export function checkOptions(options: object, known: readonly string[]): void {
  if (typeof options !== "object" || options === null || Object.keys(options).some((key) => !known.includes(key))) {
    throw new TypeError(`the options are an object with any of: ${known.join(", ")}`);
  }
}
