"use strict";
// The page is complete without this script, which only filters it. It never writes markup.
const PAGE = 25;
const root = document.documentElement;
root.classList.add("scripted");

const theme = document.getElementById("theme");
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : systemIsDark.matches);
const labelTheme = () => (theme.textContent = isDark() ? "Light" : "Dark");
theme.addEventListener("click", () => {
  root.dataset.theme = isDark() ? "light" : "dark";
  labelTheme();
});
systemIsDark.addEventListener("change", labelTheme);
labelTheme();

function setUp(article) {
  const section = article.querySelector(".cases");
  const form = section.querySelector("form");
  const fields = form.elements;
  const more = section.querySelector("[data-more]");
  const unfold = section.querySelector("[data-unfold]");
  const cases = [...section.querySelectorAll(".case")];
  const texts = new Map();
  let limit = PAGE;

  for (const name of [...new Set(cases.map((one) => one.dataset.class))].sort()) {
    fields.class.add(new Option(name, name));
  }

  function textOf(one) {
    if (!texts.has(one)) texts.set(one, one.textContent.toLowerCase());
    return texts.get(one);
  }

  function apply() {
    const [outcome, className, group] = [fields.outcome.value, fields.class.value, fields.group.value];
    const words = fields.words.value.toLowerCase().split(/\s+/).filter(Boolean);
    let found = 0;
    for (const one of cases) {
      const matches =
        (!outcome || one.dataset.outcome.split(" ").includes(outcome)) &&
        (!className || one.dataset.class === className) &&
        (!group || one.dataset.group === group) &&
        words.every((word) => textOf(one).includes(word));
      one.hidden = !matches || ++found > limit;
    }
    const total = `${found.toLocaleString("en")} ${found === 1 ? "case" : "cases"}`;
    section.querySelector("output").textContent =
      found === 0 ? "No case on this page matches." : found > limit ? `The first ${limit} of ${total}.` : `${total}.`;
    more.hidden = found <= limit;
    unfold.hidden = section.querySelector(".list").hidden = found === 0;
    unfold.textContent = "Open these";
  }

  function showOnly(name, value) {
    form.reset();
    fields[name].value = value;
    if (name === "group") fields.outcome.value = "lost";
    // A class with no case on this page has no option, and must not look like "every class".
    if (fields[name].value !== value) fields[name].add(new Option(value, value, false, true));
    limit = PAGE;
    apply();
    const first = cases.find((one) => !one.hidden);
    if (first) first.open = true;
    section.scrollIntoView();
  }

  function followLink() {
    const place = cases.findIndex((one) => `#${one.id}` === location.hash);
    if (place < 0) return;
    form.reset();
    limit = Math.max(limit, place + 1);
    apply();
    cases[place].open = true;
    cases[place].scrollIntoView();
  }

  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", (event) => {
    // A cause belongs to lost cases only, so the two filters give way to each other.
    if (event.target.name === "outcome") fields.group.value = "";
    if (event.target.name === "group") fields.outcome.value = "lost";
    limit = PAGE;
    apply();
  });
  more.addEventListener("click", () => {
    limit += 4 * PAGE;
    apply();
  });
  unfold.addEventListener("click", () => {
    const opening = unfold.textContent === "Open these";
    for (const one of cases) one.open = opening && !one.hidden;
    unfold.textContent = opening ? "Close these" : "Open these";
  });
  article.addEventListener("click", (event) => {
    const { showClass, showGroup } = event.target.dataset;
    if (showClass !== undefined) showOnly("class", showClass);
    if (showGroup !== undefined) showOnly("group", showGroup);
    const opened = event.target.closest(".case:not([open]) > summary");
    if (opened) history.replaceState(null, "", `#${opened.parentElement.id}`);
  });
  addEventListener("hashchange", followLink);
  apply();
  if (cases.length) cases[0].open = true;
  followLink();
}

document.querySelectorAll("article:has(.cases)").forEach(setUp);

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input[type=search]")) return;
  const article = [...document.querySelectorAll("article")].find((one) => one.getBoundingClientRect().bottom > 100);
  article?.querySelector("input[type=search]")?.focus();
  event.preventDefault();
});
