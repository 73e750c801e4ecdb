// Calls the server, and asks for its key where it wants one. The key is never stored.
import { find } from "./elements.js";

let key = "";

export const hasKey = () => Boolean(key);

find("#login").addEventListener("submit", (event) => {
  event.preventDefault();
  key = find("#key").value.trim().replace(/[^ -~]/g, "¿"); // no key has other characters, and a header cannot
  find("#refused").textContent = "";
});

function askForKey() {
  find("#refused").textContent = key && "The server refused this key. Check it, and try again.";
  find("#key").focus();
  return new Promise((resolve) => find("#login").addEventListener("submit", resolve, { once: true }));
}

// With a `body`, it posts. An error's message is for the user.
export async function call(route, signal, body) {
  let reply, content;
  try {
    const headers = key ? { Authorization: `Bearer ${key}` } : {};
    reply = await fetch(route, { method: body === undefined ? "GET" : "POST", headers, body, signal });
    content = await reply.json();
  } catch {
    throw new Error("The server did not answer. Is it still running?");
  } finally {
    find("#login").hidden = reply?.status !== 401;
  }
  if (reply.status === 401) return askForKey().then(() => call(route, signal, body));
  if (!reply.ok) throw new Error(content?.detail ?? "The server did not answer.");
  return content;
}
