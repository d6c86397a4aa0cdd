// Reads a tool list and some calls on standard input, and prints what a strict 2020-12 validator finds wrong with them.
import { readFileSync } from "node:fs";
import { Ajv2020 } from "ajv/dist/2020.js";

const { tools, calls } = JSON.parse(readFileSync(0, "utf8"));
const problems = [];
const validators = new Map();
for (const { name, inputSchema } of tools) {
  // The checks that are off concern style: a bound without a type, say, is valid. A format is only an annotation.
  const ajv = new Ajv2020({ strict: true, strictTypes: false, strictTuples: false, strictRequired: false, validateFormats: false });
  ajv.addKeyword("$anchor"); // Ajv follows it, but leaves it out of its own list.
  try {
    validators.set(name, ajv.compile(inputSchema));
  } catch (error) {
    problems.push(`${name}: ${error.message}`);
  }
  if (!/^[\w-]{1,64}$/.test(name)) problems.push(`${name}: its name`);
  if (inputSchema.type !== "object") problems.push(`${name}: its type`);
  for (const keyword of ["oneOf", "anyOf", "allOf", "not", "enum", "$ref"]) {
    if (keyword in inputSchema) problems.push(`${name}: ${keyword} at its root`);
  }
  for (const argument of Object.keys(inputSchema.properties)) {
    if (!/^[\w.-]{1,64}$/.test(argument)) problems.push(`${name}: its argument ${argument}`);
  }
}
if (new Set(tools.map(({ name }) => name)).size < tools.length) problems.push("two tools share a name");
for (const call of calls) {
  if (validators.get(call.name)?.(call.arguments) !== call.valid) {
    problems.push(`${call.name} should ${call.valid ? "accept" : "refuse"} ${JSON.stringify(call.arguments)}`);
  }
}
console.log(problems.join("\n"));
