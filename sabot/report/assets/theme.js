// This runs before the page is drawn, so that a chosen theme shows at once.
// A browser may refuse storage to a local file. The choice then lasts until the next reload.

const THEME_KEY = "sabot-theme";
const root = document.documentElement;

try {
  root.dataset.theme = localStorage.getItem(THEME_KEY) ?? "";
} catch {}

addEventListener("click", (event) => {
  if (event.target.id !== "theme") return;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  try {
    localStorage.setItem(THEME_KEY, root.dataset.theme);
  } catch {}
});
