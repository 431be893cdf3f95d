// The settings with their origins, and doctor's findings.

import { forProfile } from "./api.js";
import { badge, byId, element, muted, reporting } from "./dom.js";
import { advice } from "./profile.js";

const LEVELS = ["error", "warning", "ok"];

export const loadSettings = () => reporting("settings", () => forProfile("settings", showSettings));
export const loadDoctor = () => reporting("doctor", () => forProfile("doctor", showFindings));

export function filterSettings() {
  const wanted = byId("filter").value.toLowerCase();
  for (const row of byId("setting-rows").children) row.hidden = !row.textContent.toLowerCase().includes(wanted);
}

function showSettings(settings) {
  // What somebody chose comes before what nobody did.
  const rank = (setting) => (setting.pinned ? 0 : setting.origin === "default" ? 2 : 1);
  byId("setting-rows").replaceChildren(...settings.toSorted((a, b) => rank(a) - rank(b)).map(settingRow));
  filterSettings();
}

function settingRow({ key, value, origin, pinned }) {
  const text = typeof value === "string" && value ? value : JSON.stringify(value);
  return element(
    "tr",
    {},
    element("td", {}, element("code", {}, key), pinned && badge("accent", "Pinned")),
    element("td", {}, element("code", {}, text)),
    element("td", { className: "muted" }, origin),
  );
}

function showFindings(findings) {
  const problems = findings.filter((finding) => finding.level !== "ok").length;
  byId("doctor-count").textContent = problems ? `${problems} to look at` : "No problems";
  const sorted = findings.toSorted((a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level));
  byId("findings").replaceChildren(...sorted.map(findingRow));
}

function findingRow({ level, label, detail, remedy }) {
  const help = remedy && element("p", { className: "remedy" }, advice(remedy));
  return element("li", {}, badge(level, level), element("div", {}, label, muted(advice(detail)), help));
}
