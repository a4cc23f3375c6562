// What the pages of jobs and runs add: the editor's helpers, and live parts that keep their place.
const editor = () => document.querySelector(".workbench .CodeMirror")?.CodeMirror;

document.addEventListener("change", ({ target }) => {
  // A year that is half typed is a valid month too.
  if (target.type === "month" && !/^[1-9]/.test(target.value)) return;
  target.closest("[data-submit-on-change]")?.submit();
});

// A live run is redrawn every second. Steps that were opened or closed stay so, and so does a selection.
const toggled = new Map();
document.addEventListener("click", ({ target }) => {
  const step = target.closest(".step > summary")?.parentElement;
  if (step) toggled.set(step.id, !step.open);
});
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.target.id !== "live") return;
  const selection = getSelection();
  // A link that is replaced while it is pressed never gets its click.
  const pressed = document.querySelector("main :active");
  if (pressed || (!selection.isCollapsed && detail.target.contains(selection.anchorNode))) detail.shouldSwap = false;
});
document.addEventListener("htmx:afterSwap", () => {
  for (const [id, open] of toggled) document.getElementById(id)?.toggleAttribute("open", open);
  markMistakes();
});

let widgets = [];

function markMistakes() {
  const code = editor();
  if (!code || !document.getElementById("plan")) return;
  for (const widget of widgets) widget.clear();
  code.eachLine((line) => void code.removeLineClass(line, "background", "error-line"));
  widgets = [...document.querySelectorAll('.mistake:not([data-line=""])')].map((mistake) => {
    const line = Math.min(Number(mistake.dataset.line), code.lineCount()) - 1;
    const message = Object.assign(document.createElement("div"), { className: "line-message" });
    message.textContent = mistake.lastElementChild.textContent;
    code.addLineClass(line, "background", "error-line");
    return code.addLineWidget(line, message);
  });
}

function addStep(code, example) {
  const line = code.hasBeenFocused ? code.getCursor().line : code.getValue().trimEnd().split("\n").length - 1;
  const above = code.getRange({ line: 0, ch: 0 }, { line }).split("\n");
  const margin = above.findLast((text) => /^\s*- /.test(text))?.match(/^\s*/)[0] ?? "  ";
  code.replaceRange(`\n${example.replace(/^/gm, margin)}`, { line });
  code.setCursor({ line: line + example.split("\n").length });
}

document.addEventListener("click", ({ target }) => {
  const { step, insert } = target.closest("[data-step], [data-insert]")?.dataset ?? {};
  if (step) addStep(editor(), step);
  if (insert) editor().replaceSelection(insert);
  if (step || insert) editor().focus();
});

document.querySelector("[data-load]")?.addEventListener("change", async ({ target: { files: [file] } }) => {
  if (!file) return;
  const status = document.getElementById("loaded");
  try {
    editor().setValue(new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer()));
    status.textContent = file.name;
  } catch {
    status.textContent = `${file.name} is not UTF-8 text, so it was not loaded.`;
  }
});

const bench = document.querySelector("[data-guard]");
if (bench) {
  addEventListener("beforeunload", (event) => {
    if (!bench.dataset.sent && (bench.dataset.guard === "unsaved" || editor()?.isClean() === false)) event.preventDefault();
  });
  // The editor's library is fetched after the page.
  new MutationObserver((_, observer) => {
    if (!editor()) return;
    observer.disconnect();
    editor().on("focus", (code) => (code.hasBeenFocused = true));
    if (document.querySelector(".mistake")) markMistakes();
  }).observe(bench, { childList: true, subtree: true });
}
