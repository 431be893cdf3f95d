// Every string enters the page as a text node, so plugins and commands cannot add markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export const badge = (tone, text) => element("span", { className: `badge ${tone}` }, text);
export const muted = (text) => text && element("p", { className: "muted" }, text);

/** Runs `action`, and shows its failure in that panel alone. */
export async function reporting(panel, action) {
  const problem = byId(panel).querySelector(".problem");
  try {
    await action();
    problem.textContent = "";
  } catch (error) {
    problem.textContent = error.message;
  }
}

/** Keeps each item's node, so that polling does not take the focus away. A node may have a `show(item)`. */
export function updateList(list, items, render) {
  const wanted = new Set(items.map((item) => item.id));
  for (const node of [...list.children]) {
    if (!wanted.has(node.key)) node.remove();
  }
  items.forEach((item, index) => {
    let node = [...list.children].find((each) => each.key === item.id);
    node ??= Object.assign(render(item), { key: item.id });
    if (node !== list.children[index]) list.insertBefore(node, list.children[index] ?? null);
    node.show?.(item);
  });
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
