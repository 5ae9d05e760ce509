import assert from "node:assert/strict";
import test from "node:test";
import { columnName } from "../numeral.js";

test("the column after Z is AA", () => {
  assert.equal(columnName(27), "AA");
});
