// GitHub's published OpenAPI description: which operation a request is, and whether it and its reply conform.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import Ajv from "ajv";

const file = createRequire(import.meta.url).resolve("@octokit/openapi/generated/api.github.com.json");
const spec = JSON.parse(readFileSync(file, "utf8"), (_, value) => {
  // OpenAPI 3.0 allows `nullable` without `type`, and Ajv does not.
  if (!value?.nullable || value.type || typeof value.nullable !== "boolean") return value;
  const { nullable, ...rest } = value;
  return { anyOf: [rest, { type: "null" }] };
});
const options = { strict: false, validateFormats: false, validateSchema: false };
const [exact, coercing] = [new Ajv(options), new Ajv({ ...options, coerceTypes: true })];

const resolve = (it) =>
  it?.$ref
    ? resolve(
        it.$ref
          .split("/")
          .slice(1)
          .reduce((at, key) => at[key], spec),
      )
    : it;
const json = (it) => resolve(it)?.content?.["application/json"]?.schema;

function faults(ajv, schema, value) {
  const validate = ajv.compile({ ...schema, components: { schemas: spec.components.schemas } });
  return validate(value) ? [] : [ajv.errorsText(validate.errors)];
}

/** The operation, and the values in the path. Fixed segments win over parameters. */
export function route(method, path) {
  const names = Object.keys(spec.paths).sort((a, b) => a.split("{").length - b.split("{").length);
  for (const name of names) {
    const operation = spec.paths[name][method.toLowerCase()];
    const found =
      operation &&
      path.match(`^${name.replace(/\{([\w-]+)\}/g, (_, key) => `(?<${key.replaceAll("-", "_")}>[^/]+)`)}$`);
    if (found) return { operation, params: { ...found.groups } };
  }
  throw new Error(`GitHub has no ${method} ${path}`);
}

export function requestFaults(operation, query, body) {
  const known = (operation.parameters ?? []).map(resolve).filter((it) => it.in === "query");
  const properties = Object.fromEntries(known.map((it) => [it.name, it.schema]));
  const required = known.filter((it) => it.required).map((it) => it.name);
  const schema = resolve(json(operation.requestBody));
  return [
    ...faults(coercing, { type: "object", properties, required, additionalProperties: false }, { ...query }),
    ...(body === undefined ? [] : faults(exact, { ...schema, additionalProperties: false }, body)),
  ];
}

/** The least value that the schema allows, with all of `given` put in. */
function filled(reference, given) {
  const schema = resolve(reference);
  if (given === null || (given === undefined && schema.nullable)) return null;
  const choice = schema.anyOf ?? schema.oneOf;
  if (choice) return filled(choice[0], given);
  if (schema.type === "array") return (given ?? []).map((item) => filled(schema.items, item));
  if (!schema.properties)
    return given ?? schema.enum?.[0] ?? { string: "", boolean: false, object: {} }[schema.type] ?? 0;
  const keys = [...(schema.required ?? []), ...Object.keys(given ?? {})];
  const unknown = keys.find((key) => !schema.properties[key]);
  if (unknown) throw new Error(`the reply has no field ${unknown}`);
  return Object.fromEntries(keys.map((key) => [key, filled(schema.properties[key], given?.[key])]));
}

/** A whole reply from its telling fields. It throws if the description has no such reply. */
export function reply(operation, status, given) {
  const described = operation.responses[status];
  if (!described) throw new Error(`${operation.operationId} never answers ${status}`);
  if (!json(described)) return undefined;
  const body = filled(json(described), given);
  const [fault] = faults(exact, json(described), body);
  if (fault) throw new Error(`${operation.operationId} ${status}: ${fault}`);
  return body;
}
