// The button that switches the times of all pages between UTC and the browser's zone.
const pageZone = document.body.dataset.zone;
const localZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const otherZone = pageZone === localZone ? "UTC" : localZone;
const DAY = 86_400_000;

function offsetAt(instant) {
  const written = new Date(instant).toLocaleString("en-US", { timeZone: pageZone, timeZoneName: "longOffset" });
  return written.match(/[+-]\d\d:\d\d/)?.[0] ?? "Z";
}

// As the server reads it: a time that the clocks repeat or skip has the offset from before they change.
function withOffset(text) {
  const parts = text.trim().match(/^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+))?$/);
  const time = parts && `${parts[1]}T${parts[2] ?? "00:00"}`;
  const near = Date.parse(`${time}Z`);
  if (Number.isNaN(near)) return text; // It has an offset, or is no time.
  const offsets = [offsetAt(near - DAY), offsetAt(near + DAY)];
  return time + (offsets.find((offset) => offsetAt(Date.parse(time + offset)) === offset) ?? offsets[0]);
}

function switchZone() {
  document.cookie = `zone=${otherZone}; path=/; max-age=31536000; samesite=lax`;
  const address = new URL(location);
  const query = address.searchParams;
  for (const [name, value] of [...query]) if (/(^|_)at$/.test(name)) query.set(name, withOffset(value));
  if (query.has("tz")) query.set("tz", otherZone); // It wins over the cookie.
  history.replaceState(history.state, "", address);
  location.reload();
}

for (const button of document.querySelectorAll("[data-zone-toggle]")) {
  button.hidden = otherZone === pageZone;
  button.querySelector("span").textContent = `Times in ${otherZone}`;
  button.addEventListener("click", switchZone);
}
