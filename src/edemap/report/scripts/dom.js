// What every page's script needs.

export const byId = (id) => document.getElementById(id);
export const all = (selector) => [...document.querySelectorAll(selector)];
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** What the template put in the JSON script of that id. */
export const embedded = (id) => JSON.parse(byId(id).textContent);

/** Children that are strings become text, so nothing in a name or a note is ever read as HTML. */
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

/** Run `actions["Ctrl+z"]`, `actions["Shift+ArrowUp"]` and so on, unless a control needs the key. */
export function bindKeys(actions) {
  addEventListener("keydown", (event) => {
    const { target, key } = event;
    const typing = target.matches("textarea, input[type=search], input[type=text], dialog *");
    const steering = target.matches("select, input[type=range]:not(#slider)") && /^(Arrow|Home|End|Page)/.test(key);
    const pressing = target.matches("button, a, summary, input[type=checkbox]") && [" ", "Enter"].includes(key);
    if (typing || steering || pressing || event.altKey || event.defaultPrevented) return;
    const control = event.ctrlKey || event.metaKey;
    const shift = event.shiftKey && (control || key.length > 1);
    const action = actions[`${control ? "Ctrl+" : ""}${shift ? "Shift+" : ""}${key.length > 1 ? key : key.toLowerCase()}`];
    if (!action) return;
    event.preventDefault();
    action(event);
  });
}

/** Text in which words can be looked for. A word matches the start of a word, or any part of `names`. */
export function searchable(names, words, eye) {
  const [inside, starts] = [names.join("\n").toLowerCase(), ` ${words.join(" ")}`.toLowerCase()];
  return (word) => (["od", "os"].includes(word) ? word === eye?.toLowerCase() : inside.includes(word) || starts.includes(` ${word}`));
}

export const wordsOf = (text) => text.toLowerCase().split(" ").filter(Boolean);
