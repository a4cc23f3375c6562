const picker = document.querySelector(".drop input");
if (picker) {
  const zone = picker.closest(".drop");
  const label = zone.querySelector("[data-chosen]");
  const invitation = label.textContent;
  for (const name of ["dragenter", "dragleave", "drop"]) {
    picker.addEventListener(name, () => zone.classList.toggle("over", name === "dragenter"));
  }
  picker.addEventListener("change", () => {
    const names = [...picker.files].map((file) => file.name);
    label.textContent = names.length > 4 ? `${names.length} files` : names.join(", ") || invitation;
    const most = Number(picker.dataset.most);
    picker.setCustomValidity(names.length > most ? `Zip them: at most ${most} files can be sent at once.` : "");
  });
}

// "Apply" applies the plan as it is shown, which no longer follows from the options once they are edited.
document.getElementById("options")?.addEventListener("input", () => {
  document.getElementById("apply")?.setAttribute("disabled", "");
  document.getElementById("replan")?.removeAttribute("hidden");
});
