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

/** Keeps the nodes of unchanged items, so that polling does not take the focus away. */
export function updateList(list, items, render) {
  const wanted = new Map(items.map((item) => [JSON.stringify(item), item]));
  for (const node of [...list.children]) {
    if (!wanted.has(node.item)) node.remove();
  }
  [...wanted].forEach(([key, item], index) => {
    const node = list.children[index] ?? null;
    if (node?.item !== key) list.insertBefore(Object.assign(render(item), { item: key }), node);
  });
}
