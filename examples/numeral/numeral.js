// Spreadsheet column names. An example for Casebook: its bug is left in on purpose.

/** The name of a column, counted from 1: A to Z, then AA, AB and so on. */
export function columnName(number) {
  let name = "";
  for (let rest = number; rest > 0; rest = Math.floor(rest / 26)) {
    name = String.fromCharCode(65 + ((rest - 1) % 26)) + name;
  }
  return name;
}

/** The inverse of `columnName`. */
export function columnNumber(name) {
  return [...name].reduce((number, letter) => number * 26 + letter.charCodeAt(0) - 64, 0);
}
