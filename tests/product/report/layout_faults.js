// Runs in the page, and lists every piece of text that is cut off or lies on another.
() => {
  const faults = [];
  const root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) faults.push("the page scrolls sideways");

  const labels = [];
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    const [element, text] = [node.parentElement, node.data.trim().slice(0, 40)];
    if (!text || !element.checkVisibility()) continue;
    const range = document.createRange();
    range.selectNodeContents(node);
    const frame = element.closest("svg, .scroll, .paste, td, th, figure, .card, .statement, main");
    const edges = frame.getBoundingClientRect();
    for (const box of range.getClientRects()) {
      const sideways = box.left < edges.left - 1 || box.right > edges.right + 1;
      const upright = box.top < edges.top - 2 || box.bottom > edges.bottom + 2;
      const scrolls = frame.matches(".scroll");
      if ((sideways && !scrolls) || upright) faults.push(`"${text}" is clipped`);
      // Values on hover share one place, and show one at a time.
      if (!element.closest(".hover")) labels.push({ node, text, box });
    }
  }

  labels.sort((one, other) => one.box.top - other.box.top);
  labels.forEach((one, at) => {
    // A line's box is taller than its letters, so boxes may touch by a few pixels.
    for (let next = at + 1; next < labels.length && labels[next].box.top < one.box.bottom - 4; next++) {
      const other = labels[next];
      const shared = Math.min(one.box.right, other.box.right) - Math.max(one.box.left, other.box.left);
      if (shared > 1 && one.node !== other.node) faults.push(`"${one.text}" overlaps "${other.text}"`);
    }
  });
  return faults;
}
