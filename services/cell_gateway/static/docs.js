// Shows /openapi.json. The usual viewers load from the internet, which a lab may not have.

import { $, html } from "./dom.js";

const api = await (await fetch("/openapi.json")).json();
const nameOf = (reference) => reference.split("/").at(-1);
const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));

function typeOf(schema = {}) {
  if (schema.$ref) return [html("a", { href: `#${nameOf(schema.$ref)}` }, nameOf(schema.$ref))];
  if (schema.anyOf) return schema.anyOf.flatMap((option, index) => [index ? " or " : "", ...typeOf(option)]);
  if (schema.enum) return [schema.enum.join(" | ")];
  if (schema.items) return ["list of ", ...typeOf(schema.items)];
  return [schema.contentMediaType ? "file" : (schema.type ?? "")];
}

const table = (rows) =>
  rows.length > 0 &&
  html(
    "table",
    {},
    rows.map((row) =>
      html(
        "tr",
        {},
        row.map((cell) => html("td", {}, cell)),
      ),
    ),
  );

const field = (name, schema, required, description) => [
  html("code", {}, name),
  [...typeOf(schema), required ? "" : ", optional"],
  prose(description),
];

const fields = ({ properties = {}, required = [] }) =>
  Object.entries(properties).map(([name, schema]) => field(name, schema, required.includes(name), schema.description));

function operation(path, method, { description, parameters = [], requestBody, responses }) {
  const [encoding, body] = Object.entries(requestBody?.content ?? {})[0] ?? [];
  const replies = Object.entries(responses).map(([status, reply]) => {
    const [type, content] = Object.entries(reply.content ?? {})[0] ?? [""];
    return [status, content?.schema?.$ref ? typeOf(content.schema) : type, reply.description];
  });
  return html(
    "details",
    { class: "panel" },
    html(
      "summary",
      {},
      html("span", { class: "chip good" }, method.toUpperCase()),
      " ",
      html("code", {}, path),
      " ",
      prose(description.split("\n")[0]),
    ),
    description.includes("\n") && html("p", {}, prose(description.slice(description.indexOf("\n")))),
    table(parameters.map(({ name, schema, required, description }) => field(name, schema, required, description))),
    body && [html("h3", {}, `Body: ${encoding}`), table(fields(api.components.schemas[nameOf(body.schema.$ref)]))],
    html("h3", {}, "Replies"),
    table(replies),
  );
}

const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map((pair) => [path, ...pair]),
);
const types = Object.entries(api.components.schemas).filter(([name]) => !name.startsWith("Body_"));
const section = (title, items) => [html("h2", {}, title), html("div", { class: "reference" }, items)];

$("main").append(
  html(
    "div",
    { class: "heading" },
    html("div", {}, html("h1", {}, "HTTP API"), html("p", { class: "quiet" }, prose(api.info.description))),
  ),
  ...[...Map.groupBy(operations, ([, , { tags }]) => tags[0])].flatMap(([tag, group]) =>
    section(
      tag,
      group.map((item) => operation(...item)),
    ),
  ),
  ...section(
    "Types",
    types.map(([name, schema]) =>
      html(
        "div",
        { class: "panel", id: name },
        html("h3", {}, name),
        html("p", {}, prose(schema.description)),
        table(fields(schema)),
      ),
    ),
  ),
);
