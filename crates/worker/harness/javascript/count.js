// Sizes a property of a kept suite, and counts its cases. `languages/commands/counting.rs` reads what it writes.
// It is put at the end of other people's files, so it is one function declaration, with no imports.
// biome-ignore lint/correctness/noUnusedVariables: the file that it is put into calls it
function casebookCount(number) {
  casebookCount[number] ??= { passed: 0, discarded: 0 };
  const counts = casebookCount[number];

  function pass(result) {
    counts.passed += 1;
    return result;
  }

  // The counts of a property that fails are not used, so any error may count as a discarded case.
  function discard(error) {
    counts.discarded += 1;
    throw error;
  }

  function property(predicate) {
    return function (...values) {
      let result;
      try {
        result = predicate.apply(this, values);
      } catch (error) {
        return discard(error);
      }
      return typeof result?.then === "function" ? result.then(pass, discard) : pass(result);
    };
  }

  function parameters(given) {
    Object.assign(counts, { passed: 0, discarded: 0 });
    const size = process.env.CASEBOOK_CASES ? { numRuns: Number(process.env.CASEBOOK_CASES) } : {};
    return Object.assign({}, given, size, { seed: Number(process.env.CASEBOOK_SEED), path: undefined });
  }

  // `result` is what `fc.assert` gave.
  function done(title, result) {
    const line = () => `${counts.passed}\t${counts.discarded}\t${title}\n`;
    const write = () => process.getBuiltinModule("node:fs").appendFileSync(process.env.CASEBOOK_COUNTS, line());
    return typeof result?.then === "function" ? result.then(write) : write();
  }

  return { property, parameters, done };
}
