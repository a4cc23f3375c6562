// Editing in the Variables table: a double click opens a cell's form, and Escape puts it away.
const editLink = (element) => element.closest("td").querySelector("a[hx-get]");

function putAway(form) {
  const link = editLink(form);
  form.remove();
  link?.focus();
}

document.addEventListener("dblclick", ({ target }) => {
  if (target.closest(".cell-text")) editLink(target)?.click();
});
document.addEventListener("click", ({ target }) => {
  if (target.closest(".cell-editor [data-cancel]")) putAway(target.closest("form"));
});
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && target.closest(".cell-editor")) putAway(target.closest("form"));
});
document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (!target.matches(".matrix td") || target.querySelector("[role=alert]")) return;
  target.querySelector("input[autofocus]")?.select();
});
