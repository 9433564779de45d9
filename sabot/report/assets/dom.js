// Strings only ever enter the page as text nodes, so nothing in a trace can become markup.

const byId = (id) => document.getElementById(id);

/** Build `tag.class.class`. Children may be nested in arrays, and falsy ones are left out. */
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

function button(text, onclick) {
  return Object.assign(element("button", text), { type: "button", onclick });
}

function mark(outcome, escaped = false) {
  const node = element(`i.mark.${outcome}.${escaped ? "escaped" : ""}`);
  node.ariaHidden = "true";
  return node;
}

/** A disclosure whose content is built when it is first opened. */
function fold(summary, build, open = false) {
  const node = element("details", element("summary", summary));
  const fill = () => node.children.length > 1 || node.append(element("div", build()));
  node.addEventListener("toggle", fill);
  if (open) {
    fill();
    node.open = true;
  }
  return node;
}

function copyable(text) {
  const code = element("pre", text);
  const copy = button("Copy", async () => {
    try {
      await navigator.clipboard.writeText(text);
      copy.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code);
      copy.textContent = "Selected";
    }
  });
  return element("div.copyable", code, copy);
}

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** Read the gzipped JSON that an inert script element holds in base64. */
function unpack(id) {
  const bytes = Uint8Array.from(atob(byId(id).textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}
