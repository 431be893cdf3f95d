// A click acts only on what the user saw. Rows come and go, so another button may slide under the pointer.

import { element } from "./dom.js";

const HOLD_MILLISECONDS = 600;

/** A button that takes no clicks for a moment after it has appeared or moved. The keyboard still works. */
export const steadyButton = (properties, label) => element("button", { ...properties, className: "steady" }, label);

export function holdMovedButtons() {
  for (const button of movedButtons()) {
    button.ariaDisabled = "true";
    clearTimeout(button.hold);
    button.hold = setTimeout(() => (button.ariaDisabled = null), HOLD_MILLISECONDS);
  }
}

/** Those that are not where the last call found them. */
function movedButtons() {
  return [...document.querySelectorAll(".steady")].filter((button) => {
    const { x, y } = button.getBoundingClientRect();
    const before = button.seenAt;
    button.seenAt = { x, y };
    return !before || Math.hypot(x - before.x, y - before.y) > 2;
  });
}

export function guardClicks() {
  const onclick = (event) => {
    const button = event.target.closest("button");
    // `detail` counts the clicks in a row, and is 0 for a key.
    if (button && (event.detail > 1 || (event.detail && button.ariaDisabled))) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  addEventListener("click", onclick, true);
  // A key that is held down must not press the button that gets the focus next.
  addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault(), true);
  // What the user scrolls, the user has seen move.
  addEventListener("scroll", movedButtons, true);
  const observer = new ResizeObserver(holdMovedButtons);
  for (const part of document.querySelectorAll(".card, .problem")) observer.observe(part);
}
