// The request as other programs would send it.
import { folded, make } from "./elements.js";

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

// `request` gives the body for what is typed now. Returns the function that shows it in each language.
export function addSnippets(parent, request, hasKey) {
  let [asked, shown] = [0, 0];

  // Returns whether the input makes a request.
  async function refresh() {
    const number = ++asked;
    const body = await request().catch((error) => error);
    const hasFailed = body instanceof Error;
    const url = new URL("predict", location).href.replaceAll("'", "%27");
    shown = Math.max(shown, number); // replies may overtake each other
    for (const code of number === shown ? boxes : []) {
      const text = hasFailed ? body.message : WRITERS[code.dataset.language](url, JSON.stringify(body), hasKey());
      if (text !== code.textContent) code.textContent = text; // or the selection would be lost
      code.classList.toggle("error", hasFailed);
    }
    return !hasFailed;
  }

  const boxes = Object.keys(WRITERS).map((name) => {
    const code = make("pre", { "data-language": name, tabindex: 0 });
    const copy = make("button", { type: "button" }, "Copy");
    copy.addEventListener("click", async () => {
      if (!(await refresh())) return;
      getSelection().selectAllChildren(code); // a page that is not on localhost or HTTPS has no clipboard
      navigator.clipboard?.writeText(code.textContent).catch(() => {});
    });
    parent.append(folded(name, name === "curl", code, copy));
    return code;
  });
  return refresh;
}
