// What every page does: dialogs, menus, notices and keys. Markup opts in with data- attributes.
const dialog = document.getElementById("dialog");
const TYPED = "form[method=post] :is(textarea, input:not([type=hidden]))";
const SIGNED_OUT = "You are signed out. Sign in from another tab, and try again.";
const NO_ANSWER = "The server did not answer.";

function onClick(selector, handle) {
  document.addEventListener("click", (event) => {
    const element = event.target.closest(selector);
    if (element) handle(element, event);
  });
}

function notify(text) {
  const place = dialog.open ? dialog : document.querySelector(".toasts");
  // A part that polls would say it every second.
  if ([...place.querySelectorAll(":scope > .notice > div")].some((each) => each.textContent === text)) return;
  const toast = document.getElementById("toast").content.firstElementChild.cloneNode(true);
  toast.querySelector("div").textContent = text;
  place.append(toast);
  toast.scrollIntoView({ block: "nearest" });
  setTimeout(() => toast.remove(), 8000);
}

onClick("a[data-dialog]", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  htmx.ajax("GET", link.href, { source: dialog, target: dialog, swap: "innerHTML" });
});
onClick("[data-close]", (button, event) => {
  if (!dialog.contains(button)) return;
  event.preventDefault();
  dialog.close();
});
onClick("[data-dismiss]", (button) => button.closest(".notice").remove());
onClick("[data-print]", () => print());
onClick(".sidebar-toggle", (button) => {
  button.ariaExpanded = button.closest(".sidebar").classList.toggle("open");
});
onClick("[data-copy]", async (button) => {
  try {
    await navigator.clipboard.writeText(button.dataset.copy);
    button.lastChild.textContent = " Copied";
  } catch {
    notify("The browser did not allow copying. Select the text and copy it.");
  }
});
onClick("body", (_, event) => {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.querySelector("summary").contains(event.target)) menu.open = false;
  }
});

dialog.addEventListener("htmx:afterSwap", (event) => {
  if (event.target !== dialog) return;
  if (!dialog.open) dialog.showModal();
  const typed = "input:not([type=hidden], [type=checkbox]), textarea:not([data-editor])";
  (dialog.querySelector("[aria-invalid]") ?? dialog.querySelector(typed))?.focus();
});
// A revealed secret or a new token must not stay in the page.
dialog.addEventListener("close", () => {
  if (dialog.querySelector("[data-reload-on-close]")) location.reload();
  if (!dialog.open) dialog.replaceChildren();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.querySelector("details.menu[open]")?.removeAttribute("open");
  if (event.key !== "/" || dialog.open || event.target.closest("input, textarea, select")) return;
  event.preventDefault();
  (document.querySelector("main [type=search]") ?? document.querySelector("[type=search]"))?.select();
});

async function obstacle() {
  const reply = await fetch(location, { method: "HEAD", redirect: "manual" }).catch(() => null);
  if (reply?.ok) return null;
  if (reply?.type === "opaqueredirect") return SIGNED_OUT;
  return reply ? `The server refused this page (${reply.status}).` : NO_ANSWER;
}

// A plan, a preview or a conflict can arrive between the clicks of a double click, or while Enter is down, and puts its
// own button in the same place. Only a new press may confirm it.
onClick("form button", (button, event) => {
  if (button.type === "submit" && event.detail > 1) event.preventDefault();
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.repeat && event.target.matches("input, button")) event.preventDefault();
});

let cleared = null;
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post" || form === cleared) return;
  // The server also refuses a form's second arrival; this only keeps the first reply on its way.
  if (form.dataset.sent) return event.preventDefault();
  form.dataset.sent = "true";
  // What was typed is nowhere else, so the page is left only when the server is there to take it.
  if (form.querySelector(TYPED)) {
    event.preventDefault();
    const why = await obstacle();
    if (why) {
      delete form.dataset.sent;
      return notify(`Nothing was sent. ${why}`);
    }
    cleared = form;
    form.requestSubmit(event.submitter);
    cleared = null;
  }
  setTimeout(() => delete form.dataset.sent, 3000);
});
// Nor does htmx leave an open form for the sign-in page.
document.addEventListener("htmx:beforeOnLoad", (event) => {
  if (!event.detail.xhr.getResponseHeader("HX-Redirect")?.startsWith("/sign-in/") || !document.querySelector(TYPED)) return;
  event.preventDefault();
  notify(SIGNED_OUT);
});

// CSS greys an empty date picker, and sees only the attribute.
document.addEventListener("focusout", ({ target }) => {
  if (target.matches(".filter [type^=date]") && !target.validity.badInput) target.setAttribute("value", target.value);
});

// Signing in changes the token, so the one that an open page was drawn with may be out of date.
const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "";

function renewToken(data) {
  if (data.has("csrfmiddlewaretoken")) data.set("csrfmiddlewaretoken", csrfToken());
}

document.addEventListener("formdata", ({ formData }) => renewToken(formData));
document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = csrfToken();
  renewToken(detail.formData);
  if (!detail.elt.matches(".filters")) return;
  // Keep the address short: no empty filters, and the zone only beside a time.
  for (const [name, value] of [...detail.formData]) if (!value) detail.formData.delete(name);
  const dated = [...detail.elt.querySelectorAll("[data-instant], [type=date]")].some((input) => input.value);
  if (!dated) detail.formData.delete("tz");
});
document.addEventListener("htmx:sendError", () => notify(NO_ANSWER));
document.addEventListener("htmx:responseError", ({ detail }) => {
  notify(`The server failed (${detail.xhr.status}). Its log has the cause.`);
});

for (const toast of document.querySelectorAll(".toasts .tone-green")) setTimeout(() => toast.remove(), 6000);
