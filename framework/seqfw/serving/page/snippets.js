// The request as other programs would send it.
import { make } from "./elements.js";

// In single quotes a shell expands nothing, and JSON can spell the quote itself.
const forShell = (json) => `'${json.replaceAll("'", "\\u0027")}'`;

const WRITERS = {
  curl: (url, json, keyed) => `curl ${forShell(url)} ${keyed ? '-H "Authorization: Bearer $SEQFW_API_KEY" ' : ""}-d ${forShell(json)}`,
  Python: (url, json, keyed) =>
    [
      `import json, ${keyed ? "os, " : ""}urllib.request`,
      "",
      `request = urllib.request.Request(${JSON.stringify(url)}, ${JSON.stringify(json)}.encode())`,
      ...(keyed ? ['request.add_header("Authorization", "Bearer " + os.environ["SEQFW_API_KEY"])'] : []),
      'print(json.load(urllib.request.urlopen(request))["outputs"])',
    ].join("\n"),
  JavaScript: (url, json, keyed) =>
    [
      keyed ? "// For Node. A page would show the key to its visitors." : "// For Node, or a page of a site that `serve --allow-origin` names.",
      `const reply = await fetch(${JSON.stringify(url)}, {`,
      '  method: "POST",',
      ...(keyed ? ["  headers: { Authorization: `Bearer ${process.env.SEQFW_API_KEY}` },"] : []),
      `  body: JSON.stringify(${json}),`,
      "});",
      "if (!reply.ok) throw new Error(await reply.text());",
      "console.log((await reply.json()).outputs);",
    ].join("\n"),
};

// Returns the function that shows a request's body in each.
export function addSnippets(parent, keyed) {
  const url = new URL("predict", location).href.replaceAll("'", "%27");
  const boxes = Object.keys(WRITERS).map((name) => {
    const code = make("pre", { "data-language": name });
    const copy = make("button", { type: "button" }, "Copy");
    copy.addEventListener("click", () => {
      getSelection().selectAllChildren(code); // a page that is not on localhost or HTTPS has no clipboard
      navigator.clipboard?.writeText(code.textContent).catch(() => {});
    });
    parent.append(make("details", name === "curl" ? { open: "" } : {}, make("summary", {}, name), code, copy));
    return code;
  });
  return (body) => boxes.forEach((code) => (code.textContent = WRITERS[code.dataset.language](url, JSON.stringify(body), keyed)));
}
