// Conveniences only: every page works without this file.
"use strict";
{
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];

  function filterOverview(search) {
    search.addEventListener("input", () => {
      const words = search.value.toLowerCase().split(/\s+/);
      for (const row of all("tr[data-words]")) {
        row.hidden = !words.every((word) => row.dataset.words.includes(word));
      }
      for (const app of all(".mcp-app")) {
        app.hidden = !app.querySelector("tr[data-words]:not([hidden])");
      }
      document.getElementById("mcp-nothing").hidden = all(".mcp-app").some((app) => !app.hidden);
    });
  }

  // A title or a searched field must be shared, so the ticks of a line follow each other.
  function linkTicks(table) {
    const noTitle = document.getElementById("id_no_title");
    table.addEventListener("change", ({ target }) => {
      const [shared, title, searched] = ["fields", "title_field", "search_fields"].map((name) =>
        target.closest("tr").querySelector(`[name=${name}]`),
      );
      if (target !== shared) {
        if (shared && target.checked) shared.checked = true;
      } else if (!shared.checked) {
        if (title?.checked) noTitle.checked = true;
        if (searched) searched.checked = false;
      } else if (title && noTitle.checked && ["title", "name"].includes(shared.value)) {
        title.checked = true;
      }
    });
  }

  // Offer only the comparisons that suit the field, and its choices as a list.
  function fitCondition(row) {
    const [field, op, value] = ["field", "op", "value"].map((name) =>
      row.querySelector(`[name$=-${name}]`),
    );
    if (!op) return;
    const { operators, values } = field.selectedOptions[0].dataset;
    for (const option of op.options) {
      option.hidden = option.disabled = !!operators && !operators.split(" ").includes(option.value);
    }
    if (op.selectedOptions[0].disabled) op.value = operators.split(" ")[0];
    const choices = op.value === "in" ? [] : JSON.parse(values ?? "[]");
    const control = document.createElement(choices.length ? "select" : "input");
    if (choices.length) {
      control.append(new Option("---------", ""), ...choices.map(([key, label]) => new Option(label, key)));
    } else {
      control.type = "text";
    }
    const typed = choices.find(([, label]) => label.toLowerCase() === value.value.toLowerCase());
    const known = choices.some(([key]) => key === value.value);
    Object.assign(control, { name: value.name, id: value.id, hidden: op.value.endsWith("empty") });
    control.value = known || !choices.length ? value.value : (typed?.[0] ?? "");
    value.replaceWith(control);
  }

  function growRows(rows) {
    const body = rows.querySelector("tbody");
    const total = rows.querySelector("[name$=-TOTAL_FORMS]");
    const add = rows.querySelector(".mcp-add");
    for (const row of all(".mcp-row", body)) {
      const texts = all("input[type=text], [name$=-field]", row);
      row.hidden = texts.every((input) => !input.value) && !row.querySelector("input:checked");
      fitCondition(row);
    }
    add.hidden = add.matches(":disabled");
    add.addEventListener("click", () => {
      let row = body.querySelector(".mcp-row[hidden]");
      if (!row) {
        const template = rows.querySelector("template").innerHTML;
        body.insertAdjacentHTML("beforeend", template.replaceAll("__prefix__", total.value++));
        row = body.lastElementChild;
      }
      row.hidden = false;
      row.querySelector("select, input").focus();
    });
    body.addEventListener("change", ({ target }) => {
      const row = target.closest("tr");
      if (target.name.endsWith("-field")) row.querySelector("[name$=-value]").value = "";
      if (/-(field|op)$/.test(target.name)) fitCondition(row);
    });
  }

  function suggestUsers(input) {
    let timer;
    const suggest = async () => {
      const asked = input.value;
      const response = await fetch(`${input.dataset.url}?${new URLSearchParams({ q: asked })}`);
      if (!response.ok || response.redirected) return;
      const { users } = await response.json();
      if (asked === input.value) input.list.replaceChildren(...users.map((name) => new Option(name)));
    };
    for (const event of ["input", "focus"]) {
      input.addEventListener(event, () => {
        clearTimeout(timer);
        timer = setTimeout(suggest, 150);
      });
    }
  }

  function previewInPlace({ form }) {
    let latest = 0;
    let plainly = false;
    form.addEventListener("submit", async (event) => {
      const button = event.submitter;
      if (plainly || !button?.name.startsWith("_preview")) return;
      event.preventDefault();
      const mine = ++latest;
      const result = document.getElementById("mcp-result");
      result.ariaBusy = "true";
      const text = await fetch(location.href, { method: "POST", body: new FormData(form, button) })
        .then((response) => response.text())
        .catch(() => "");
      if (mine !== latest) return;
      const page = new DOMParser().parseFromString(text, "text/html");
      if (!page.getElementById("mcp-result")) {
        plainly = true; // The browser then shows what went wrong, such as the sign-in page.
        form.requestSubmit(button);
        return;
      }
      for (const id of ["mcp-status", "mcp-result"]) {
        document.getElementById(id).replaceChildren(...page.getElementById(id).childNodes);
      }
      result.ariaBusy = "false";
      if (button.name === "_preview_row") result.querySelector("[aria-current]")?.focus();
      else document.getElementById("mcp-preview").scrollIntoView({ block: "nearest" });
    });
    // A preview of other choices than those on the page would mislead.
    form.addEventListener("change", ({ target }) => {
      if (target.closest("#mcp-preview")) return;
      latest++;
      for (const id of ["mcp-status", "mcp-result"]) document.getElementById(id).replaceChildren();
    });
  }

  document.addEventListener("DOMContentLoaded", () => {
    all(".mcp-overview #searchbar").forEach(filterOverview);
    all(".mcp-fields").forEach(linkTicks);
    all(".mcp-rows").forEach(growRows);
    all("#id_preview_user").forEach(suggestUsers);
    all("#mcp-preview").forEach(previewInPlace);
  });
}
