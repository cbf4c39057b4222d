// Progressive enhancement: every page works without this script. A data- attribute enables each behaviour.
"use strict";

const queryAll = (selector, root = document) => [...root.querySelectorAll(selector)];
const addListeners = (selector, type, handler) =>
  queryAll(selector).forEach((element) => element.addEventListener(type, (event) => handler(element, event)));

document.addEventListener("keydown", (event) => {
  const target = event.target;
  // Ignore auto-repeat, which would review the next item before the reviewer has seen it.
  if (event.isComposing || event.repeat || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (event.key === "Enter") target.form?.querySelector("[data-default]")?.click();
    return;
  }
  if (target.matches("textarea, select, input:not([type=checkbox])")) {
    if (event.key === "Escape") target.blur();
    return;
  }
  // With a Chinese input method on, only `event.code` identifies the letter.
  const key = (event.key === "Process" ? event.code.replace("Key", "") : event.key).toLowerCase();
  const rows = queryAll("[data-row]");
  const row = target.closest("[data-row]");
  const control = queryAll("[data-key]").find((element) => element.dataset.key === key);
  if (control?.matches("input, textarea")) control.focus();
  else if (control) control.click();
  else if (key === "j" || key === "k") rows[rows.indexOf(row) + (key === "j" ? 1 : -1)]?.querySelector(".text a").focus();
  else if (key === "x") row?.querySelector("[type=checkbox]")?.click();
  else return;
  event.preventDefault();
});

// Enter leaves the field instead of submitting its form, so that the shortcuts work again.
addListeners("[data-no-enter]", "keydown", (input, event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  input.blur();
});

addListeners("form[method=post]", "submit", (form, event) => {
  if (event.submitter?.formMethod === "dialog") return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});
addEventListener("pageshow", () => queryAll("form").forEach((form) => (form.ariaBusy = null)));

// Omit unchanged text areas: a word list can be megabytes, and the server already has it.
addListeners("form", "formdata", (form, event) => {
  for (const area of queryAll("[data-unchanged]", form)) {
    if (area.value === area.defaultValue) event.formData.delete(area.name);
  }
});

addListeners("[data-copy]", "click", async (button) => {
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source);
  // The clipboard API exists only on HTTPS and localhost.
  if (navigator.clipboard) await navigator.clipboard.writeText(source.textContent);
  else document.execCommand("copy");
  button.textContent = button.dataset.copiedLabel;
});

addListeners("[data-example]", "click", (button) => {
  button.form.elements.content.value = button.dataset.example;
  button.form.elements.content.focus();
});

addListeners("form:has([data-count])", "change", (form, event) => {
  const checkboxes = queryAll("[name=id]:enabled", form);
  if (event.target.matches("[data-all]")) checkboxes.forEach((checkbox) => (checkbox.checked = event.target.checked));
  form.querySelector("[data-count]").textContent = checkboxes.filter((checkbox) => checkbox.checked).length;
});

addListeners("[data-line]", "click", (button) => {
  const area = document.getElementById(button.dataset.editor);
  const lines = area.value.split("\n");
  const index = button.dataset.line - 1;
  const start = lines.slice(0, index).reduce((sum, line) => sum + line.length + 1, 0);
  area.focus();
  area.setSelectionRange(start, start + (lines[index] ?? "").length);
  area.scrollTop = (index - 5) * parseFloat(getComputedStyle(area).lineHeight);
});

for (const area of queryAll(".editor textarea")) {
  const gutter = area.previousElementSibling;
  const errorLines = queryAll(`[data-editor="${area.id}"]`).map((button) => Number(button.dataset.line));
  const renderLineNumbers = () =>
    gutter.replaceChildren(
      ...area.value.split("\n").map((_, index) => {
        const text = `${index + 1}\n`;
        const hasError = errorLines.includes(index + 1);
        return hasError ? Object.assign(document.createElement("b"), { textContent: text }) : text;
      }),
    );
  area.addEventListener("input", renderLineNumbers);
  area.addEventListener("scroll", () => (gutter.scrollTop = area.scrollTop));
  gutter.hidden = false;
  renderLineNumbers();
}
document.querySelector("[data-line]")?.click();

// Scroll a long text to its first highlight.
for (const text of queryAll("div.text-view")) {
  const mark = text.querySelector("mark.sure, mark.weak");
  const overflow = mark ? mark.getBoundingClientRect().bottom - text.getBoundingClientRect().bottom : 0;
  if (overflow > 0) text.scrollTop = overflow + text.clientHeight / 2;
}

// After an edit, the draft differs from the checked version, so it cannot be published.
addListeners("[data-draft] textarea", "input", (area) => {
  area.form.dataset.draft = "changed";
  queryAll("[data-checked]").forEach((button) => (button.disabled = true));
});
addEventListener("beforeunload", (event) => {
  if (document.querySelector("[data-draft=changed]:not([aria-busy])")) event.preventDefault();
});

// Check the file size here: if the server refuses a body during the upload, the browser shows only a connection error.
addListeners("[data-max-bytes]", "change", (input) => {
  const { maxBytes, tooLargeMessage } = input.dataset;
  input.setCustomValidity(input.files[0]?.size > Number(maxBytes) ? tooLargeMessage : "");
});
