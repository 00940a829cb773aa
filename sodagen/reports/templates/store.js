const OUTCOMES = {p: "pass", w: "warn", f: "fail", e: "error", s: "skipped", n: "not applicable", "-": "not run"};
const all = document.getElementById("all"), one = document.getElementById("one"), view = document.getElementById("view");
const grid = document.querySelector(".grid");

async function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

function showPeriod(period) {
  const sections = [...view.querySelectorAll("[data-period]")];
  const found = sections.findIndex(section => section.dataset.period === period), at = found < 0 ? sections.length - 1 : found;
  sections.forEach((section, n) => section.hidden = n !== at);
  view.querySelectorAll(".strip a").forEach((cell, n) => cell.ariaCurrent = n === at ? "true" : null);
  for (const check of view.querySelectorAll("[data-outcomes]")) {
    const outcome = OUTCOMES[check.dataset.outcomes[at]], tag = check.querySelector(".now"), chart = check.querySelector("svg");
    tag.textContent = outcome;
    tag.className = "tag now " + outcome;
    if (!chart) continue;
    check.querySelector(".value").textContent = valueIn(chart, at) && valueIn(chart, at) + ".";
    chart.querySelector(".chosen").setAttribute("x", 3 + 354 * (sections.length > 1 ? at / (sections.length - 1) : 0.5));
  }
}

async function follow() {
  const [, number, period] = decodeURIComponent(location.hash).match(/^#(\d+)(?:\/(.*))?$/) || [];
  const packed = document.getElementById("packed-" + number);
  if (packed && view.dataset.table !== number) {
    view.innerHTML = await unpacked(packed.textContent);
    view.dataset.table = number;
    for (const cell of view.querySelectorAll(".strip a")) cell.hash = number + cell.hash.slice(1);
  }
  const hadTable = !one.hidden;
  all.hidden = !!packed;
  one.hidden = !packed;
  if (packed) showPeriod(period);
  if (packed && !hadTable) scrollTo(0, 0);
  if (!packed) grid.scrollLeft = grid.scrollWidth;
  if (!packed) document.getElementById(location.hash.slice(1))?.scrollIntoView();
}

// Written into each of many thousand cells, these titles would be a tenth of the page.
addEventListener("pointerover", ({target}) => {
  if (target.matches(".cells a.pass[href]")) target.title ||= target.hash.split("/")[1] + " passed";
});
addEventListener("hashchange", follow);
follow();
document.getElementById("find")?.addEventListener("input", event => {
  for (const row of grid.querySelectorAll(".row[data-name]")) row.hidden = !row.dataset.name.includes(event.target.value.toLowerCase());
});
