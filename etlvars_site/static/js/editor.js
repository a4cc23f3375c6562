// Turns each <textarea data-editor="yaml|sql"> into a CodeMirror editor, fetched on first need.
const vendor = new URL("../vendor/codemirror/codemirror.min", import.meta.url);
let library;

function fetched(tag, attributes) {
  return new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement(tag), attributes, { onload, onerror }));
  });
}

const references = {
  token(stream) {
    if (stream.match(/\$\{[^}]*\}/)) return "reference";
    stream.next();
    if (!stream.skipTo("$")) stream.skipToEnd();
    return null;
  },
};

function showError(editor, errorLine) {
  const line = Math.min(Number(errorLine), editor.lineCount()) - 1;
  editor.addLineClass(line, "background", "error-line");
  editor.scrollIntoView({ line, ch: 0 }, 80);
}

function mount(textarea) {
  const yaml = textarea.dataset.editor === "yaml";
  textarea.required = false; // The browser cannot point at a hidden field; the server checks it.
  const editor = CodeMirror.fromTextArea(textarea, {
    mode: yaml ? "yaml" : "text/x-sql",
    theme: "etlvars",
    lineNumbers: yaml,
    lineWrapping: true,
    readOnly: textarea.readOnly || textarea.disabled,
    viewportMargin: 200,
    inputStyle: "textarea",
    screenReaderLabel: textarea.labels[0]?.textContent.trim() ?? textarea.name,
    // Tab leaves the editor, so a keyboard is never trapped in it.
    extraKeys: { Tab: false, "Shift-Tab": false, "Ctrl-]": "indentMore", "Ctrl-[": "indentLess" },
  });
  editor.getWrapperElement().classList.add(`mode-${textarea.dataset.editor}`);
  editor.addOverlay(references);
  editor.on("change", () => {
    editor.save();
    textarea.dispatchEvent(new Event("input", { bubbles: true }));
  });
  new ResizeObserver(() => editor.refresh()).observe(editor.getWrapperElement());
  if (textarea.dataset.errorLine) showError(editor, textarea.dataset.errorLine);
}

const mounted = new WeakSet();

async function mountAll() {
  for (const textarea of document.querySelectorAll("textarea[data-editor]")) {
    if (mounted.has(textarea)) continue;
    mounted.add(textarea);
    await (library ??= Promise.all([
      fetched("link", { rel: "stylesheet", href: `${vendor}.css` }),
      fetched("script", { src: `${vendor}.js` }),
    ]));
    mount(textarea);
  }
}

document.addEventListener("htmx:afterSettle", mountAll);
mountAll();
