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

/** A sentence in which backticks enclose the user's own names. */
function prose(text) {
  const pieces = text.split("`");
  return pieces.length % 2 ? pieces.map((piece, at) => (at % 2 ? element("code", piece) : piece)) : text;
}

function mark(name, falseAlarm = false) {
  const node = element(`i.mark.${name}.${falseAlarm ? "alarm" : ""}`);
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
  return element("div.copyable", element("pre", text), element("button", "Copy"));
}

/** Copy the text beside a Copy button, or select it where the clipboard is out of reach. */
async function copyBeside(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 3000);
}

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** Read the gzipped JSON that an inert script element holds in base64. */
function unpack(id) {
  const bytes = Uint8Array.from(atob(byId(id).textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}
