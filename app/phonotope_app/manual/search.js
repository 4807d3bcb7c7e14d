// Lists the sections that hold every typed word, in place of the page. SECTIONS is in searchindex.js.
const MAX_RESULTS = 40;
const HEADING_WEIGHT = 20;
const box = document.getElementById("search");
const results = document.getElementById("results");
const article = document.querySelector("article");

function relevance(section, words) {
  const heading = section.heading.toLowerCase();
  const text = section.text.toLowerCase();
  let total = 0;
  for (const word of words) {
    const count = text.split(word).length - 1 + (heading.includes(word) ? HEADING_WEIGHT : 0);
    if (count === 0) return 0;
    total += Math.log(1 + count);
  }
  return total;
}

function describe(section, word) {
  const link = document.createElement("a");
  link.href = document.documentElement.dataset.root + section.url;
  link.textContent =
    section.page === section.heading ? section.page : `${section.page} › ${section.heading}`;
  // A link within this page loads nothing, so the page has to be shown again.
  link.addEventListener("click", () => {
    box.value = "";
    search();
  });
  const match = section.text.toLowerCase().indexOf(word);
  const start = section.text.lastIndexOf(" ", match - 60) + 1;
  const paragraph = document.createElement("p");
  const excerpt = `${start ? "…" : ""}${section.text.slice(start, start + 180)}…`;
  paragraph.append(link, document.createElement("br"), excerpt);
  return paragraph;
}

function search() {
  const words = box.value.toLowerCase().split(/\s+/).filter(Boolean);
  results.hidden = words.length === 0;
  article.hidden = !results.hidden;
  if (results.hidden) return;
  const matches = SECTIONS.map((section) => ({ section, score: relevance(section, words) }))
    .filter((match) => match.score > 0)
    .sort((first, second) => second.score - first.score)
    .slice(0, MAX_RESULTS);
  results.replaceChildren(...matches.map((match) => describe(match.section, words[0])));
  if (matches.length === 0) results.textContent = "No section has all of these words.";
  window.scrollTo(0, 0);
}

box.addEventListener("input", search);
