"use strict";
// The pages work without this file. It adds copy buttons and follows the admin's theme switch.

try {
  document.documentElement.dataset.theme = localStorage.getItem("theme") || "auto";
} catch {
  // Storage is blocked, so the system's theme applies.
}

document.addEventListener("DOMContentLoaded", () => {
  for (const button of document.querySelectorAll(".snippet button")) {
    const text = button.previousElementSibling;
    const label = button.textContent;
    button.hidden = false;
    button.addEventListener("click", async () => {
      getSelection().selectAllChildren(text);
      // There is no clipboard object on plain HTTP.
      if (navigator.clipboard) await navigator.clipboard.writeText(text.textContent);
      else if (!document.execCommand("copy")) return;
      button.textContent = button.dataset.copied;
      setTimeout(() => (button.textContent = label), 2000);
    });
    if (button.autofocus) button.focus();
  }

  // A double click would replace the one response that holds the token.
  for (const form of document.forms) {
    let sentAt = -Infinity;
    form.addEventListener("submit", (event) => {
      if (event.timeStamp - sentAt < 3000) event.preventDefault();
      else sentAt = event.timeStamp;
    });
  }
});
