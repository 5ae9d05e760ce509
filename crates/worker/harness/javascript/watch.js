// What a watched property or function writes down. `languages/workbench/` reads it, and describes the formats.
// It is put at the end of other people's files, so it is one function declaration, with no imports.
// biome-ignore lint/correctness/noUnusedVariables: the file that it is put into calls it
function casebookWatch() {
  const fs = process.getBuiltinModule("node:fs");
  const out = process.env.CASEBOOK_OUT;
  const isObserving = Boolean(process.env.CASEBOOK_OBSERVING);
  const traceFile = `${out}/trace-${process.pid}-${process.getBuiltinModule("node:worker_threads").threadId}`;
  const LARGEST_TRACE = 3000000;
  const LONGEST_VALUE = 2000;

  function source(value, holders) {
    const list = (items) => Array.from(items, (item) => source(item, holders.concat([value]))).join(", ");
    if (typeof value === "string") return JSON.stringify(value);
    if (typeof value === "bigint") return `${value}n`;
    if (Object.is(value, -0)) return "-0";
    if (typeof value === "function" || typeof value === "symbol" || holders.includes(value)) {
      return `FILL_IN("a ${typeof value}")`;
    }
    if (typeof value !== "object" || value === null) return String(value);

    const prototype = Object.getPrototypeOf(value);
    const kind = prototype === null ? "Object" : String(prototype.constructor?.name);
    if (kind === "Array") return `[${list(value)}]`;
    if (kind === "Date") return `new Date(${Number.isNaN(+value) ? "NaN" : JSON.stringify(value)})`;
    if (kind === "RegExp") return String(value);
    if (kind === "Buffer") return `Buffer.from([${list(value)}])`;
    if (/^(Map|Set|(Big)?(Ui|I)nt\d+(Clamped)?Array|Float\d+Array)$/.test(kind)) return `new ${kind}([${list(value)}])`;

    const field = (name) => {
      const key = /^[A-Za-z_$][\w$]*$/.test(name) ? name : JSON.stringify(name);
      return `${name === "__proto__" ? '["__proto__"]' : key}: ${list([value[name]])}`;
    };
    const fields = Object.keys(value).map(field).join(", ");
    const literal = fields ? `{ ${fields} }` : "{}";
    return kind === "Object" ? literal : `FILL_IN(${JSON.stringify(kind)}, ${literal})`;
  }

  // Null if it is too long, or if a getter throws.
  function shown(values) {
    try {
      const text = values.map((value) => source(value, [])).join(", ");
      return text.length <= LONGEST_VALUE ? text : null;
    } catch (_error) {
      return null;
    }
  }

  function trace(line) {
    fs.appendFileSync(traceFile, `${line}\n`);
    globalThis.casebookIsFull = fs.statSync(traceFile).size > LARGEST_TRACE;
  }

  function inWords(error) {
    const isAssertion = /Assert/.test(error?.name) || error?.matcherResult !== undefined;
    const message = String(error?.message ?? error).replace(/\s+/g, " ");
    return `${isAssertion ? "AssertionError" : (error?.name ?? "Error")}: ${message}`;
  }

  // Calls `body`, and then one of the two others, once any promise has settled.
  function settle(body, onResult, onError) {
    let result;
    try {
      result = body();
    } catch (error) {
      return onError(error);
    }
    return typeof result?.then === "function" ? result.then(onResult, onError) : onResult(result);
  }

  function property(number, predicate) {
    return function (...values) {
      // The predicate may change them.
      const lines = values.map((value) => `\t${source(value, [])}\n`).join("");
      const fail = (why) => {
        fs.writeFileSync(`${out}/case`, `${number}\n${lines}`);
        fs.writeFileSync(`${out}/error`, why);
      };
      const onResult = (result) => {
        if (isObserving) return trace(result === false ? "failed" : "passed");
        if (result === false) fail("AssertionError: the property returns false");
        return result;
      };
      const onError = (error) => {
        const isDiscarded = error?.footprint === Symbol.for("fast-check/PreconditionFailure");
        if (isObserving) trace(isDiscarded ? "discarded" : "failed");
        if (isObserving && !isDiscarded) return undefined;
        if (!isDiscarded) fail(inWords(error));
        throw error;
      };
      return settle(() => predicate.apply(this, values), onResult, onError);
    };
  }

  // A seed that the test names would make every run the same, so it counts only for the first.
  function parameters(given) {
    const seed = Number(process.env.CASEBOOK_SEED);
    if (seed === 0 && given?.seed !== undefined && !isObserving) return given;
    return Object.assign({}, given, { seed, path: undefined, endOnFailure: false });
  }

  function call(name, values, body) {
    const given = globalThis.casebookIsFull || !isObserving ? null : shown(values);
    if (given === null) return body();

    const begin = `call\t${name}\t${given}`;
    const returned = (result) => {
      const text = shown(result === undefined ? [result].concat(values) : [result]);
      return text === null || typeof result === "function" ? "opaque" : `returned\t${text}`;
    };
    const thrown = (error) => `${/^(Type|Reference)Error$/.test(error?.name) ? "crashed" : "refused"}\t${error?.name}`;

    trace(begin);
    let result;
    try {
      result = body();
    } catch (error) {
      trace(thrown(error));
      throw error;
    }
    if (result instanceof Promise) {
      const later = (ending) => (outcome) => trace(`${begin}\n${ending(outcome)}`);
      result.then(later(returned), later(thrown));
    }
    trace(result instanceof Promise ? "opaque" : returned(result));
    return result;
  }

  return { property, parameters, call };
}
